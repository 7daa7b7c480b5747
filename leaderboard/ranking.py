"""WMT's rank ranges and clusters, from pairwise significance."""

import numpy as np

from harness.metrics.base import Array

ALPHA = 0.05


def beats(p_values: Array) -> Array:
    """[n, n], true where the row is significantly better than the column. Rows must be best first."""
    return np.triu(p_values < ALPHA, k=1)


def rank_ranges(wins: Array) -> list[tuple[int, int]]:
    """From one more than a system's losses to the number of systems less its wins."""
    return [(1 + int(lost), len(wins) - int(won)) for lost, won in zip(wins.sum(0), wins.sum(1), strict=True)]


def clusters(wins: Array) -> list[int]:
    """A new cluster starts only where every system above beats every system from there down."""
    return [int(number) for number in np.cumsum([wins[:row, row:].all() for row in range(len(wins))])]
