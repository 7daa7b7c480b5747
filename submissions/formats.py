"""Choosing the format for a test set or a submission."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from harness.core.errors import FileError
from harness.core.lines import one_line
from harness.core.testset import TestSet
from submissions import documents, plain, sgml, wmt_jsonl, wmt_xml
from submissions.base import File, Problem, Reading


class Format(Protocol):
    SUFFIX: str

    def write(self, test: TestSet, outputs: Sequence[str], system: str) -> str: ...
    def read(self, file: File, test: TestSet) -> Reading: ...


FORMATS: dict[str, Format] = {
    "text": plain,
    "labels": plain,
    "xml": wmt_xml,
    "sgml": sgml,
    "jsonl": wmt_jsonl,
}
_BY_SUFFIX = {".xml": "xml", ".sgm": "sgml", ".sgml": "sgml", ".jsonl": "jsonl"}


def format_of(name: str | Path) -> str:
    return _BY_SUFFIX.get(Path(name).suffix.lower(), "text")


def read_test(path: Path, source: str, target: str, reference_files: Sequence[Path] = ()) -> TestSet:
    """A test set that names its own parts. Only SGML keeps its references in other files."""
    readers = {"xml": wmt_xml.read_test, "sgml": sgml.read_test, "jsonl": wmt_jsonl.read_test}
    if format_of(path) not in readers:
        raise FileError(path, f'say which columns to read, as in {source} = "NAME OR NUMBER".')
    test = readers[format_of(path)](File.open(path), source, target)
    for reference in reference_files:
        test = sgml.with_references(test, File.open(reference))
    return test


def read(file: File, test: TestSet) -> Reading:
    """Read a submission in the test set's own format, or as plain text in the test set's order."""
    kind = format_of(file.name)
    try:
        if kind not in ("text", test.format):
            raise FileError(file.name, f"it is {kind.upper()}, but the test set was given as {test.format}.")
        return FORMATS[kind].read(file, test)
    except FileError as error:
        return Reading(problems=[Problem.of(file.name, error)])


def inputs(test: TestSet) -> list[str]:
    """The lines that a system must translate or label."""
    if test.format != "jsonl":
        return [one_line(source) for source in test.sources]
    return [one_line(piece) for document in test.sources for piece in documents.pieces(document)]


def assemble(test: TestSet, predictions: Sequence[str]) -> list[str]:
    """One output for each source, from one prediction for each of `inputs(test)`."""
    if test.format != "jsonl":
        return list(predictions)
    remaining = iter(predictions)
    return [documents.transform(document, lambda _: next(remaining)) for document in test.sources]
