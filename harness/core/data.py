"""The corpora that a system learns from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from harness.core.files import digest, digest_lines
from harness.core.testset import LABEL

TEST_SOURCES = "test_sources_seen"
"""In the `stats` and `data_hashes` of a run that trained on the sources of test sets."""
DEV_TRAINED = "dev_pairs_trained_on"
"""In the `stats` of a run whose model has been trained on the development data."""


@dataclass(frozen=True)
class Text:
    """Monolingual sentences."""

    language: str
    lines: Sequence[str]

    def columns(self) -> dict[str, Sequence[str]]:
        return {self.language: self.lines}


@dataclass(frozen=True)
class Pairs:
    """Aligned sentences in two languages."""

    source: str
    target: str
    sources: Sequence[str]
    targets: Sequence[str]

    def __post_init__(self) -> None:
        if len(self.sources) != len(self.targets):
            raise ValueError(f"{len(self.sources)} sources cannot pair with {len(self.targets)} targets")

    def __len__(self) -> int:
        return len(self.sources)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return zip(self.sources, self.targets, strict=True)

    def columns(self) -> dict[str, Sequence[str]]:
        return {self.source: self.sources, self.target: self.targets}


@dataclass(frozen=True)
class Labelled:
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


def take(corpus: Corpus, rows: Sequence[int]) -> Corpus:
    """The corpus with only these rows."""
    columns = [[lines[row] for row in rows] for lines in corpus.columns().values()]
    if isinstance(corpus, Pairs):
        return Pairs(corpus.source, corpus.target, *columns)
    if isinstance(corpus, Labelled):
        return Labelled(corpus.language, *columns)
    return Text(corpus.language, *columns)


@dataclass(frozen=True)
class Corpora:
    """Corpora in the task file's order, looked up by language."""

    parts: Sequence[Corpus] = ()

    def pairs(self, source: str, target: str) -> Pairs:
        """Every pair in these two languages, turned to this direction. May be empty."""
        return Pairs(source, target, *self._joined(source, target))

    def folded(self, source: str, target: str, related: str | None) -> list[Pairs]:
        """A direction's own pairs, then those where the related language stands in for either side."""
        directions = [(source, target), *([(related, target), (source, related)] if related else [])]
        return [pairs for direction in directions if (pairs := self.pairs(*direction))]

    def text(self, language: str) -> list[str]:
        """The monolingual text in this language. Sides of pairs are not included."""
        return self._joined(language)[0]

    def lines(self, language: str) -> list[str]:
        """Every line in this language, from any kind of corpus."""
        return [line for part in self.parts for line in part.columns().get(language, ())]

    def labelled(self, language: str) -> Labelled:
        return Labelled(language, *self._joined(language, LABEL))

    def digest(self) -> str:
        return digest([{key: digest_lines(v) for key, v in part.columns().items()} for part in self.parts])

    def _joined(self, *keys: str) -> list[list[str]]:
        matching = [columns for part in self.parts if (columns := part.columns()).keys() == set(keys)]
        return [[line for columns in matching for line in columns[key]] for key in keys]


@dataclass(frozen=True)
class TrainingData:
    """All that `System.train` sees. No test reference is among it."""

    train: Corpora
    dev: Corpora = field(default_factory=Corpora)
    test_sources: Sequence[str] = ()
    """Empty unless the system `reads_test_sources`."""
