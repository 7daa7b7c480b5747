"""The tasks that a workspace has seen, so that a name will do for one."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.core.errors import FileError
from harness.core.files import folder_name, write_json
from harness.core.readers.lines import read_toml
from harness.workspace.migrations import migrate_task


@dataclass(frozen=True)
class KnownTasks:
    folder: Path

    def names(self) -> list[str]:
        return [entry["task"]["name"] for path in self.folder.glob("*.json") if (entry := _read(path))]

    def remember(self, task: dict[str, Any], decides: bool) -> None:
        """The name now stands for this file.

        Boards go on following the file that was seen first, while it exists, unless this one `decides`.
        Otherwise a run with a colleague's edited copy would re-rank everybody's.
        """
        name = task["name"]
        ranking = None if decides else self._ranking_file(name)
        entry = {"file": task["file"], "ranking_file": str(ranking or task["file"]), "task": task}
        if entry != self._entry(name):
            write_json(self._path(name), entry)

    def file(self, name: str) -> Path | None:
        return self.locate(self._entry(name).get("file"), name)

    def copy(self, name: str) -> dict[str, Any] | None:
        """The task as it was last seen."""
        entry = self._entry(name)
        return migrate_task(entry["task"]) if entry else None

    def board_settings(self, name: str) -> dict[str, Any] | None:
        """The keys of the task file that boards follow, as it is now. None for an unknown task."""
        file = self._ranking_file(name)
        return read_toml(file) if file else self.copy(name)

    def locate(self, file: str | Path | None, name: str) -> Path | None:
        """The task's file: where it was or, if the project has moved, beside the workspace."""
        if not file:
            return None
        parts, project = Path(file).parts, self.folder.parent.parent
        for path in (Path(file), *(project.joinpath(*parts[start:]) for start in range(1, len(parts)))):
            if path.is_file() and read_toml(path).get("name") == name:
                return path
        return None

    def _ranking_file(self, name: str) -> Path | None:
        with suppress(FileError):  # A file that is being edited must not take the boards down.
            return self.locate(self._entry(name).get("ranking_file"), name) or self.file(name)
        return None

    def _path(self, name: str) -> Path:
        return self.folder / f"{folder_name(name)}.json"

    def _entry(self, name: str) -> dict[str, Any]:
        return _read(self._path(name))


def _read(path: Path) -> dict[str, Any]:
    """A damaged entry counts as none. The next use of the task file writes it again."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        entry = dict(json.loads(path.read_bytes()))
        if {"name", "tokenize"} <= entry["task"].keys():
            return entry
    return {}
