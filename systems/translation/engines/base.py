"""What the shared translator needs from a training engine."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from harness.core.data import Pairs
from harness.core.errors import HarnessError
from harness.core.files import link_tree, write_json
from harness.core.plugin.context import Context
from systems.neural.tokens import Weights
from systems.translation.codec import Codec
from systems.translation.decoding.settings import Decoding, Translation
from systems.translation.hub_codec import HubCodec
from systems.translation.options import TranslatorOptions

Renew = Callable[[int], Sequence[Pairs]]
"""An epoch's training pairs if their sources differ from the first epoch's, and otherwise none."""


def row_weights(train: Sequence[Pairs]) -> Weights | None:
    """[epochs, rows], up to the end of the longest ramp. All epochs are of one size."""
    if all(pairs.weight == 1 and not pairs.ramp_epochs for pairs in train):
        return None
    sizes, ramps = np.array(list(map(len, train))), np.array([pairs.ramp_epochs for pairs in train])
    epochs = np.arange(ramps.max() + 1)[:, None]
    full = np.array([pairs.weight for pairs in train], float)
    weights = full * np.where(epochs >= ramps, 1, epochs / np.maximum(ramps, 1))
    weights[weights @ sizes == 0] = full
    return np.repeat(weights * (full @ sizes / (weights @ sizes))[:, None], sizes, axis=1)


class Engine(ABC):
    def __init__(self, options: TranslatorOptions, context: Context) -> None:
        assert context.target is not None
        self.options, self.context = options, context
        self.source, self.target = context.source, context.target

    @property
    def samples_cheaply(self) -> bool:
        """Whether `search=auto` may try minimum Bayes risk."""
        return False

    @property
    def delays_ends(self) -> bool:
        """Whether it can decode with an `end_penalty`."""
        return False

    @property
    def has_memory(self) -> bool:
        return False

    def defaults(self) -> dict[str, object]:
        """Option values that its model calls for."""
        return {}

    def check(self, train: Sequence[Pairs]) -> None:
        """Raise `HarnessError` if training cannot work."""
        if self.options.memory == "on":
            raise HarnessError("memory=on needs the default engine, whose decoder's states it reads.")

    @abstractmethod
    def train(self, train: Sequence[Pairs], dev: Sequence[Pairs], renew: Renew) -> None:
        """Train, carrying on from a checkpoint if there is one, and save to the model folder.

        `dev` has a corpus for each task that the model is for.
        """

    @cached_property
    @abstractmethod
    def codec(self) -> Codec | HubCodec:
        """That of the saved model."""

    @property
    def prefix(self) -> list[int]:
        """What a target starts with: its language's tag, if the model writes several."""
        return self.codec.prefix(self.target)

    @property
    def generation(self) -> dict[str, int]:
        """What transformers must be told in order to write this direction's language."""
        return {"forced_bos_token_id": self.prefix[0]} if self.prefix else {}

    def adopt(self, folder: Path) -> None:
        """Take the model that is there as this direction's, without copying it."""
        link_tree(folder, self.context.model_dir)
        if (file := self.context.model_dir / "generation_config.json").exists() and self.generation:
            write_json(file, json.loads(file.read_bytes()) | self.generation)

    def keep_memory(self, train: Sequence[Pairs]) -> None:  # noqa: B027 (optional)
        """Store the pairs that the memory retrieves."""

    def fit_memory(self, dev: Pairs) -> list[float]:
        raise NotImplementedError

    def lengths(self, lines: Sequence[str]) -> list[int]:
        """The number of tokens in each source line."""
        return [len(ids) for ids in self.codec.encode(lines, self.source)]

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
