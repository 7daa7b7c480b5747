"""Reading the corpora that a task file describes."""

from collections import Counter
from pathlib import Path

from harness.core import tables
from harness.core.data import Corpus, Labelled, Pairs, Text
from harness.core.errors import FileError
from harness.core.lines import read_aligned
from harness.core.task import LABEL, CorpusSpec

Columns = dict[str, list[list[str]]]
"""For each key of a corpus, its files or columns: several where there are several references."""


def where(spec: CorpusSpec) -> str:
    return str(spec.file or " and ".join(str(name) for names in spec.parts.values() for name in names))


def read_columns(spec: CorpusSpec, counts: Counter[str]) -> Columns:
    """A corpus with every row in place."""
    names = [name for names in spec.parts.values() for name in names]
    if spec.file:
        table = tables.read_table(spec.file, names, spec.sheet)
        counts["line_breaks_in_cells"] += table.line_breaks
        streams = table.columns
    else:
        streams = read_aligned([_plain(Path(str(name))) for name in names])
    for name, lines in zip(names, streams, strict=True):
        if not any(lines):
            raise FileError(spec.file or name, f"column {name!r} is empty." if spec.file else "it is empty.")
    remaining = iter(streams)
    columns = {key: [next(remaining) for _ in names] for key, names in spec.parts.items()}
    if LABEL in columns:
        columns[LABEL] = [[label.strip() for label in columns[LABEL][0]]]
    return columns


def _plain(path: Path) -> Path:
    if tables.suffix_of(path) in (*tables.SUFFIXES, ".xml", ".sgm"):
        raise FileError(
            path, 'this is not plain text. Name it with file = "...", and then its columns, if any.'
        )
    return path


def complete_rows(spec: CorpusSpec, columns: Columns, counts: Counter[str]) -> list[Corpus]:
    """Corpora to learn from: rows that lack a side are dropped, and each reference makes its own pairs."""
    first, *others = sorted(columns, key=lambda key: key == LABEL)
    if not others:
        lines = [line for line in columns[first][0] if line]
        counts["empty_rows"] += len(columns[first][0]) - len(lines)
        return [Text(first, lines)]
    corpora: list[Corpus] = []
    for left, right in ((left, right) for left in columns[first] for right in columns[others[0]]):
        filled = Counter(bool(a) + bool(b) for a, b in zip(left, right, strict=True))
        counts.update(empty_rows=filled[0], half_empty_rows=filled[1])
        if not filled[2]:
            raise FileError(where(spec), "no row has text on both sides.")
        if filled[2] < len(left):
            kept = [index for index, pair in enumerate(zip(left, right, strict=True)) if all(pair)]
            left, right = [left[index] for index in kept], [right[index] for index in kept]
        corpora.append(
            Labelled(first, left, right) if LABEL in others else Pairs(first, others[0], left, right)
        )
    return corpora
