"""Reading the corpora that a task file describes."""

from collections import Counter
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np

from harness.core.data import Corpus, Labelled, Pairs, Text
from harness.core.errors import FileError
from harness.core.readers import rows, tables
from harness.core.readers.aligned import read_aligned
from harness.core.readers.lines import one_line, suffix_of
from harness.core.spool import filled, picked
from harness.core.task import CorpusSpec
from harness.core.testset import LABEL

Columns = dict[str, list[Sequence[str]]]
"""For each key of a corpus, its files or columns: several where there are several references."""
IDS = "id_column"
"""The key of the rows' ids, which are read for test sets only."""


def where(spec: CorpusSpec) -> str:
    return str(spec.file or " and ".join(str(name) for names in spec.parts.values() for name in names))


def read_columns(
    spec: CorpusSpec, counts: Counter[str], target: str | None = None, scored: bool = False
) -> Columns:
    """A corpus with every row in place.

    Only the `target` language's cells may hold lists. In a corpus that is `scored`, a stray header would be
    a segment, so the user is asked about a doubtful one.
    """
    parts = {**spec.parts, IDS: [spec.id_column]} if spec.id_column and scored else spec.parts
    keys = [key for key, names in parts.items() for _ in names]
    names = [name for key_names in parts.values() for name in key_names]
    file = spec.file
    if not file and len(set(names)) == 1 and suffix_of(Path(str(names[0]))) == ".tmx":
        file, names = Path(str(names[0])), list(keys)
    if file:
        header = tables.Header(spec.header, list(spec.parts), ask=scored or LABEL in parts)
        table = tables.read_table(file, names, spec.sheet, header)
        counts["line_breaks_in_cells"] += table.line_breaks
        streams: Sequence[Sequence[str]] = table.columns
    else:
        streams = read_aligned([_plain(Path(str(name))) for name in names])
    columns: Columns = {key: [] for key in parts}
    for key, name, lines in zip(keys, names, streams, strict=True):
        if not any(lines):
            raise FileError(file or name, f"column {name!r} is empty." if file else "it is empty.")
        columns[key] += (
            _unpacked(file, name, lines, key == target and len(spec.parts) > 1) if file else [lines]
        )
    if LABEL in columns:
        columns[LABEL] = [[label.strip() for label in columns[LABEL][0]]]
    return columns


def _unpacked(file: Path, name: str | int, cells: Sequence[str], references: bool) -> list[Sequence[str]]:
    """A column, or one for each reference if its cells are lists of references."""
    if (values := rows.nested_values(cells)) is None:
        return [cells]
    if references and (columns := rows.as_columns(values)):
        return [list(map(one_line, column)) for column in columns]
    row, value = next((n, value) for n, value in enumerate(values, start=1) if not isinstance(value, str))
    kind = "a list" if isinstance(value, list) else "an object"
    message = (
        f"column {name!r} holds {kind} in row {row}: {value!s:.60}. "
        "A cell must hold one text or one label. Only references can be a list of texts."
    )
    raise FileError(file, message)


def _plain(path: Path) -> Path:
    if suffix_of(path) in (*tables.SUFFIXES, ".xml", ".sgm"):
        raise FileError(
            path, 'this is not plain text. Name it with file = "...", and then its columns, if any.'
        )
    return path


def complete_rows(spec: CorpusSpec, columns: Columns, counts: Counter[str]) -> list[Corpus]:
    """Corpora to learn from: rows that lack a side are dropped, and each reference makes its own pairs."""
    first, *others = sorted((key for key in columns if key != IDS), key=lambda key: key == LABEL)
    if not others:
        lines = columns[first][0]
        kept = np.flatnonzero(filled(lines)).tolist()
        counts["empty_rows"] += len(lines) - len(kept)
        return [Text(first, picked(lines, kept))]
    corpora: list[Corpus] = []
    for left, right in product(columns[first], columns[others[0]]):
        sides = np.add(filled(left), filled(right), dtype=np.uint8)
        empty, half_empty, _ = np.bincount(sides, minlength=3).tolist()
        counts.update(empty_rows=empty, half_empty_rows=half_empty)
        if empty or half_empty:
            kept = np.flatnonzero(sides == 2).tolist()
            left, right = picked(left, kept), picked(right, kept)
        if left:
            corpora.append(
                Labelled(first, left, right) if LABEL in others else Pairs(first, others[0], left, right)
            )
    if not corpora:
        raise FileError(where(spec), "no row has text on both sides.")
    return corpora
