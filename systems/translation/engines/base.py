"""What the shared translator needs from a training engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from harness.core.data import Pairs
from harness.core.errors import HarnessError
from harness.core.plugin.context import Context
from systems.translation.decoding.settings import Decoding, Translation
from systems.translation.options import TranslatorOptions

Renew = Callable[[int], Sequence[Pairs]]
"""An epoch's training pairs if their sources differ from the first epoch's, and otherwise none."""


class Engine(ABC):
    def __init__(self, options: TranslatorOptions, context: Context) -> None:
        assert context.target is not None
        self.options, self.context = options, context
        self.source, self.target = context.source, context.target

    @property
    def gives_n_best(self) -> bool:
        """Whether beam search gives several hypotheses, so that one search can try every length penalty."""
        return False

    @property
    def samples_cheaply(self) -> bool:
        """Whether `search=auto` may try minimum Bayes risk."""
        return False

    @property
    def has_memory(self) -> bool:
        return False

    def check(self, train: Sequence[Pairs]) -> None:
        """Raise `HarnessError` if training cannot work."""
        if self.options.memory == "on":
            raise HarnessError("memory=on needs the default engine, whose decoder's states it reads.")

    @abstractmethod
    def train(self, train: Sequence[Pairs], dev: Pairs, renew: Renew) -> None:
        """Train, carrying on from a checkpoint if there is one, and save to the model folder."""

    def keep_memory(self, train: Sequence[Pairs]) -> None:  # noqa: B027 (optional)
        """Store the pairs that the memory retrieves."""

    def fit_memory(self, dev: Pairs) -> list[float]:
        raise NotImplementedError

    @abstractmethod
    def lengths(self, lines: Sequence[str]) -> list[int]:
        """The number of tokens in each source line."""

    @abstractmethod
    def translate(
        self, lines: Sequence[str], decoding: Decoding, no_repeat: int = 0
    ) -> list[list[Translation]]:
        """For each line within `max_tokens`: its best hypotheses in order or, for `mbr`, samples.

        In beam search, no run of `no_repeat` tokens comes twice, unless that is 0.
        """

    def output_limit(self, source_tokens: int) -> int:
        """Far more than a translation needs, yet little enough that a loop ends early."""
        return min(self.options.max_tokens, 3 * source_tokens + 20)
