"""Levenshtein distances from words to a whole vocabulary, and draws among the near ones.

This is Myers' bit-vector algorithm (1999) with the vocabulary's words as the patterns, one in each
32-bit lane, so that the compiler can work on many of them with each instruction.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import njit, uint8, uint32
from numpy.typing import NDArray

from harness.core.compiled import compiled

LONGEST_WORD = 32
NO_CANDIDATE = -1
DISTANCES = 16
"""A draw is stored as `candidate * DISTANCES + distance`."""
_BLOCK = 960
"""Lanes. With a power of two, all rows would compete for the same places in the processor's cache."""
_STRETCH = 256
_FAR = 255
Array = NDArray[Any]


class Spelled(NamedTuple):
    """Word `i` is `letters[starts[i]:starts[i + 1]]`, as places in an alphabet."""

    letters: Array
    starts: Array

    @classmethod
    def of(cls, words: Sequence[str], alphabet: Array) -> "Spelled":
        """`alphabet` is sorted code points, and holds every letter of `words`."""
        starts = np.cumsum([0, *map(len, words)])
        return cls(np.searchsorted(alphabet, code_points(words)).astype(np.int32), starts)


def code_points(words: Sequence[str]) -> Array:
    return np.frombuffer("".join(words).encode("utf-32-le"), np.uint32)


@compiled
def distances(words: Spelled, vocabulary: Spelled, alphabet_size: int, farthest: int, table: Array) -> None:
    """Fill `table`, [words, vocabulary], exactly up to `farthest`. The vocabulary goes by length."""
    size, lengths = len(vocabulary.starts) - 1, np.diff(vocabulary.starts)
    places = np.zeros((alphabet_size, _BLOCK), np.uint32)  # Bit i: the lane's word has this letter at i.
    used = np.zeros(_BLOCK, np.uint32)
    # A column for each letter of a word. They also serve the next word, as far as it begins alike.
    columns = np.zeros((LONGEST_WORD + DISTANCES, 2, _BLOCK), np.uint32)
    columns[0, 0] = 0xFFFFFFFF
    for first in range(0, size, _BLOCK):
        last = min(first + _BLOCK, size)
        for lane in range(last - first):
            used[lane] = (1 << lengths[first + lane]) - 1
            for at in range(lengths[first + lane]):
                places[vocabulary.letters[vocabulary.starts[first + lane] + at], lane] |= 1 << at
        previous = words.letters[:0]
        for row in range(len(table)):
            word = words.letters[words.starts[row] : words.starts[row + 1]]
            if lengths[first] - farthest <= len(word) <= lengths[last - 1] + farthest:
                same = 0
                while same < min(len(word), len(previous)) and word[same] == previous[same]:
                    same += 1
                for at in range(same, len(word)):
                    _advance(places[word[at]], columns[at], columns[at + 1])
                _read(columns[len(word)], used, len(word), table[row, first:last])
                previous = word
            else:
                table[row, first:last] = _FAR
        for index in range(first, last):
            for at in range(vocabulary.starts[index], vocabulary.starts[index + 1]):
                places[vocabulary.letters[at], index - first] = 0


@compiled
def _advance(match: Array, column: Array, following: Array) -> None:
    """The next column of each lane's table. `up` and `down` mark where it rises and falls by one."""
    up, down = column[0], column[1]
    for lane in range(len(match)):
        same = uint32(
            uint32(uint32((match[lane] & up[lane]) + up[lane]) ^ up[lane]) | match[lane] | down[lane]
        )
        more = uint32(uint32(down[lane] | uint32(~(same | up[lane]))) << 1 | 1)
        less = uint32(uint32(same & up[lane]) << 1)
        following[0, lane], following[1, lane] = less | uint32(~(same | more)), same & more


@compiled
def _read(column: Array, used: Array, length: int, out: Array) -> None:
    up, down = column[0], column[1]
    for lane in range(len(out)):
        out[lane] = uint8(length + _ones(up[lane] & used[lane]) - _ones(down[lane] & used[lane]))


@njit(inline="always")
def _ones(bits: Any) -> Any:
    bits = uint32(bits - (uint32(bits >> 1) & 0x55555555))
    bits = uint32((bits & 0x33333333) + (uint32(bits >> 2) & 0x33333333))
    return uint32(uint32(uint32(bits + (bits >> 4)) & 0x0F0F0F0F) * 0x01010101) >> 24


@compiled
def draw(row: Array, odds: Array, frequencies: Array, rng: np.random.Generator, out: Array) -> None:
    """Fill `out` with draws for one word: a distance d by `odds[d]`, then a word at d by frequency.

    `row` is the word's distances. Those at which there is no word are left out of the first draw.
    """
    present = uint32(0)
    for index in range(len(row)):
        present |= uint32(uint32(1) << uint32(min(row[index], uint8(DISTANCES))))
    ladder = np.cumsum(odds * (np.int64(present) >> np.arange(len(odds)) & 1))
    if not ladder[-1]:
        out[:] = NO_CANDIDATE
        return
    drawn = np.searchsorted(ladder, rng.random(len(out)) * ladder[-1], side="right")
    totals = np.empty(-(-len(row) // _STRETCH), np.int64)
    for d in np.flatnonzero(np.bincount(drawn)):
        # A draw finds its stretch of the vocabulary first, whose total the compiler adds up many at a time.
        for stretch in range(len(totals)):
            start = stretch * _STRETCH
            totals[stretch] = _total(row[start : start + _STRETCH], frequencies[start : start + _STRETCH], d)
        weights, turns = np.cumsum(totals), np.flatnonzero(drawn == d)
        for turn, point in zip(turns, rng.random(len(turns)) * weights[-1]):  # noqa: B905
            stretch = np.searchsorted(weights, point, side="right")
            index, reached = stretch * _STRETCH - 1, weights[stretch] - totals[stretch]
            while reached <= point:
                index += 1
                reached += frequencies[index] * (row[index] == d)
            out[turn] = index * DISTANCES + d


@compiled
def _total(row: Array, frequencies: Array, d: Any) -> int:
    total = 0
    for index in range(len(row)):
        total += frequencies[index] if row[index] == d else 0
    return total
