"""What the paraphrasing methods need from translation models and services."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol


@dataclass(frozen=True)
class Noise:
    kind: Literal["gaussian", "dropout"]
    sigma: float
    """The standard deviation, as a multiple of each state's own."""
    layer: int
    temperature: float
    seed: int


class Translates(Protocol):
    def translate(self, lines: Sequence[str], source: str, target: str) -> list[str]:
        """One line out for each line in."""


class Rewrites(Translates, Protocol):
    def rewrite(self, lines: Sequence[str], language: str, noise: Noise) -> list[str]:
        """Each line encoded, noised, and decoded in its own language."""
