"""The translator that all translation systems share."""

import re
from collections.abc import Mapping
from functools import cached_property

from harness.core.data import Pairs, TrainingData
from harness.core.errors import HarnessError
from harness.core.plugin.system import System
from harness.core.text.loops import is_looping
from harness.core.text.scripts import joined
from systems.translation import recipes
from systems.translation.engines.base import Engine
from systems.translation.options import TranslatorOptions

_NO_REPEAT = (3, 1)
"""A looping line is decoded again with no repeated trigram and, failing that, no repeated token."""
_BOUNDARIES = (r"[.!?।॥꯫؟۔።။។᱾]\s+|[。！？]", r"[,;:،፣၊]\s+|[，、；：]", r"\s+")


class Translator(System):
    """Trains a translation model. Subclass it and override `augment` to try a data method."""

    version = 1
    kinds = ("translation",)
    distributed = True
    Options = TranslatorOptions
    options: TranslatorOptions

    @property
    def direction(self) -> tuple[str, str]:
        return self.context.source, str(self.context.target)

    def augment(self, data: TrainingData) -> TrainingData:
        """The data to train on. The vocabulary is learned after this."""
        return data

    def renewed(self, data: TrainingData, epoch: int) -> TrainingData | None:
        """For each epoch after the first: `augment`'s rows with other sources, or None to keep those."""
        return None

    def training_pairs(self, data: TrainingData) -> list[Pairs]:
        """The task's own pairs, and those where the related language stands in for either side."""
        return data.train.folded(*self.direction, self.context.related)

    def defaults(self, data: TrainingData) -> Mapping[str, object]:
        return recipes.suited(self.options, sum(map(len, self.training_pairs(data))), self.context.device)

    def check(self, data: TrainingData) -> None:
        source, target = self.direction
        if not (pairs := self.training_pairs(data)):
            raise HarnessError(
                f"The task has no {source}-{target} pairs to train on. Add them to the task file:\n\n"
                f'[[train]]\n{source} = "train.{source}"\n{target} = "train.{target}"'
            )
        self._engine.check(pairs)

    def train(self, data: TrainingData) -> None:
        def renew(epoch: int) -> list[Pairs]:
            fresh = self.renewed(data, epoch)
            return self.training_pairs(fresh) if fresh else []

        augmented, (source, target) = self.augment(data), self.direction
        train, dev = self.training_pairs(augmented), augmented.dev.pairs(source, target)
        if not train:
            raise HarnessError(f"{type(self).__name__}.augment left no {source}-{target} pairs to train on.")
        if not self.options.pretrained and all(pairs.target != target for pairs in train):
            self.context.progress.warn(
                f"No training pair has a target in {target}, so the output will be in {self.context.related}."
            )
        self.context.stats["train_pairs"] = sum(map(len, train))
        self._engine.train(train, dev, renew)

    def predict(self, inputs: list[str]) -> list[str]:
        parts = [self._parts(*pair) for pair in zip(inputs, self._engine.lengths(inputs), strict=True)]
        self.context.count("inputs_split", sum(len(pieces) > 1 for pieces in parts))
        translations = iter(self._translate([piece for pieces in parts for piece in pieces]))
        return [self.context.style.apply(joined(next(translations) for _ in pieces)) for pieces in parts]

    def _translate(self, lines: list[str]) -> list[str]:
        outputs = self._engine.translate(lines, no_repeat=0) if lines else []
        for no_repeat in _NO_REPEAT:
            stuck = [i for i, out in enumerate(outputs) if is_looping(out.text) and not is_looping(lines[i])]
            self.context.count("loops_decoded_again", len(stuck))
            again = self._engine.translate([lines[index] for index in stuck], no_repeat) if stuck else []
            for index, output in zip(stuck, again, strict=True):
                outputs[index] = output
        self.context.count("outputs_cut", sum(output.cut for output in outputs))
        return [output.text for output in outputs]

    def _parts(self, line: str, length: int) -> list[str]:
        """The line, halved until its parts fit: at a sentence's end, else a clause's, else a word's."""
        if length <= self.options.max_tokens or len(line) < 2:
            return [line] if line.strip() else []
        size = len(line)
        for boundary in _BOUNDARIES:
            if cuts := [m.end() for m in re.finditer(boundary, line) if size / 8 < m.end() < size * 7 / 8]:
                break
        cut = min(cuts or [size // 2], key=lambda at: abs(at - size / 2))
        halves = [line[:cut].strip(), line[cut:].strip()]
        return [
            part
            for pair in zip(halves, self._engine.lengths(halves), strict=True)
            for part in self._parts(*pair)
        ]

    @cached_property
    def _engine(self) -> Engine:
        if self.options.pretrained:
            from systems.translation.engines.pretrained import PretrainedEngine

            return PretrainedEngine(self.options, self.context)
        if self.options.engine == "fairseq":
            from systems.translation.engines.fairseq import FairseqEngine

            return FairseqEngine(self.options, self.context)
        from systems.translation.engines.scratch import ScratchEngine

        return ScratchEngine(self.options, self.context)
