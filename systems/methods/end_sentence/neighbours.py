"""Which pairs are extrapolated from which."""

from collections.abc import Sequence

import numpy as np

from systems.neural.embeddings import Vectors, unit
from systems.neural.tokens import Ints

_CELLS = 1 << 23
"""The most similarities held at once."""


def nearest(sides: Sequence[Vectors], texts: Sequence[Sequence[str]], cells: int = _CELLS) -> Ints:
    """Each row's nearest row by the sum of both languages' cosines, among rows that share no side with it.

    A row with no such row gets -1.
    """
    joined = np.hstack([unit(vectors) for vectors in sides])
    kinds = [_numbered(lines) for lines in texts]
    found, size = np.empty(len(joined), np.int64), max(1, cells // len(joined))
    for start in range(0, len(joined), size):
        rows = slice(start, start + size)
        similarity = joined[rows] @ joined.T
        for kind in kinds:
            similarity[kind[rows, None] == kind] = -np.inf
        found[rows] = np.where(np.isfinite(similarity.max(1)), similarity.argmax(1), -1)
    return found


def starts_and_middles(neighbours: Ints) -> tuple[Ints, Ints]:
    """Two analogies for each row: from it through its neighbour, and from its neighbour through it."""
    rows = np.flatnonzero(neighbours >= 0)
    return np.concatenate([rows, neighbours[rows]]), np.concatenate([neighbours[rows], rows])


def _numbered(lines: Sequence[str]) -> Ints:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(line, len(numbers)) for line in lines])
