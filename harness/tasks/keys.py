"""The keys that a test set is sliced by: its own, those that the task file names, and length bands."""

from bisect import bisect_left
from dataclasses import replace
from pathlib import Path

from harness.core.errors import FileError
from harness.core.readers import tables
from harness.core.readers.lines import filled_length, read_lines, suffix_of
from harness.core.task import CorpusSpec
from harness.core.testset import LENGTH_BANDS, LENGTH_LIMITS, TestSet
from harness.core.text.scripts import words
from harness.workspace.testsets import Keys


def with_keys(test: TestSet, spec: CorpusSpec) -> TestSet:
    if not (file := spec.keys_file or spec.file) or not spec.keys:
        return test
    columns, size = _columns(file, spec), len(test.sources)
    if (rows := max(map(filled_length, columns))) > size or (spec.keys_file and rows < size):
        raise FileError(file, f"it has {rows:,} rows of keys, but the test set has {size:,} segments.")
    padded = ((column + [""] * size)[:size] for column in columns)
    return replace(test, keys=test.keys | dict(zip(map(str.lower, spec.keys), padded, strict=True)))


def scored_keys(test: TestSet) -> Keys:
    """Values that differ only in case are one, written as the first is. A key with no value is left out."""
    keys = {"length": [LENGTH_BANDS[bisect_left(LENGTH_LIMITS, len(words(line)))] for line in test.sources]}
    for key, values in test.keys.items():
        forms: dict[str, str] = {}
        keys[key] = [forms.setdefault(value.strip().casefold(), value.strip()) for value in values]
    return {key: test.scored(values) for key, values in keys.items() if any(values)}


def _columns(file: Path, spec: CorpusSpec) -> list[list[str]]:
    names = list(spec.keys.values())
    if names == [1] and suffix_of(file) not in tables.SUFFIXES:
        return [read_lines(file)]
    if spec.keys_file:
        return tables.read_table(file, names, header=tables.Header(languages=list(spec.keys))).columns
    beside = [name for columns in spec.parts.values() for name in columns]  # So that the same rows are read.
    header = tables.Header(spec.header, list(spec.parts))
    return tables.read_table(file, [*names, *beside], spec.sheet, header).columns[: len(names)]
