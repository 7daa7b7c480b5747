"""Two outputs for one test set: how far apart they are, and where."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np

from harness.core.text.scripts import words
from harness.metrics import resampling
from harness.metrics.aggregation import Array, Scale

Marked = list[tuple[str, bool]]
"""Stretches of text, each with whether the other output lacks it."""
_LENGTHS = (10, 20, 30, 50)


@dataclass(frozen=True)
class Difference:
    label: str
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


def difference(scale: Scale, first: Sequence[Array], second: Sequence[Array]) -> Difference:
    """Between two means over seeds. Each side holds the segment statistics of one or more runs."""
    a, b = resampling.estimate([(scale, first), (scale, second)])
    return Difference(scale.label, (a.score, b.score), float(resampling.p_values([a, b])[0, 1]))


def leads(scale: Scale, first: Array, second: Array) -> Array:
    """By how much the first output is better on each segment."""
    gap = scale.score(first.astype(float)) - scale.score(second.astype(float))
    return gap if scale.higher_is_better else -gap


def by_length(scale: Scale, sources: Sequence[str], first: Array, second: Array) -> list[LengthBand]:
    bands = np.searchsorted(_LENGTHS, [len(words(source)) for source in sources])
    labels = [f"{low + 1}–{high}" for low, high in zip((0, *_LENGTHS), _LENGTHS, strict=False)]
    labels.append(f"over {_LENGTHS[-1]}")

    def score(segments: Array, band: int) -> float:
        return scale.corpus_score(segments[bands == band])

    return [
        LengthBand(labels[band], int((bands == band).sum()), (score(first, band), score(second, band)))
        for band in np.unique(bands)
    ]


def marked(first: str, second: str) -> tuple[Marked, Marked]:
    """Both texts, cut where their words agree and differ."""
    left, right = words(first), words(second)
    changes = SequenceMatcher(None, left, right).get_opcodes()
    return (
        [(" ".join(left[a:b]), kind != "equal") for kind, a, b, _, _ in changes if a < b],
        [(" ".join(right[a:b]), kind != "equal") for kind, _, _, a, b in changes if a < b],
    )
