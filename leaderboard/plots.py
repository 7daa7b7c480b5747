"""Axes for the report's plots."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from leaderboard.board import Board


@dataclass(frozen=True)
class Axis:
    ticks: list[float]

    def __call__(self, value: float) -> float:
        """Where a value lies, from 0 to 100."""
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)


def axis(values: Iterable[float]) -> Axis:
    """About five round ticks that cover the values."""
    ordered = sorted(values)
    low, high = ordered[0], ordered[-1]
    rough = (high - low or 1) / 5
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
    first = math.floor(low / step)
    return Axis([round(n * step, 10) for n in range(first, max(math.ceil(high / step), first + 1) + 1)])


def interval_axis(board: Board) -> Axis:
    key = board.metric
    return axis(value for row in board.rows for value in (*row.intervals[key], row.scores[key]))
