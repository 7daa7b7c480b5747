"""The plugin contract."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict

from harness.core.context import Context
from harness.core.data import TrainingData


class Options(BaseModel):
    """Base of a system's options. A field's docstring is its help text."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)


class System(ABC):
    """A way to turn inputs into outputs. The first line of its docstring is its summary."""

    kinds: ClassVar[Sequence[str]] = ("translation", "classification")
    Options: ClassVar[type[BaseModel]] = Options
    distributed: ClassVar[bool] = False
    """Whether every `torchrun` process should call `train`. Otherwise only the first does."""
    earlier_options: ClassVar[Mapping[str, object]] = {}
    """For each option that was added later, the value under which runs stored without it were made."""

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

    @abstractmethod
    def train(self, data: TrainingData) -> None:
        """Learn, and leave all that `predict` needs in `self.context.model_dir`."""

    @abstractmethod
    def predict(self, inputs: list[str]) -> Sequence[str]:
        """One output for each input, in order. May be called in a later process, without `train`."""
