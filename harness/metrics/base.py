"""What every metric provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Streams = Sequence[Sequence[str]]
"""Aligned files: several references, or several systems' outputs."""


@dataclass(frozen=True)
class Settings:
    language: str
    tokenize: str = "13a"
    normalize: str = "none"


class Metric(ABC):
    key: str
    label: str
    kind = "translation"
    higher_is_better = True

    @abstractmethod
    def describe(self, settings: Settings) -> str:
        """All that the number depends on, beside the texts and their normalisation."""

    @abstractmethod
    def statistics(self, outputs: Streams, references: Streams, settings: Settings) -> list[Array]:
        """For each output, [segments, k]. The references are prepared once for all of them."""

    @abstractmethod
    def score(self, totals: Array) -> Array:
        """[..., k] sums of statistics -> [...] scores from 0 to 100, so resamples are scored at once."""

    def signature(self, references: int, settings: Settings) -> str:
        normalised = "" if settings.normalize == "none" else f"|normalize:{settings.normalize}"
        return f"nrefs:{references}|{self.describe(settings)}{normalised}"


class MeanMetric(Metric):
    """A mean of segment scores. The statistics are (score from 0 to 1, 1)."""

    def score(self, totals: Array) -> Array:
        return 100 * ratio(totals[..., 0], totals[..., 1])


def with_counts(scores: Sequence[float]) -> Array:
    return np.column_stack([scores, np.ones(len(scores))])


def ratio(above: Array, below: Array) -> Array:
    """`above / below`, and 0 where `below` is 0."""
    return np.where(below > 0, above / np.where(below > 0, below, 1), 0.0)


def sacrebleu_version() -> str:
    from sacrebleu import __version__

    return str(__version__)
