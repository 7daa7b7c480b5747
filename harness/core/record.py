"""A run's record: what made it, how far it came, and how it scored."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from harness.core.errors import FileError

if TYPE_CHECKING:
    from pydantic import TypeAdapter

FORMAT = 1
DEV = "dev"
"""The reserved test name for the development data."""
TRAIN = "train"
"""The step after which a run has a model."""
TEST_SOURCES = "test_sources_seen"
"""In `stats` and `data_hashes` of a run that trained on the sources of test sets."""
Status = Literal["running", "finished", "failed", "interrupted"]


class NewerFormatError(FileError):
    def __init__(self, file: Path, version: object) -> None:
        super().__init__(file, f"it has format {version}, from a newer harness. Upgrade harness to open it.")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


@dataclass
class Result:
    """A run's output for one test set."""

    submission: str
    """Relative to the run's folder."""
    sources_hash: str
    test_set: str
    """The name of the workspace's copy of the test set."""
    test_hash: str
    segments: int
    scores: dict[str, float] = field(default_factory=dict)
    signatures: dict[str, str] = field(default_factory=dict)
    statistics: str | None = None
    """The file of segment statistics, relative to the run's folder."""
    overlap: int | None = None
    """How many sources are also in the training data, where that is known."""
    confusion: dict[str, dict[str, int]] = field(default_factory=dict)
    """In classification: true label, predicted label, count."""


@dataclass
class Record:
    id: str
    name: str
    system: str
    task: str
    source: str
    target: str | None
    rank_by: str
    fingerprint: str
    """Covers code, options and data but not the seed: equal fingerprints share a row on the board."""
    seed: int | None = None
    status: Status = "running"
    team: str | None = None
    role: str | None = None
    """`primary` or `contrastive`, perhaps numbered, where a submitted file's name said so."""
    withdrawn: bool = False
    options: dict[str, Any] = field(default_factory=dict)
    chosen: list[str] = field(default_factory=list)
    """The options that the user or the task set; the others are defaults."""
    stats: dict[str, Any] = field(default_factory=dict)
    tests: dict[str, Result] = field(default_factory=dict)
    steps: dict[str, float] = field(default_factory=dict)
    """Seconds for each finished step."""
    error: str | None = None
    created: str = field(default_factory=now)
    device: str | None = None
    code_hash: str | None = None
    data_hashes: dict[str, str] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    format: int = FORMAT

    def as_json(self, folder: Path) -> dict[str, Any]:
        """The record as commands print it, with absolute paths."""
        value = asdict(self)
        for result in value["tests"].values():
            result["submission"] = str(folder / result["submission"])
        return value


def configurations(runs: Iterable[Record]) -> list[list[Record]]:
    """Runs, oldest first, grouped by all but their seed. A seed that was run again counts by its latest."""
    groups: dict[object, dict[int | None, Record]] = defaultdict(dict)
    for run in runs:
        groups[run.task, run.fingerprint, run.team][run.seed] = run
    return [list(seeds.values()) for seeds in groups.values()]


@cache
def _adapter() -> "TypeAdapter[Record]":
    from pydantic import TypeAdapter

    return TypeAdapter(Record)


def read_record(path: Path) -> Record:
    try:
        value = json.loads(path.read_bytes())
        if value["format"] > FORMAT:
            raise NewerFormatError(path, value["format"])
        return _adapter().validate_python(value)
    except (ValueError, KeyError, TypeError) as error:
        raise FileError(path, f"it is not a run record ({str(error).splitlines()[0]}).") from None
