"""A translation memory: the floor that a model must beat where test sentences repeat training ones."""

import json
from functools import cached_property

from harness.core.data import TrainingData
from harness.core.errors import HarnessError
from harness.core.files import write_json
from harness.core.plugin.system import System
from harness.core.text.retrieval import Index


class Memory(System):
    """Answers with the target of the nearest training pair."""

    version = 1
    kinds = ("translation",)

    def check(self, data: TrainingData) -> None:
        if not self._pairs(data)[0]:
            raise HarnessError(f"The task has no training pairs with a target in {self.context.target}.")

    def train(self, data: TrainingData) -> None:
        sources, targets = self._pairs(data)
        Index.of(sources).save(self.context.model_dir)
        write_json(self.context.model_dir / "pairs.json", [sources, targets])
        self.context.stats["train_pairs"] = len(sources)

    def predict(self, inputs: list[str]) -> list[str]:
        """A line that shares no word with any training source is copied, and counted."""
        index, sources, targets = self._loaded
        found = index.nearest(inputs, sources, 1)
        self.context.count("inputs_without_neighbour", found.count([]))
        answers = (
            targets[nearest[0].row] if nearest else line for line, nearest in zip(inputs, found, strict=True)
        )
        return list(map(self.context.style.apply, answers))

    def _pairs(self, data: TrainingData) -> tuple[list[str], list[str]]:
        context = self.context
        corpora = data.train.folded(context.source, str(context.target), context.related)
        usable = [pairs for pairs in corpora if pairs.target == context.target]
        return [line for p in usable for line in p.sources], [line for p in usable for line in p.targets]

    @cached_property
    def _loaded(self) -> tuple[Index, list[str], list[str]]:
        sources, targets = json.loads((self.context.model_dir / "pairs.json").read_bytes())
        return Index.load(self.context.model_dir), sources, targets
