"""Rows of text from CSV, TSV, JSON and Parquet files. Every value stays a string."""

import ast
import csv
import datetime
import json
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.core import limits
from harness.core.errors import FileError
from harness.core.readers.lines import open_lines, require_file, unquoted

Row = tuple[int, list[str]]
"""A row's line or number in its file, and its cells."""

_NESTED = "\0"
"""Starts a cell that holds a list or an object, as JSON. No text starts so."""
_STRING = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""


def cell_text(value: object) -> str:
    """A typed cell as a spreadsheet shows it: 5, not 5.0. A list or an object becomes JSON."""
    if isinstance(value, list | dict):
        return _NESTED + json.dumps(value, ensure_ascii=False, default=str)
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return str(value)


def nested_values(cells: Sequence[str]) -> list[object] | None:
    """A column's values if any is a list or an object, or most read as one (as in pandas' CSV)."""
    if any(cell.startswith(_NESTED) for cell in cells):
        return [_nested(cell[1:]) if cell.startswith(_NESTED) else cell for cell in cells]
    values = [_nested(cell) if cell.startswith(("[", "{", "('", '("')) else cell for cell in cells]
    nested = sum(not isinstance(value, str) for value in values)
    return values if nested and 2 * nested >= sum(map(bool, cells)) else None


def _nested(cell: str) -> object:
    if re.fullmatch(rf"\[{_STRING}(?:\s+{_STRING})+\]", cell):  # NumPy writes no commas.
        return _nested(f"[{','.join(re.findall(_STRING, cell))}]")
    for parse in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):
                value = parse(cell)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        if isinstance(value, tuple):
            return list(value)
        return value if isinstance(value, list | dict) else cell
    return cell


def as_columns(values: Sequence[object]) -> list[list[str]] | None:
    """Texts and lists of texts, as a column for each place in the lists. None for other values."""
    lists = [value if isinstance(value, list) else [value] for value in values]
    if not all(isinstance(item, str | None) for items in lists for item in items):
        return None
    width = max(1, *map(len, lists))
    return [[str(items[n] or "").strip() if n < len(items) else "" for items in lists] for n in range(width)]


def csv_rows(path: Path, separator: str) -> Iterator[Row]:
    csv.field_size_limit(limits.LINE_BYTES)
    reader = csv.reader(open_lines(path), delimiter=separator, strict=True, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        advice = (
            "A cell that holds a quotation mark or a line break must be quoted, with its own marks doubled."
        )
        raise FileError(path, f"this row is not valid CSV ({error}). {advice}", start) from None


def tsv_rows(path: Path) -> Iterator[Row]:
    """A row is one line, whatever quotation marks it holds. A well-formed quoted cell is unquoted."""
    for number, line in enumerate(open_lines(path), start=1):
        cells = line.rstrip("\r\n").split("\t") if line.rstrip("\r\n") else []
        yield number, list(map(unquoted, cells))


def json_objects(lines: Iterator[str], file: object, **options: Any) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            value = json.loads(line, **options)
            json.dumps(value, ensure_ascii=False).encode()
        except (ValueError, RecursionError) as error:
            raise FileError(file, f"it is not valid JSON text ({error}).", number) from None
        if not isinstance(value, dict):
            raise FileError(file, "each line must be one JSON object.", number)
        yield number, value


def json_rows(path: Path) -> Iterator[Row]:
    """A header of the keys of all objects, then the objects. Inner keys are named as in `translation.en`."""
    keys = dict.fromkeys(key for _, record in _json_records(path) for key in _flattened(record))
    yield 0, list(keys)
    for number, record in _json_records(path):
        cells = _flattened(record)
        yield number, [cell_text(cells.get(key)) for key in keys]


def _json_records(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """One object a line or, in a `.json` file, also a list of objects, alone or under one key."""
    as_written: dict[str, Any] = {"parse_int": str, "parse_float": str}
    if path.suffix.lower() == ".json":
        require_file(path, limits.ARCHIVE_BYTES)
        try:
            whole = json.loads(path.read_bytes(), **as_written)
            json.dumps(whole, ensure_ascii=False).encode()
        except (ValueError, RecursionError) as error:
            if not str(error).startswith("Extra data"):
                raise FileError(path, f"it is not valid JSON text ({error}).") from None
        else:
            return enumerate(_records_in(whole, path), start=1)
    return json_objects(open_lines(path), path, **as_written)


def _records_in(whole: object, path: Path) -> list[dict[str, Any]]:
    candidates = list(whole.values()) if isinstance(whole, dict) else [whole]
    lists = [v for v in candidates if isinstance(v, list) and v and all(isinstance(row, dict) for row in v)]
    if not lists and isinstance(whole, dict):
        return [whole]
    if len(lists) != 1:
        raise FileError(path, "it must hold one list of objects, or one object on each line.")
    return lists[0]


def _flattened(record: Mapping[str, object], prefix: str = "") -> dict[str, object]:
    cells: dict[str, object] = {}
    for key, value in record.items():
        cells[prefix + key] = value
        if isinstance(value, dict):
            cells |= _flattened(value, f"{prefix}{key}.")
    return cells


def parquet_rows(path: Path) -> Iterator[Row]:
    """Nested columns are named with dots, as in `translation.en`."""
    import pyarrow
    import pyarrow.parquet

    require_file(path)
    try:
        file = pyarrow.parquet.ParquetFile(path)
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        limits.check_size(path, sum(group.total_byte_size for group in groups), limits.CORPUS_BYTES)
        yield 0, file.schema_arrow.empty_table().flatten().column_names
        number = size = 0
        for batch in file.iter_batches(batch_size=256):
            columns = pyarrow.Table.from_batches([batch]).flatten().columns
            limits.check_size(path, size := size + batch.nbytes, limits.CORPUS_BYTES)
            for values in zip(*(column.to_pylist() for column in columns), strict=True):
                yield (number := number + 1), [cell_text(value) for value in values]
    except (pyarrow.ArrowException, OSError) as error:
        raise FileError(path, f"it is not a readable Parquet file ({error}).") from None
