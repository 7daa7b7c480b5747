"""Finding the lines that are nearest to a query: tf-idf for a shortlist, then edit similarity.

A query reads only the postings of its rarest terms, up to a fixed number, so its cost does not grow with
the corpus.
"""

import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from harness.core.files import blocks
from harness.core.text import scripts
from harness.core.text.spelling import canonical

Array = NDArray[Any]
_POSTINGS = 8_000
SHORTLIST = 40
_TFIDF_WEIGHT = 0.5
"""Beside edit similarity, in the final order. tf-idf knows which of the words are rare."""
_ROW = np.uint64(0xFFFFFFFF)
_STEM_LETTERS = 4
_BLOCK_LINES = 20_000
_PUNCTUATION = ".,;:!?\"'()[]“”‘’«»¿¡।॥"


class Neighbour(NamedTuple):
    row: int
    similarity: float
    """One less the edit distance in characters over the longer length, whatever the case and spelling."""


@dataclass(frozen=True)
class Index:
    postings: Array
    """Sorted `term << 32 | row`, one for each distinct term of each line. A term is a 32-bit hash."""
    norms: Array
    """The root of each line's number of terms."""

    @classmethod
    def of(cls, lines: Sequence[str], queries: Sequence[str] | None = None) -> "Index":
        """If the `queries` are known, only the postings that they will read are kept."""
        parts, counts = [], []
        terms = np.unique(_postings(queries or (), 0) & ~_ROW)
        room = np.full(len(terms), _POSTINGS + 1)
        for number, block in enumerate(blocks(lines, _BLOCK_LINES)):
            part = _postings(block, number * _BLOCK_LINES)
            counts.append(np.bincount(_rows(part) - number * _BLOCK_LINES, minlength=len(block)))
            if queries is not None:
                starts, ends = np.searchsorted(part, [terms, terms | _ROW])
                room -= (taken := np.minimum(ends - starts, room))
                part = part[np.repeat(starts + taken - taken.cumsum(), taken) + np.arange(taken.sum())]
            parts.append(part)
        postings = np.empty(sum(map(len, parts)), np.uint64)
        end = len(postings)
        while parts:  # Each part is freed as it is copied.
            part = parts.pop()
            postings[end - len(part) : end], end = part, end - len(part)
        postings.sort()
        return cls(postings, np.sqrt(np.concatenate([*counts, []]), dtype=np.float32))

    @classmethod
    def load(cls, folder: Path) -> "Index":
        return cls(np.load(folder / "postings.npy", mmap_mode="r"), np.load(folder / "norms.npy"))

    def save(self, folder: Path) -> None:
        np.save(folder / "postings.npy", self.postings)
        np.save(folder / "norms.npy", self.norms)

    def nearest(self, queries: Sequence[str], lines: Sequence[str], count: int) -> list[list[Neighbour]]:
        """For each query, up to `count` of the indexed `lines` that share a term, the closest first."""
        found = []
        for query in queries:
            plain, shortlist = _plain(query), self._shortlist(query)
            scored = [
                Neighbour(row, Levenshtein.normalized_similarity(plain, _plain(lines[row])))
                for row in shortlist
            ]
            found.append(
                sorted(scored, key=lambda n: -n.similarity - _TFIDF_WEIGHT * shortlist[n.row])[:count]
            )
        return found

    def _shortlist(self, query: str) -> dict[int, float]:
        """Rows, each with its tf-idf score as a share of the best."""
        terms = _postings([query], 0)
        starts, ends = np.searchsorted(self.postings, [terms, terms | _ROW])
        sizes = ends - starts
        order = np.argsort(sizes, kind="stable")[np.count_nonzero(sizes == 0) :]
        order = order[: max(1, np.searchsorted(np.cumsum(sizes[order]), _POSTINGS))]
        if not len(order):
            return {}
        taken = np.minimum(sizes[order], _POSTINGS)
        rows = _rows(
            np.concatenate([self.postings[a : a + n] for a, n in zip(starts[order], taken, strict=True)])
        )
        candidates, places = np.unique(rows, return_inverse=True)
        weights = np.repeat(np.log1p(len(self.norms) / sizes[order]), taken)
        scores = np.bincount(places, weights) / self.norms[candidates]
        best = np.argsort(-scores, kind="stable")[:SHORTLIST]
        return dict(zip(candidates[best].tolist(), (scores[best] / scores.max()).tolist(), strict=True))


def _plain(line: str) -> str:
    return canonical(line).casefold()


def _rows(postings: Array) -> Array:
    return (postings & _ROW).astype(np.int64)


def _postings(lines: Sequence[str], first_row: int) -> Array:
    """A line's terms are its words, their first letters, and its pairs of neighbouring words."""
    packed = [b"".join(map(_hashes, line.split())) for line in lines]
    hashes = np.frombuffer(b"".join(packed), "<u8")
    rows = np.repeat(
        np.arange(first_row, first_row + len(lines), dtype=np.uint64), [len(p) // 8 for p in packed]
    )
    whole, stems, inner = hashes >> np.uint64(32), hashes & np.uint64(0xFFFFFFFF), rows[1:] == rows[:-1]
    pairs = (whole[:-1] * np.uint64(0x9E3779B1) + whole[1:])[inner]
    terms, owners = np.concatenate([whole, stems, pairs]), np.concatenate([rows, rows, rows[1:][inner]])
    postings = np.sort(terms << np.uint64(32) | owners)
    is_new = np.append(True, postings[1:] != postings[:-1])[: len(postings)]
    return np.asarray(postings[is_new])


@lru_cache(maxsize=1 << 18)
def _hashes(spaced: str) -> bytes:
    """For each word in what lies between two spaces, 64 bits: its stem's hash, and above that its own."""
    words = (word.strip(_PUNCTUATION) or word for word in scripts.words(_plain(spaced)))
    return b"".join(
        struct.pack("<II", zlib.crc32(w[:_STEM_LETTERS].encode()), zlib.crc32(w.encode())) for w in words
    )
