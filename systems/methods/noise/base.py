"""What the noise methods share: which text is noised, from what, and how often."""

import random
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Annotated, ClassVar, Literal, NamedTuple

from pydantic import BaseModel, Field

from harness.core.data import Corpora, Corpus, Pairs, TrainingData, with_columns
from harness.core.errors import HarnessError
from harness.core.files import digest
from harness.core.plugin.component import COMMA_LIST, SHARED
from harness.core.plugin.method import Method
from harness.core.spool import digest_lines
from systems.methods.noise.letters import letter_map
from systems.methods.weighing import WeightOptions, chosen_weight, weighted
from systems.translation.options import Paper, TranslatorOptions
from systems.translation.translator import Translator


class NoiseMethodOptions(WeightOptions):
    preset: Annotated[Literal[Paper, "tuned"] | None, SHARED] = "tuned"
    """tuned sets clean_pairs and learns map_letters. none is the paper's noise; word-noise adds its model."""
    ratio: float = Field(0.1, ge=0, le=1)
    """The share of each sentence's characters to change."""
    monolingual_lines: int | None = Field(None, ge=0)
    """Use a sample of this many lines of the low-resource language's monolingual text."""
    use_test_sources: bool = False
    """Add the test sets' sources to the monolingual text. The board marks such runs."""
    fresh_noise: bool = False
    """Noise the sources anew for every epoch."""
    clean_pairs: bool = False
    """Train on the clean pairs beside the noised ones."""
    map_letters: Annotated[str, COMMA_LIST] = Field("", pattern=r"^(|\S:\S(,\S:\S)*)$")
    """Write source letters that the related language lacks as its own, as in ৰ:র,ৱ:ব."""


class Sides(NamedTuple):
    low: str
    """The low-resource language, for which the related one stands in."""
    other: str


class Noise(Method):
    """Noises the related language's text. Subclasses define `noised`."""

    version = 2
    kinds = ("translation",)
    Options: ClassVar[type[BaseModel]] = NoiseMethodOptions
    options: NoiseMethodOptions

    @abstractmethod
    def noised(self, lines: Sequence[str], text: Sequence[str], seed: int) -> Iterator[tuple[str, int]]:
        """Each of `lines` noised, with the number of characters changed. `text` is low-resource."""

    @property
    def reads_test_sources(self) -> bool:
        return self.options.use_test_sources

    def sides(self, data: TrainingData) -> Sides:
        source, target = self.context.direction
        sizes = [len(data.train.pairs(self.context.related or "", code)) for code in (target, source)]
        return Sides(source, target) if sizes[0] >= sizes[1] else Sides(target, source)

    def defaults(self, data: TrainingData) -> Mapping[str, object]:
        defaults = dict(super().defaults(data))
        if self.context.exporting and "preset" not in self.options.model_fields_set:
            defaults["preset"] = None
        elif self.options.preset == "tuned":
            defaults["clean_pairs"] = True
            if (
                self.sides(data).low == self.context.source
                and "map_letters" not in self.options.model_fields_set
            ):
                letters = letter_map(
                    self.low_resource_text(data), data.train.lines(self.context.related or "")
                )
                defaults["map_letters"] = ",".join(f"{old}:{new}" for old, new in letters.items())
        return defaults

    def check(self, data: TrainingData) -> None:
        options, related, (low, other) = self.options, self.context.related, self.sides(data)
        if not data.train.pairs(related or "", other):
            code = related or "CODE"
            raise HarnessError(
                "Noise goes on a related language's pairs. Add them to the task file:\n\n"
                + ("" if related else 'related = "CODE"  # beside source and target\n\n')
                + f'[[train]]\n{code} = "train.{code}"\n{other} = "train.{other}"'
            )
        for key in ("use_test_sources", "fresh_noise", "map_letters"):
            if getattr(options, key) and low != self.context.source:
                raise HarnessError(f"{key} works on sources, but here {related} stands in for the target.")
        super().check(data)

    def low_resource_text(self, data: TrainingData) -> list[str]:
        """The monolingual text that the options allow, and the low-resource side of any pairs."""
        low, most = self.sides(data).low, self.options.monolingual_lines
        text = data.train.text(low)
        if most is not None and most < len(text):
            text = random.Random(self.context.seed).sample(text, most)
        paired = [part.columns().get(low, ()) for part in data.train.parts if isinstance(part, Pairs)]
        return self.prepared([*text, *(line for lines in paired for line in lines), *data.test_sources])

    def augment(self, data: TrainingData) -> TrainingData:
        return self._with_noise(data, epoch=0)

    @property
    def renews(self) -> bool:
        return self.options.fresh_noise

    def renewed(self, data: TrainingData, epoch: int) -> TrainingData | None:
        return self._with_noise(data, epoch) if self.renews else None

    def prepared(self, inputs: Sequence[str]) -> list[str]:
        letters = self.options.map_letters
        table = str.maketrans(letters[0::4], letters[2::4])
        return [line.translate(table) for line in inputs] if letters else list(inputs)

    def _related_corpora(self, data: TrainingData) -> list[Pairs]:
        """With `clean_pairs`, not those that an earlier method has noised already."""
        corpora = data.train.each(self.context.related or "", self.sides(data).other)
        return [p for p in corpora if p.origin != "synthetic" or not self.options.clean_pairs] or corpora

    def _with_noise(self, data: TrainingData, epoch: int) -> TrainingData:
        corpora, text = self._related_corpora(data), self.low_resource_text(data)
        clean = [line for pairs in corpora for line in pairs.sources]

        def produce() -> Iterator[str]:
            changed, seed = 0, int(digest(self.context.seed, epoch), 16)
            for done, (line, count) in enumerate(self.noised(clean, text, seed)):
                if not epoch and done % 1_000 == 0:
                    self.context.progress.update("Adding noise", done / len(clean))
                changed += count
                yield line
            self.context.stats["noise_ratio"] = changed / sum(map(len, clean))

        settings = self.options.model_dump(mode="json", exclude={"weight", *TranslatorOptions.model_fields})
        inputs = [type(self).__name__, digest_lines(clean), digest_lines(text), settings, self.context.seed]
        lines = iter(list(produce()) if epoch else self.context.cached("noise", inputs, produce))
        noised = [replace(p, sources=list(islice(lines, len(p))), origin="synthetic") for p in corpora]
        train, dev = (Corpora([*map(self._respelled, part.parts)]) for part in (data.train, data.dev))
        return self._mixed(replace(data, train=train, dev=dev), noised, epoch)

    def _mixed(self, data: TrainingData, noised: Sequence[Pairs], epoch: int) -> TrainingData:
        """The clean and the noised pairs share one weight, so that the task's own pairs lose no steps."""
        if not self.options.clean_pairs:
            self._weight = 1.0 if self.options.weight is None else self.options.weight
        elif not epoch:
            self._weight = chosen_weight(noised, data, self.options.weight, self.context)
        share = 1 / (1 + self._weight) if self.options.clean_pairs else 1.0
        parts: list[Corpus] = []
        for part in data.train.parts:
            if part.columns().keys() != noised[0].columns().keys():
                parts.append(part)
            elif self.options.clean_pairs:
                parts.append(replace(part, weight=part.weight * share))
        return replace(data, train=Corpora([*parts, *weighted(noised, self._weight * share)]))

    def _respelled(self, corpus: Corpus) -> Corpus:
        source, columns = self.context.source, corpus.columns()
        if source not in columns:
            return corpus
        return with_columns(corpus, [self.prepared(v) if key == source else v for key, v in columns.items()])


class NoiseOptions(NoiseMethodOptions, TranslatorOptions):
    """Those of a `NoisyTranslator`."""


class NoisyTranslator(Noise, Translator):
    """A noise method and the translator in one class, for a plugin that changes both."""

    version = 2
    Options = NoiseOptions
    options: NoiseOptions
