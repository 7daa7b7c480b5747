"""The folder that holds all output: runs, test sets, the cache and the database."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from harness.core.errors import FileError, HarnessError, suggest
from harness.core.files import is_locked, locked, write_json
from harness.core.progress import log
from harness.core.record import NewerFormatError, Record, Result, configurations, read_record
from harness.core.testset import TestSet


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def record_file(self) -> Path:
        return self.path / "record.json"

    @property
    def task_file(self) -> Path:
        return self.path / "task.json"

    @property
    def log_file(self) -> Path:
        return self.path / "run.log"

    @property
    def is_live(self) -> bool:
        return is_locked(self.path / ".lock")

    @contextmanager
    def held(self) -> Iterator[None]:
        """The right to change this run. While it is held, the run is live."""
        with locked(self.path / ".lock"):
            yield

    def load(self) -> Record:
        """The record, in which a run whose process has died is `interrupted`."""
        live = self.is_live  # Asked first: a run may finish between the two looks.
        record = read_record(self.record_file)
        record.id = self.path.name
        if record.status == "running" and not live:
            record.status = "interrupted"
        return record

    def save(self, record: Record) -> None:
        write_json(self.record_file, asdict(record))


@dataclass(frozen=True)
class Workspace:
    root: Path

    @property
    def database(self) -> Path:
        return self.root / "leaderboard.duckdb"

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    def run(self, run_id: str) -> RunFolder:
        return RunFolder(self.root / "runs" / run_id)

    def run_folders(self) -> list[RunFolder]:
        return [RunFolder(path.parent) for path in sorted(self.root.glob("runs/*/record.json"))]

    def records(self) -> list[Record]:
        """Every readable record, oldest first."""
        loaded = (load_or_warn(folder) for folder in self.run_folders())
        return sorted((record for record in loaded if record), key=lambda record: record.created)

    def find(self, run: str) -> Record:
        """The one run with this id, this name, an id that starts so, or this part of its file's name."""
        return _only(run, self._matches(run))

    def find_seeds(self, run: str, task: str | None) -> list[Record]:
        """Like `find`, but a name may also stand for one row of a board: runs that differ only in seed."""
        if not (matches := [r for r in self._matches(run) if task in (None, r.task)]):
            raise HarnessError(f"'{run}' is not a run of {task}.")
        rows = configurations(
            r for r in matches if r.name == run and r.status == "finished" and not r.withdrawn
        )
        return rows[0] if len(rows) == 1 else [_only(run, matches)]

    def _matches(self, run: str) -> list[Record]:
        if folder := next((folder for folder in self.run_folders() if folder.path.name == run), None):
            return [folder.load()]
        records = self.records()
        named = [r for r in records if r.name == run]
        begun = [r for r in records if run and r.id.startswith(run)]
        # A submitted file is often known by a part of its name: UEdin, for newstest2021.hyp.UEdin.en.
        files = [r for r in records if r.code_hash is None and f".{run}." in f".{r.name}."]
        if matches := named or begun or files:
            return matches
        hint = suggest(run, (r.name for r in records))
        raise HarnessError(f"There is no run '{run}' in {self.root}. {hint}")

    def keep_test_set(self, test: TestSet) -> str:
        """Store a test set outside all run folders, since it holds references."""
        path = self.root / "tests" / f"{test.content_hash}.json"
        if not path.exists():
            write_json(path, asdict(test))
        return test.content_hash

    def has_test_set(self, result: Result) -> bool:
        return (self.root / "tests" / f"{result.test_set}.json").exists()

    def test_set(self, result: Result) -> TestSet:
        if not self.has_test_set(result):
            raise HarnessError("This workspace lacks the run's test set. Add it: harness rescore --task TASK")
        value = json.loads((self.root / "tests" / f"{result.test_set}.json").read_bytes())
        return TestSet(**{**value, "ids": [tuple(pair) for pair in value["ids"]]})


def _only(run: str, matches: list[Record]) -> Record:
    if len(matches) > 1:
        listing = "".join(f"\n  {r.id}  {_particulars(r)}" for r in matches)
        raise HarnessError(f"'{run}' could be any of these runs. Give its id:{listing}")
    return matches[0]


def _particulars(record: Record) -> str:
    origin = record.name if record.seed is None else f"seed {record.seed}"
    return f"{record.task}, {origin}, {record.status}, {record.created[:16]}"


def load_or_warn(folder: RunFolder) -> Record | None:
    """One damaged record must not lock the user out of all the others."""
    try:
        return folder.load()
    except NewerFormatError:
        raise
    except FileError as error:
        log.warning("Skipping %s", error)
        return None
