"""What all of a workspace's methods share.

They import what they need when they are called, so that a quick command loads no library of a slow one.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness.api.run import Run
from harness.core.errors import naming_path
from harness.core.progress import PrintedProgress, Progress
from harness.core.readers.lines import read_toml
from harness.core.settings import WORKSPACE_VARIABLE
from harness.workspace.lookup import find_run
from harness.workspace.run import StoredRun
from harness.workspace.storage import Storage

PathLike = str | Path
RunReference = str | Run
"""A run, its id, the start of that, or its name."""


class BaseWorkspace:
    def __init__(self, path: PathLike | None = None, progress: bool | Progress = False) -> None:
        """`path` is by default `$HARNESS_WORKSPACE`, or `./workspace`. It is made when first written to.

        With `progress`, notes, warnings and progress are printed to standard error.
        """
        self.path = Path(path or os.environ.get(WORKSPACE_VARIABLE) or "workspace").expanduser().resolve()
        if not isinstance(progress, Progress):
            progress = PrintedProgress() if progress else Progress()
        self._storage = Storage(self.path, progress)

    def __repr__(self) -> str:
        return f"Workspace({str(self.path)!r})"

    @contextmanager
    def _opened(self) -> Iterator[Storage]:
        """Within this, runs of earlier versions are upgraded, and the system's errors become ours."""
        with naming_path(self.path):
            if outdated := [run for run in self._storage.runs() if run.record.needs_upgrade]:
                from harness.evaluation.upgrade import upgrade_runs

                upgrade_runs(outdated, self._storage)
            yield self._storage

    def _find(self, run: RunReference, task: PathLike | None = None) -> StoredRun:
        return find_run(self._storage, reference_of(run), task_name(task) if task else None)

    def _wrap(self, runs: Sequence[StoredRun]) -> list[Run]:
        replaced = self._storage.replacements() if any(run.record.role for run in runs) else {}
        return [Run(run, self._storage, replaced.get(run.id)) for run in runs]

    def _indexed(self, runs: Sequence[StoredRun]) -> list[Run]:
        """Bring the database up to date with runs that have just changed."""
        from leaderboard import database

        database.refresh(self._storage)
        return self._wrap(runs)


def reference_of(run: RunReference) -> str:
    return run.id if isinstance(run, Run) else run


def task_name(task: PathLike) -> str:
    """The name in a task file, or else `task` itself."""
    path = Path(task)
    return str(read_toml(path).get("name")) if path.suffix == ".toml" or path.is_file() else str(task)


def each_task(tasks: PathLike | Sequence[PathLike] | None) -> list[PathLike]:
    """One task, several or none, as a list. A folder stands for its task files."""
    return [task for given in several(tasks) for task in _files_of(given) or [given]]


def are_several(tasks: PathLike | Sequence[PathLike] | None) -> bool:
    """Whether tasks are given as a list or a folder, however many that is."""
    return tasks is not None and (not isinstance(tasks, str | Path) or bool(_files_of(tasks)))


def _files_of(given: object) -> list[Path]:
    if not (isinstance(given, str | Path) and Path(given).is_dir()):
        return []
    from harness.core.task import task_files

    return task_files(Path(given))


def several(value: object) -> list[Any]:
    """One value, several or none, as a list."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
