"""A test set, whatever format it came in."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property

from harness.core.files import digest


@dataclass(frozen=True)
class TestSet:
    __test__ = False  # Not for pytest to collect.

    format: str
    """`text`, `labels`, `xml`, `sgml` or `jsonl`: the format that submissions are written in."""
    source: str
    target: str | None
    sources: list[str]
    """What needs an output: lines, segments or, in JSONL, whole documents."""
    references: list[list[str]] = field(default_factory=list)
    """One list for each reference, covering the sources that are scored."""
    unscored: list[int] = field(default_factory=list)
    """Positions of sources that have no reference, such as test suites."""
    ids: list[tuple[str, str]] = field(default_factory=list)
    """(document, segment) for each source, in formats that have them."""
    skeleton: str = ""
    """What else the format needs in order to write a submission. Never references or outputs."""
    labels: list[str] = field(default_factory=list)

    def scored(self, lines: Sequence[str]) -> list[str]:
        skipped = set(self.unscored)
        return [line for index, line in enumerate(lines) if index not in skipped]

    @cached_property
    def hash(self) -> str:
        """Scores are comparable only if this is equal."""
        return digest(self.scored(self.sources), self.references)

    @cached_property
    def sources_hash(self) -> str:
        """A submission stays valid as long as this is equal."""
        return digest(self.sources)

    @cached_property
    def content_hash(self) -> str:
        return digest(asdict(self))
