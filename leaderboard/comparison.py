"""Two outputs for one test set: how far apart they are, and where."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np

from harness.core.record import Result
from harness.core.workspace import RunFolder
from harness.metrics import METRICS, Metric, resampling
from harness.metrics.base import Array

Marked = list[tuple[str, bool]]
"""Stretches of text, each with whether the other output lacks it."""
_LENGTHS = (10, 20, 30, 50)


@dataclass(frozen=True)
class Difference:
    scores: tuple[float, float]
    p: float

    @property
    def delta(self) -> float:
        return self.scores[0] - self.scores[1]

    def as_json(self) -> dict[str, float]:
        return {"delta": self.delta, "p": self.p}


@dataclass(frozen=True)
class LengthBand:
    words: str
    segments: int
    scores: tuple[float, float]


def load_statistics(folder: RunFolder, result: Result) -> dict[str, Array]:
    with np.load(folder.path / str(result.statistics)) as archive:
        return dict(archive)


def difference(key: str, first: Sequence[Array], second: Sequence[Array]) -> Difference:
    """Between two means over seeds. Each side holds the segment statistics of one or more runs."""
    metric, sides = METRICS[key], (first, second)
    scores = np.array([np.mean([metric.score(run.sum(0, dtype=float)) for run in side]) for side in sides])
    samples = np.array([resampling.resample([(metric, run) for run in side]).mean(0) for side in sides])
    p_values = resampling.p_values(scores, samples)
    return Difference((float(scores[0]), float(scores[1])), float(p_values[0, 1]))


def leads(metric: Metric, first: Array, second: Array) -> Array:
    """By how much the first output is better on each segment."""
    gap = metric.score(first.astype(float)) - metric.score(second.astype(float))
    return gap if metric.higher_is_better else -gap


def by_length(metric: Metric, sources: Sequence[str], first: Array, second: Array) -> list[LengthBand]:
    bands = np.searchsorted(_LENGTHS, [len(source.split()) for source in sources])
    labels = [f"{low + 1}–{high}" for low, high in zip((0, *_LENGTHS), _LENGTHS, strict=False)]
    labels.append(f"over {_LENGTHS[-1]}")

    def score(segments: Array, band: int) -> float:
        return float(metric.score(segments[bands == band].sum(0, dtype=float)))

    return [
        LengthBand(labels[band], int((bands == band).sum()), (score(first, band), score(second, band)))
        for band in np.unique(bands)
    ]


def marked(first: str, second: str) -> tuple[Marked, Marked]:
    """Both texts, cut where their words agree and differ."""
    left, right = first.split(), second.split()
    changes = SequenceMatcher(None, left, right).get_opcodes()
    return (
        [(" ".join(left[a:b]), kind != "equal") for kind, a, b, _, _ in changes if a < b],
        [(" ".join(right[a:b]), kind != "equal") for kind, _, _, a, b in changes if a < b],
    )
