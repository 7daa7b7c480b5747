"""The plugin contract."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict

from harness.core.data import TrainingData
from harness.core.plugin.context import Context

COMMA_LIST = "comma list"
"""In `Annotated[str, COMMA_LIST]`: the option's one value holds commas, so `--grid` does not split it."""


class Options(BaseModel):
    """Base of a system's options. A field's docstring is its help text. A `SecretStr` is never stored."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)


class System(ABC):
    """A way to turn inputs into outputs. The first line of its docstring is its summary."""

    kinds: ClassVar[Sequence[str]] = ("translation", "classification")
    Options: ClassVar[type[BaseModel]] = Options
    distributed: ClassVar[bool] = False
    """Whether every `torchrun` process should call `train`. Otherwise only the first does."""
    version: ClassVar[int | str | None] = None
    """To be changed whenever the same options and data would give another result.

    A class that declares none counts as changed by any edit to its package, and so does every `.py` plugin.
    """

    decoding_options: ClassVar[Sequence[str]] = ()
    """Options that a run `--from` another can change without training."""
    model_options: ClassVar[Sequence[str] | None] = None
    """Options that a trained model fixes. None if `train` cannot go on from `context.start_dir`."""

    context: Context
    options: Any

    @property
    def reads_test_sources(self) -> bool:
        """Whether `data.test_sources` should be filled. The board marks such a run."""
        return False

    def augment(self, data: TrainingData) -> TrainingData:
        """The data to train on, which `harness augment` writes out. It is for `train` to call this."""
        return data

    def defaults(self, data: TrainingData) -> Mapping[str, object]:
        """Option values that suit this data and device. Values that the user gave win over them."""
        return {}

    def check(self, data: TrainingData) -> None:  # noqa: B027 (optional)
        """Raise `HarnessError` if training cannot work. Called before a run is created."""

    def retune(self, data: TrainingData) -> None:  # noqa: B027 (optional)
        """Replaces `train` when `model_dir` holds another run's model, and only decoding differs."""

    @abstractmethod
    def train(self, data: TrainingData) -> None:
        """Learn, and leave all that `predict` needs in `self.context.model_dir`."""

    @abstractmethod
    def predict(self, inputs: list[str]) -> Sequence[str]:
        """One output for each input, in order. May be called in a later process, without `train`."""
