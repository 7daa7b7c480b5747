"""The floor that any translation system must beat."""

from harness.core.data import TrainingData
from harness.core.plugin.system import System


class Copy(System):
    """Copies the source."""

    version = 1
    kinds = ("translation",)

    def train(self, data: TrainingData) -> None:
        """There is nothing to learn."""

    def predict(self, inputs: list[str]) -> list[str]:
        return list(inputs)
