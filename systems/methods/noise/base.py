"""What the noise methods share: which text is noised, from what, and how often."""

import random
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from harness.core.data import Corpora, Corpus, Pairs, Text, TrainingData
from harness.core.errors import HarnessError
from harness.core.files import digest, digest_lines
from harness.core.plugin.system import COMMA_LIST
from harness.core.text.languages import base_language
from systems.translation.options import Paper, TranslatorOptions
from systems.translation.translator import Translator

_NEAREST_LETTERS = {("as", "bn"): "ৰ:র,ৱ:ব", ("mni", "bn"): "ৱ:ব"}


class NoiseOptions(TranslatorOptions):
    preset: Literal[Paper, "tuned"] | None = None  # type: ignore[assignment]
    """A paper's architecture, schedule and preprocessing; or tuned: clean_pairs and map_letters."""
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


class NoisyTranslator(Translator):
    """A translator whose related-language text is noised. Subclasses define `noised`."""

    version = 1
    Options = NoiseOptions
    options: NoiseOptions

    @abstractmethod
    def noised(self, lines: Sequence[str], text: Sequence[str], seed: int) -> Iterator[tuple[str, int]]:
        """Each of `lines` noised, with the number of characters changed. `text` is low-resource."""

    @property
    def reads_test_sources(self) -> bool:
        return self.options.use_test_sources

    def sides(self, data: TrainingData) -> Sides:
        source, target = self.direction
        sizes = [len(data.train.pairs(self.context.related or "", code)) for code in (target, source)]
        return Sides(source, target) if sizes[0] >= sizes[1] else Sides(target, source)

    def defaults(self, data: TrainingData) -> Mapping[str, object]:
        if self.options.preset != "tuned":
            return super().defaults(data)
        low, related = self.sides(data).low, self.context.related or ""
        letters = _NEAREST_LETTERS.get((base_language(low), base_language(related)), "")
        mapped = letters if low == self.context.source else ""
        return {**super().defaults(data), "clean_pairs": True, "map_letters": mapped}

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
        if options.fresh_noise and options.engine == "fairseq":
            raise HarnessError("engine=fairseq reads its corpus once, so it cannot have fresh_noise.")
        super().check(data)

    def low_resource_text(self, data: TrainingData) -> list[str]:
        """The monolingual text that the options allow, and the low-resource side of any pairs."""
        low, most = self.sides(data).low, self.options.monolingual_lines
        text = data.train.text(low)
        if most is not None and most < len(text):
            text = random.Random(self.context.seed).sample(text, most)
        paired = [part.columns().get(low, ()) for part in data.train.parts if isinstance(part, Pairs)]
        return self._mapped([*text, *(line for lines in paired for line in lines), *data.test_sources])

    def augment(self, data: TrainingData) -> TrainingData:
        return self._with_noise(data, epoch=0)

    def renewed(self, data: TrainingData, epoch: int) -> TrainingData | None:
        return self._with_noise(data, epoch) if self.options.fresh_noise else None

    def prepared(self, inputs: Sequence[str]) -> list[str]:
        return self._mapped(inputs)

    def _with_noise(self, data: TrainingData, epoch: int) -> TrainingData:
        related, other = str(self.context.related), self.sides(data).other
        clean, text = data.train.pairs(related, other), self.low_resource_text(data)

        def produce() -> Iterator[str]:
            changed, seed = 0, int(digest(self.context.seed, epoch), 16)
            for done, (line, count) in enumerate(self.noised(clean.sources, text, seed)):
                if not epoch and done % 1_000 == 0:
                    self.context.progress.update("Adding noise", done / len(clean))
                changed += count
                yield line
            self.context.stats["noise_ratio"] = changed / sum(map(len, clean.sources))

        settings = self.options.model_dump(mode="json", exclude=set(TranslatorOptions.model_fields))
        inputs = [
            type(self).__name__,
            digest_lines(clean.sources),
            digest_lines(text),
            settings,
            self.context.seed,
        ]
        lines = list(produce()) if epoch else self.context.cached("noise", inputs, produce)
        kept = [
            p for p in data.train.parts if self.options.clean_pairs or p.columns().keys() != {related, other}
        ]
        train = Corpora([*map(self._respelled, kept), replace(clean, sources=lines)])
        return replace(data, train=train, dev=Corpora([*map(self._respelled, data.dev.parts)]))

    def _respelled(self, corpus: Corpus) -> Corpus:
        source = self.context.source
        if isinstance(corpus, Text) or source not in corpus.columns():
            return corpus
        (other,) = corpus.columns().keys() - {source}
        return Pairs(source, other, self._mapped(corpus.columns()[source]), corpus.columns()[other])

    def _mapped(self, lines: Sequence[str]) -> list[str]:
        letters = self.options.map_letters
        table = str.maketrans(letters[0::4], letters[2::4])
        return [line.translate(table) for line in lines] if letters else list(lines)
