"""What every classification system needs from its task."""

from harness.core.data import TrainingData
from harness.core.errors import HarnessError
from harness.core.plugin.system import System


class LabelSystem(System):
    version = 1
    kinds = ("classification",)

    def check(self, data: TrainingData) -> None:
        if not data.train.labelled(source := self.context.source):
            raise HarnessError(
                "The task has no labelled rows to train on. Add them to the task file:\n\n"
                f'[[train]]\nfile = "train.csv"\n{source} = "TEXT COLUMN"\nlabel = "LABEL COLUMN"'
            )
