"""What every metric provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from harness.core.text.scripts import Writing, writing_of
from harness.metrics.aggregation import Array, Scale

Streams = Sequence[Sequence[str]]
"""Aligned files: several references, or several systems' outputs."""
SACREBLEU = "version:2.6.0"
"""The release whose numbers ours equal. It is stated, so that installing another splits no board."""
_TOKENIZERS = {"spaced": "13a", "chinese": "zh", "unspaced": "char"}


@dataclass(frozen=True)
class Settings:
    language: str
    tokenize: str = "auto"
    normalize: str = "none"
    writing: Writing = "spaced"

    def fitted(self, references: Streams) -> "Settings":
        """With the references' way of writing, and the tokeniser for it unless another was chosen."""
        writing = writing_of(self.language, [line for lines in references for line in lines])
        tokenize = _TOKENIZERS[writing] if self.tokenize == "auto" else self.tokenize
        return replace(self, tokenize=tokenize, writing=writing)


class Metric(ABC):
    key: str
    scale: Scale
    kind = "translation"
    version = 1
    """Raised whenever the metric would give other numbers. From 2 on, it is in the signature."""

    @abstractmethod
    def describe(self, references: Streams, settings: Settings) -> str:
        """All that the number depends on, beside the texts and their normalisation."""

    @abstractmethod
    def statistics(self, outputs: Streams, references: Streams, settings: Settings) -> list[Array]:
        """For each output, [segments, k]. No reference is blank. They are prepared once for all outputs."""

    def signature(self, references: Streams, settings: Settings) -> str:
        complete = all(line.strip() for lines in references for line in lines)
        parts = [f"nrefs:{len(references) if complete else 'var'}", self.describe(references, settings)]
        if settings.normalize != "none":
            parts.append(f"normalize:{settings.normalize}")
        if self.version > 1:
            parts.append(f"revision:{self.version}")
        return "|".join(parts)


def with_counts(scores: Sequence[float]) -> Array:
    """The statistics of a mean of segment scores."""
    return np.column_stack([scores, np.ones(len(scores))])
