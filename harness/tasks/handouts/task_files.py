"""Adding corpora to a task file, with the user's comments and edits left as they are."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from harness.core.errors import FileError
from harness.core.files import write_text
from harness.core.readers.lines import read_lines
from harness.core.task import load_task
from harness.tasks.draft import opening, trial_file
from harness.tasks.handouts.corpora import Found, UnclearError
from harness.tasks.handouts.files import in_any_edition
from harness.tasks.load import load_test

_OF_TABLES = ("file", "sheet", "header")


class TaskFile:
    def __init__(self, path: Path, text: str, is_new: bool) -> None:
        self.path, self._document, self._saved = path, tomlkit.parse(text), None if is_new else text
        self.name, self.source, self.target = (
            str(self._document[key]) for key in ("name", "source", "target")
        )

    @classmethod
    def open(cls, path: Path) -> "TaskFile":
        return cls(path, "\n".join([*read_lines(path), ""]), is_new=False)

    @classmethod
    def draft(cls, folder: Path, source: str, target: str) -> "TaskFile":
        path = folder / f"{source}-{target}.toml"
        if path.exists():
            raise FileError(path, f"it exists already, but is no task from {source} to {target}. Rename it.")
        return cls(path, opening(path.stem, source, target) + "\n", is_new=True)

    @property
    def tests(self) -> Mapping[str, Any]:
        return dict(self._document.get("test", {}))

    def add_corpus(self, found: Found, codes: Mapping[str, str]) -> None:
        """To `train` or `dev`. `codes` gives the task's code for each of the corpus's languages."""
        values = self._values(found, codes)
        for table in self._document.get(found.part, ()):
            if self._files(table) == self._files(values) and table.get("sheet") == values.get("sheet"):
                table.update({key: value for key, value in values.items() if key in self._path_keys(table)})
                return
        if found.part not in self._document:
            self._document[found.part] = tomlkit.aot()
        corpora: Any = self._document[found.part]
        corpora.append(values)

    def test_naming(self, found: Found, codes: Mapping[str, str]) -> str | None:
        """The test set that has any of these files already, whatever the user has named it."""
        files = self._files(self._values(found, codes))
        return next((name for name, table in self.tests.items() if self._files(table) & files), None)

    def rows(self, test: str) -> int:
        return len(self._loaded(test, references=False))

    def set_test(self, name: str, found: Found, codes: Mapping[str, str]) -> None:
        """Nothing changes unless the test set can then be read."""
        values, before = self._values(found, codes), self._document.as_string()
        if "test" not in self._document:
            self._document["test"] = tomlkit.table(is_super_table=True)
        tests: Any = self._document["test"]
        if name not in tests:
            tests[name] = values
        else:
            table = tests[name]
            others = {self.source, self.target}.intersection(table) - values.keys()
            if others and table.get("file") != values.get("file"):
                raise UnclearError(
                    f"the sources and references of {self.name} must be one table, or text files"
                )
            for key in _OF_TABLES if table.get("file") != values.get("file") else ():
                if key in table and key not in values:
                    del table[key]
            table.update({key: value for key, value in values.items() if table.get(key) != value})
        try:
            self._loaded(name, references=True)
        except FileError:
            self._document = tomlkit.parse(before)
            raise

    def save(self) -> bool:
        """Whether anything had changed."""
        if (text := self._document.as_string()) == self._saved:
            return False
        write_text(self.path, text)
        return True

    def _loaded(self, test: str, references: bool) -> list[str]:
        with trial_file(self.path, self._document.as_string()) as trial:
            return list(load_test(load_task(trial), test, references).sources)

    def _values(self, found: Found, codes: Mapping[str, str]) -> dict[str, Any]:
        sides = sorted(found.sides, key=lambda side: codes[side.language] != self.source)
        paths = [
            Path(os.path.relpath(side.file.path, self.path.resolve().parent)).as_posix() for side in sides
        ]
        if sides[0].column is None:
            return {codes[side.language]: path for side, path in zip(sides, paths, strict=True)}
        return {"file": paths[0], **found.settings, **{codes[side.language]: side.column for side in sides}}

    def _path_keys(self, table: Mapping[str, Any]) -> list[str]:
        return ["file"] if "file" in table else [key for key in (self.source, self.target) if key in table]

    def _files(self, table: Mapping[str, Any]) -> set[str]:
        values = [table[key] for key in self._path_keys(table)]
        paths = [str(path) for value in values for path in (value if isinstance(value, list) else [value])]
        home = self.path.resolve().parent
        return {in_any_edition(Path(os.path.relpath(home / path, home)).as_posix()) for path in paths}
