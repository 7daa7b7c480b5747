"""What the shared translator needs from a training engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

from harness.core.data import Pairs
from harness.core.plugin.context import Context
from systems.translation.options import TranslatorOptions

Renew = Callable[[int], Sequence[Pairs]]
"""An epoch's training pairs if their sources differ from the first epoch's, and otherwise none."""


class Translation(NamedTuple):
    text: str
    cut: bool
    """Whether decoding stopped at the length limit."""


class Engine(ABC):
    def __init__(self, options: TranslatorOptions, context: Context) -> None:
        assert context.target is not None
        self.options, self.context = options, context
        self.source, self.target = context.source, context.target

    def check(self, train: Sequence[Pairs]) -> None:  # noqa: B027 (optional)
        """Raise `HarnessError` if training cannot work."""

    @abstractmethod
    def train(self, train: Sequence[Pairs], dev: Pairs, renew: Renew) -> None:
        """Train, carrying on from a checkpoint if there is one, and save to the model folder."""

    @abstractmethod
    def lengths(self, lines: Sequence[str]) -> list[int]:
        """The number of tokens in each source line."""

    @abstractmethod
    def translate(self, lines: Sequence[str], no_repeat: int) -> list[Translation]:
        """Translate lines within `max_tokens`. No run of `no_repeat` tokens comes twice, unless it is 0."""

    def output_limit(self, source_tokens: int) -> int:
        """Far more than a translation needs, yet little enough that a loop ends early."""
        return min(self.options.max_tokens, 3 * source_tokens + 20)
