"""Errors that are the user's to mend, and so are shown without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class HarnessError(Exception):
    """A failure whose message names the cause and the way out."""


class UsageError(HarnessError):
    """The arguments of a command or call are wrong."""


class HopelessError(HarnessError):
    """A run that would fail in the same way if it were resumed."""


class FileError(HarnessError):
    """A file cannot be used. `code` classifies the fault for `harness validate`."""

    def __init__(self, file: object, message: str, line: int | None = None, code: str = "structure") -> None:
        super().__init__(f"{file}, line {line}: {message}" if line else f"{file}: {message}")
        self.message, self.line, self.code = message, line, code


class NewerFormatError(FileError):
    def __init__(self, file: object, version: object) -> None:
        super().__init__(file, f"it has format {version}, from a newer harness. Upgrade harness to open it.")


@contextmanager
def naming_path(folder: object) -> Iterator[None]:
    """Turn the system's errors into ours. One that names no file, as a full disk's, is laid to `folder`."""
    try:
        yield
    except OSError as error:
        ours = FileError(error.filename or folder, f"{error.strerror or error}.")
        for note in getattr(error, "__notes__", ()):
            ours.add_note(note)
        raise ours from error


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence offering the nearest known name, or else all of them."""
    names = sorted(set(known))
    if nearest := get_close_matches(name.lower(), names, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {listing(names)}." if names else "There are none."


def counted(number: int, noun: str) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def listing(names: Iterable[str], most: int = 40) -> str:
    every = list(names)
    rest = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(every[:most]) + rest


def explain(error: "ValidationError", known_keys: Iterable[str]) -> str:
    """Pydantic's findings in a sentence each."""
    known = list(known_keys)
    sentences = []
    for problem in error.errors():
        key = ".".join(str(part + 1 if isinstance(part, int) else part) for part in problem["loc"])
        if problem["type"] == "extra_forbidden":
            sentences.append(f"unknown key '{key}'. {suggest(str(problem['loc'][-1]), known)}")
        elif problem["type"] == "missing":
            sentences.append(f"'{key}' is missing.")
        else:
            message = problem["msg"].removeprefix("Value error, ").removesuffix(".")
            sentences.append(f"{key}: {message}." if key else f"{message}.")
    return " ".join(sentences)
