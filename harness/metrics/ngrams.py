"""Counting shared n-grams for a whole file at once, for BLEU and chrF."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count

import numpy as np

from harness.metrics.aggregation import Array


@dataclass(frozen=True)
class Symbols:
    """A file's words or characters as numbers, all segments end to end."""

    ids: Array
    lengths: Array

    @classmethod
    def of_characters(cls, lines: Iterable[str]) -> "Symbols":
        """White space is left out."""
        squeezed = ["".join(line.split()) for line in lines]
        ids = np.frombuffer("".join(squeezed).encode("utf-32-le"), np.uint32).astype(np.int64)
        return cls(ids, np.fromiter(map(len, squeezed), np.int64))

    def segments(self) -> list[Array]:
        return np.split(self.ids, np.cumsum(self.lengths)[:-1])

    def totals(self, order: int) -> Array:
        """[segments, order]: how many n-grams of each length a segment has."""
        return np.maximum(self.lengths[:, None] - np.arange(order), 0)


class WordNumbers:
    """Gives equal words equal numbers, across files."""

    def __init__(self) -> None:
        self._numbers: defaultdict[str, int] = defaultdict(count().__next__)

    def __call__(self, segments: Iterable[Sequence[str]]) -> Symbols:
        words = list(segments)
        ids = np.fromiter(map(self._numbers.__getitem__, chain.from_iterable(words)), np.int64)
        return Symbols(ids, np.fromiter(map(len, words), np.int64))


class NgramIndex:
    """Each segment's n-grams with their highest count in any of the given references.

    An n-gram's key is (the rank of its first n - 1 symbols, its last symbol), and the rank of no
    symbols is the segment's number. So keys are exact, and never match across segments.
    """

    def __init__(self, references: Sequence[Symbols], order: int) -> None:
        self._levels: list[tuple[Array, Array, Array]] = []
        walks = [_Walk(symbols) for symbols in references]
        segments = np.arange(len(references[0].lengths))
        for _ in range(order):
            found = [walk.keys() for walk in walks]
            keys, ranks = np.unique(np.concatenate(found), return_inverse=True)
            counts = np.zeros(len(keys), np.int64)
            ends = np.cumsum([len(keys) for keys in found])
            for walk, walk_ranks in zip(walks, np.split(ranks, ends[:-1]), strict=True):
                counts = np.maximum(counts, np.bincount(walk_ranks, minlength=len(keys)))
                walk.advance(walk_ranks, np.ones(len(walk_ranks), bool))
            segments = segments[keys >> 32]
            self._levels.append((keys, counts, segments))

    def matches(self, output: Symbols) -> Array:
        """[segments, order]: the output's n-grams that the references have, clipped by count."""
        matched = np.zeros((len(output.lengths), len(self._levels)), np.int64)
        walk = _Walk(output)
        for n, (keys, counts, segments) in enumerate(self._levels):
            if not len(keys):
                break
            written = walk.keys()
            ranks = np.minimum(np.searchsorted(keys, written), len(keys) - 1)
            known = keys[ranks] == written
            clipped = np.minimum(counts, np.bincount(ranks[known], minlength=len(keys)))
            matched[:, n] = np.bincount(segments, clipped, len(matched))
            walk.advance(ranks, known)
        return matched


class _Walk:
    """The n-grams of a file that are still worth extending by one symbol."""

    def __init__(self, symbols: Symbols) -> None:
        self._ids = symbols.ids
        self._last = np.arange(len(symbols.ids))
        self._ranks = np.repeat(np.arange(len(symbols.lengths)), symbols.lengths)
        self._goes_on = np.append(self._ranks[1:] == self._ranks[:-1], False)

    def keys(self) -> Array:
        keys: Array = self._ranks << 32 | self._ids[self._last]
        return keys

    def advance(self, ranks: Array, keep: Array) -> None:
        keep = keep & self._goes_on[self._last]
        self._last, self._ranks = self._last[keep] + 1, ranks[keep]
