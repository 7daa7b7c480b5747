"""The corpora that a system learns from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from harness.core.files import digest
from harness.core.spool import digest_lines, picked
from harness.core.testset import LABEL

TEST_SOURCES = "test_sources_seen"
"""In the `stats` and `data_hashes` of a run that trained on the sources of test sets."""
UNCONSTRAINED = "unconstrained"
"""In a run's stats: it draws on a model whose training data nobody can check."""
DEV_TRAINED = "dev_pairs_trained_on"
"""In the `stats` of a run whose model has been trained on the development data."""
MARKS = (TEST_SOURCES, DEV_TRAINED, UNCONSTRAINED)
"""A run that uses another's model takes these over."""
Origin = Literal["real", "related", "synthetic"]


@dataclass(frozen=True, kw_only=True)
class _Weighted:
    weight: float = 1.0
    """How often each row is trained on in an epoch."""
    origin: Origin = "real"
    """`related` if it is in the related language, and `synthetic` if a program wrote any side of it."""


@dataclass(frozen=True)
class Text(_Weighted):
    """Monolingual sentences."""

    language: str
    lines: Sequence[str]

    def columns(self) -> dict[str, Sequence[str]]:
        return {self.language: self.lines}


@dataclass(frozen=True)
class Pairs(_Weighted):
    """Aligned sentences in two languages."""

    source: str
    target: str
    sources: Sequence[str]
    targets: Sequence[str]
    ramp_epochs: int = field(default=0, kw_only=True)
    """The weight grows from nothing over so many epochs, while the other corpora fill their place."""

    def __post_init__(self) -> None:
        if len(self.sources) != len(self.targets):
            raise ValueError(f"{len(self.sources)} sources cannot pair with {len(self.targets)} targets")

    def __len__(self) -> int:
        return len(self.sources)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return zip(self.sources, self.targets, strict=True)

    def columns(self) -> dict[str, Sequence[str]]:
        return {self.source: self.sources, self.target: self.targets}

    def turned(self) -> "Pairs":
        return replace(
            self, source=self.target, target=self.source, sources=self.targets, targets=self.sources
        )


@dataclass(frozen=True)
class Labelled(_Weighted):
    """Sentences, each with its class."""

    language: str
    texts: Sequence[str]
    labels: Sequence[str]

    def __len__(self) -> int:
        return len(self.texts)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return zip(self.texts, self.labels, strict=True)

    def columns(self) -> dict[str, Sequence[str]]:
        return {self.language: self.texts, LABEL: self.labels}


Corpus = Text | Pairs | Labelled


def text_columns(corpus: Corpus) -> list[Sequence[str]]:
    return [lines for key, lines in corpus.columns().items() if key != LABEL]


def with_columns(corpus: Corpus, columns: Sequence[Sequence[str]]) -> Corpus:
    """The corpus with other lines, given in the order of its `columns`."""
    if isinstance(corpus, Pairs):
        return replace(corpus, sources=columns[0], targets=columns[1])
    if isinstance(corpus, Labelled):
        return replace(corpus, texts=columns[0], labels=columns[1])
    return replace(corpus, lines=columns[0])


def take(corpus: Corpus, rows: Sequence[int]) -> Corpus:
    """The corpus with only these rows."""
    return with_columns(corpus, [picked(lines, rows) for lines in corpus.columns().values()])


@dataclass(frozen=True)
class Corpora:
    """Corpora in the task file's order, looked up by language."""

    parts: Sequence[Corpus] = ()

    def pairs(self, source: str, target: str) -> Pairs:
        """Every pair in these two languages, turned to this direction. May be empty."""
        return Pairs(source, target, *self._joined(source, target))

    def each(self, source: str, target: str) -> list[Pairs]:
        """The same, but corpus by corpus, so that each keeps its weight and origin. None is empty."""
        found = [
            p for p in self.parts if isinstance(p, Pairs) and p and {p.source, p.target} == {source, target}
        ]
        return [pairs if pairs.source == source else pairs.turned() for pairs in found]

    def folded(self, source: str, target: str, related: str | None) -> list[Pairs]:
        """A direction's own corpora, then those where the related language stands in for either side."""
        directions = [(source, target), *([(related, target), (source, related)] if related else [])]
        return [pairs for direction in directions for pairs in self.each(*direction)]

    def real(self) -> "Corpora":
        """Without what is synthetic or in the related language."""
        return Corpora([part for part in self.parts if part.origin == "real"])

    def text(self, language: str) -> list[str]:
        """The monolingual text in this language. Sides of pairs are not included."""
        return self._joined(language)[0]

    def lines(self, language: str) -> list[str]:
        """Every line in this language, from any kind of corpus."""
        return [line for part in self.parts for line in part.columns().get(language, ())]

    def labelled(self, language: str) -> Labelled:
        return Labelled(language, *self._joined(language, LABEL))

    def label_weights(self, language: str) -> list[float]:
        """The weight of each row of `labelled`."""
        parts = [part for part in self.parts if isinstance(part, Labelled) and part.language == language]
        return [part.weight for part in parts for _ in part.texts]

    def digest(self) -> str:
        return digest([_hashed(part) for part in self.parts])

    def _joined(self, *keys: str) -> list[list[str]]:
        matching = [columns for part in self.parts if (columns := part.columns()).keys() == set(keys)]
        return [[line for columns in matching for line in columns[key]] for key in keys]


def _hashed(corpus: Corpus) -> object:
    lines = {key: digest_lines(column) for key, column in corpus.columns().items()}
    is_plain = corpus.weight == 1 and corpus.origin != "synthetic"
    ramp = [corpus.ramp_epochs] if isinstance(corpus, Pairs) and corpus.ramp_epochs else []
    return lines if is_plain and not ramp else [lines, corpus.weight, corpus.origin, *ramp]


@dataclass(frozen=True)
class TrainingData:
    """All that `System.train` sees. No test reference is among it."""

    train: Corpora
    dev: Corpora = field(default_factory=Corpora)
    test_sources: Sequence[str] = ()
    """Empty unless the system `reads_test_sources`."""

    def plus(self, *corpora: Corpus) -> "TrainingData":
        """With more to train on."""
        return replace(self, train=Corpora([*self.train.parts, *corpora]))
