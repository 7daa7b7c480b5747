"""Finding the lines that are nearest to a query: tf-idf for a shortlist, then edit similarity.

A query reads only the postings of its rarest terms, up to a fixed number, so its cost does not grow with
the corpus.
"""

import struct
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from harness.core.spans import spans
from harness.core.text import scripts
from harness.core.text.by_word import coded
from harness.core.text.spelling import canonical

Array = NDArray[Any]
_POSTINGS = 8_000
SHORTLIST = 40
_TFIDF_WEIGHT = 0.5
"""Beside edit similarity, in the final order. tf-idf knows which of the words are rare."""
_ROW = np.uint64(0xFFFFFFFF)
_STEM_LETTERS = 4
_TWO_HASHES = struct.Struct("<II")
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
        terms = np.unique(np.concatenate([np.empty(0, np.uint64), *_terms(queries or ())]))
        room = np.full(len(terms), _POSTINGS + 1)
        for part, rows in _postings(lines):
            counts.append(np.bincount(_rows(part) - rows.start, minlength=len(rows)))
            if queries is not None:
                starts, ends = np.searchsorted(part, [terms, terms | _ROW])
                room -= (taken := np.minimum(ends - starts, room))
                part = part[spans(starts, taken)]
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
        for query, terms in zip(queries, _terms(queries), strict=True):
            plain, shortlist = _plain(query), self._shortlist(terms)
            scored = [
                Neighbour(row, Levenshtein.normalized_similarity(plain, _plain(lines[row])))
                for row in shortlist
            ]
            found.append(
                sorted(scored, key=lambda n: -n.similarity - _TFIDF_WEIGHT * shortlist[n.row])[:count]
            )
        return found

    def _shortlist(self, terms: Array) -> dict[int, float]:
        """Rows, each with its tf-idf score as a share of the best."""
        starts, ends = np.searchsorted(self.postings, [terms, terms | _ROW])
        sizes = np.minimum(ends - starts, _POSTINGS + 1)  # An index for known queries holds no more.
        order = np.argsort(sizes, kind="stable")[np.count_nonzero(sizes == 0) :]
        order = order[: max(1, np.searchsorted(np.cumsum(sizes[order]), _POSTINGS))]
        if not len(order):
            return {}
        taken = np.minimum(sizes[order], _POSTINGS)
        rows = _rows(self.postings[spans(starts[order], taken)])
        candidates, places = np.unique(rows, return_inverse=True)
        weights = np.repeat(np.log1p(len(self.norms) / sizes[order]), taken)
        scores = np.bincount(places, weights) / self.norms[candidates]
        best = np.argsort(-scores, kind="stable")[:SHORTLIST]
        return dict(zip(candidates[best].tolist(), (scores[best] / scores.max()).tolist(), strict=True))


def _plain(line: str) -> str:
    return canonical(line).casefold()


def _rows(postings: Array) -> Array:
    return (postings & _ROW).astype(np.int64)


def _terms(lines: Sequence[str]) -> Iterator[Array]:
    """Each line's, as postings of row 0."""
    for postings, rows in _postings(lines):
        by_row = postings[np.argsort(postings & _ROW, kind="stable")]
        yield from np.split(by_row & ~_ROW, np.searchsorted(_rows(by_row), rows[1:]))


def _postings(lines: Sequence[str]) -> Iterator[tuple[Array, range]]:
    """For each block of rows. A line's terms are its words, their first letters, and its pairs of words."""
    rows = range(0)
    for data, offsets in coded(lines, partial(map, _hashes)):
        rows = range(rows.stop, rows.stop + len(offsets) - 1)
        hashes = np.frombuffer(data, "<u8")
        owners = np.repeat(np.arange(rows.start, rows.stop, dtype=np.uint64), np.diff(offsets) // 8)
        whole, inner = hashes >> np.uint64(32), owners[1:] == owners[:-1]
        postings = np.concatenate([whole, hashes, (whole[:-1] * np.uint64(0x9E3779B1) + whole[1:])[inner]])
        postings <<= np.uint64(32)
        postings |= np.concatenate([owners, owners, owners[1:][inner]])
        postings.sort()
        yield postings[np.append(True, postings[1:] != postings[:-1])[: len(postings)]], rows


def _hashes(spaced: str) -> bytes:
    """For each word in what lies between two spaces, 64 bits: its stem's hash, and above that its own."""
    hashes = bytearray()
    for written in scripts.words(_plain(spaced)):
        word = written.strip(_PUNCTUATION) or written
        hashes += _TWO_HASHES.pack(zlib.crc32(word[:_STEM_LETTERS].encode()), zlib.crc32(word.encode()))
    return bytes(hashes)
