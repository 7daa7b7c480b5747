"""Finding shifted or shuffled lines without references: a translation's length follows its source's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_FEWEST_LINES = 30
_SHIFTS = (1, -1, 2, -2, 3, -3)
_SHORTEST_RUN = 12
_STANDARD_ERRORS = 4.0
_WINDOW = 150
_CORRELATION = 0.3
_VARIED = 0.15
"""Where source lengths vary less than this (in logs), they say nothing about order."""


@dataclass(frozen=True)
class Misalignment:
    index: int
    message: str


def find_misalignment(sources: Sequence[str], outputs: Sequence[str]) -> Misalignment | None:
    wanted, found = (np.log([len(line) + 10 for line in lines]) for lines in (sources, outputs))
    filled = np.flatnonzero([bool(output) for output in outputs])
    if len(filled) < _FEWEST_LINES:
        return None
    if shifted := max(filter(None, (_shift(wanted, found, filled, by) for by in _SHIFTS)), default=None):
        _, index, by = shifted
        way = f"{abs(by)} {'lines' if abs(by) > 1 else 'line'} {'early' if by > 0 else 'late'}"
        return Misalignment(
            index, f"from about here the lines seem to stand {way}, judging by their lengths."
        )
    for rows in np.array_split(filled, max(1, len(filled) // _WINDOW)):
        if wanted[rows].std() > _VARIED and found[rows].std() > _VARIED / 3:
            correlation = np.corrcoef(wanted[rows], found[rows])[0, 1]
            if correlation < _CORRELATION:
                message = (
                    f"line lengths do not follow the source's (correlation {correlation:.2f}). Shuffled?"
                )
                return Misalignment(int(rows[0]), message)
    return None


def _shift(
    wanted: NDArray[np.float64], found: NDArray[np.float64], rows: NDArray[np.intp], by: int
) -> tuple[float, int, int] | None:
    """The stretch of outputs that best fits the sources `by` lines on, if it fits clearly better."""
    rows = rows[(rows + by >= 0) & (rows + by < len(wanted))]
    expected = found[rows] - np.median(found[rows] - wanted[rows])
    in_place, shifted = (np.minimum(np.abs(expected - wanted[at]), 1) for at in (rows, rows + by))
    gain = in_place - shifted
    totals = np.concatenate([[0], np.cumsum(gain)])
    end = int(np.argmax(totals - np.minimum.accumulate(totals)))
    start = int(np.argmin(totals[: end + 1]))
    best, size = totals[end] - totals[start], end - start
    if size < _SHORTEST_RUN or best <= _STANDARD_ERRORS * np.sqrt(size * np.mean(gain[start:end] ** 2)):
        return None
    return float(best), int(rows[start]), by
