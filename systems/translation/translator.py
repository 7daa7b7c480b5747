"""The translator that all translation systems share."""

import shutil
import time
from collections.abc import Mapping, Sequence
from functools import cached_property

from harness.core.data import DEV_TRAINED, Pairs, TrainingData
from harness.core.errors import HarnessError
from harness.core.plugin.system import System
from systems.translation import recipes, translating, tuning
from systems.translation.decoding.settings import MEMORY_FOLDER, Decoding
from systems.translation.engines.base import Engine
from systems.translation.options import DecodingOptions, TranslatorOptions


class Translator(System):
    """Trains a translation model. Subclass it and override `augment` to try a data method."""

    version = 2
    kinds = ("translation",)
    distributed = True
    decoding_options = (*DecodingOptions.model_fields, "decoder")
    model_options = (
        *("engine", "pretrained", "subwords", "vocab_size", "max_tokens"),
        *("width", "heads", "feed_forward", "encoder_layers", "decoder_layers"),
    )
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
        return recipes.suited(
            self.options,
            recipes.Corpus.of(self.training_pairs(data), data.dev.pairs(*self.direction)),
            self.context.device,
        )

    def check(self, data: TrainingData) -> None:
        source, target = self.direction
        if not (pairs := self.training_pairs(data)):
            raise HarnessError(
                f"The task has no {source}-{target} pairs to train on. Add them to the task file:\n\n"
                f'[[train]]\n{source} = "train.{source}"\n{target} = "train.{target}"'
            )
        self.engine.check(pairs)
        if self.options.train_on_dev:
            self.context.stats[DEV_TRAINED] = len(data.dev.pairs(source, target))
        if self.context.metric != "chrf":
            self.context.uses.append(self.context.metric)

    def train(self, data: TrainingData) -> None:
        def renew(epoch: int) -> list[Pairs]:
            fresh = self.renewed(data, epoch)
            return self._with_dev(fresh) if fresh else []

        augmented = self.augment(data)
        train, dev = self._with_dev(augmented), augmented.dev.pairs(*self.direction)
        if not self.options.pretrained and all(pairs.target != self.direction[1] for pairs in train):
            self.context.progress.warn(
                f"No training pair has a target in {self.direction[1]}, "
                f"so the output will be in {self.context.related}."
            )
        self.context.stats["train_pairs"] = sum(map(len, train))
        self.engine.train(train, dev, renew)
        if self.context.rank == 0:
            self._settle_decoding(augmented)

    def retune(self, data: TrainingData) -> None:
        self._settle_decoding(self.augment(data))

    def predict(self, inputs: list[str]) -> list[str]:
        outputs = translating.translate(self.engine, self.prepared(inputs), self.decoding)
        return list(map(self.context.style.apply, outputs))

    def candidates(self, inputs: Sequence[str]) -> list[list[str]]:
        """For each input, its translation and then the others that the search found."""
        return translating.candidates(self.engine, self.prepared(inputs), self.decoding)

    def prepared(self, inputs: Sequence[str]) -> list[str]:
        """Sources as the model is to read them."""
        return list(inputs)

    @cached_property
    def decoding(self) -> Decoding:
        return Decoding.load(self.context.model_dir) or Decoding.untuned(self.options)

    def tune(self, dev: Pairs) -> None:
        """Settle each `auto` among the decoding options, and keep the result with the model."""
        context, began, counts = self.context, time.monotonic(), dict(self.context.stats)
        if not tuning.needs_tuning(self.engine):
            self.decoding = Decoding.untuned(self.options)
        elif DEV_TRAINED in context.stats:
            self.decoding = self._inherited_decoding()
        else:
            self.decoding = tuning.tune(self.engine, dev)
        self.decoding.save(context.model_dir)
        for count in translating.COUNTS:  # They are of the outputs that are sent, not of the trials.
            context.stats.pop(count, None)
            context.count(count, counts.get(count, 0))
        context.stats["decoding"] = self.decoding.described
        context.stats["tuning_seconds"] = round(time.monotonic() - began, 1)
        chosen = ", ".join(f"{key}={value}" for key, value in context.stats["decoding"].items())
        context.progress.note(f"Decoding with {chosen}. Tuning took {context.stats['tuning_seconds']:.0f} s.")

    def _inherited_decoding(self) -> Decoding:
        """Development data that was trained on can settle nothing, so the run that this one is from does."""
        options, untuned = self.options, Decoding.untuned(self.options)
        earlier = Decoding.load(self.context.start_dir) if self.context.start_dir else None
        if earlier is None:
            self.context.progress.warn(
                "With train_on_dev, decoding is not tuned. Use --from RUN to take a run's."
            )
            return untuned
        return Decoding(
            earlier.search if options.search == "auto" else untuned.search,
            earlier.length_penalty if options.length_penalty is None else untuned.length_penalty,
            None if options.memory == "off" else earlier.memory,
            earlier.with_beam,
        )

    def _settle_decoding(self, augmented: TrainingData) -> None:
        shutil.rmtree(self.context.model_dir / MEMORY_FOLDER, ignore_errors=True)
        if self.options.memory != "off":
            self.engine.keep_memory(self.memory_pairs(augmented))
        self.tune(augmented.dev.pairs(*self.direction))
        if not self.decoding.memory:
            shutil.rmtree(self.context.model_dir / MEMORY_FOLDER, ignore_errors=True)

    def memory_pairs(self, data: TrainingData) -> list[Pairs]:
        """The pairs that the memory may retrieve. Development pairs are never among them."""
        return data.train.folded(*self.direction, self.context.related)

    def _with_dev(self, data: TrainingData) -> list[Pairs]:
        if not (train := self.training_pairs(data)):
            raise HarnessError(
                f"{type(self).__name__}.augment left no {'-'.join(self.direction)} pairs to train on."
            )
        return [*train, data.dev.pairs(*self.direction)] if self.options.train_on_dev else train

    @cached_property
    def engine(self) -> Engine:
        if self.options.pretrained:
            from systems.translation.engines.pretrained import PretrainedEngine

            return PretrainedEngine(self.options, self.context)
        if self.options.engine == "fairseq":
            from systems.translation.engines.fairseq import FairseqEngine

            return FairseqEngine(self.options, self.context)
        from systems.translation.engines.scratch import ScratchEngine

        return ScratchEngine(self.options, self.context)
