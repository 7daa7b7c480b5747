"""Rows of text from CSV, TSV, JSONL, Parquet and xlsx files. Every value stays a string."""

import csv
import datetime
import json
import re
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from harness.core import limits
from harness.core.errors import FileError
from harness.core.lines import open_lines, require_file

Row = tuple[int, list[str]]
"""A row's line or number in its file, and its cells."""

_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


def cell_text(value: object) -> str:
    """A typed cell as a spreadsheet shows it: 5, not 5.0."""
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return str(value)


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
        yield number, [m[1].replace('""', '"') if (m := _QUOTED.fullmatch(cell)) else cell for cell in cells]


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


def jsonl_rows(path: Path) -> Iterator[Row]:
    """A header of the keys of all objects, then the objects."""
    keys = dict.fromkeys(key for _, value in json_objects(open_lines(path), path) for key in value)
    yield 0, list(keys)
    for number, value in json_objects(open_lines(path), path, parse_int=str, parse_float=str):
        yield number, [cell_text(value.get(key)) for key in keys]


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


@contextmanager
def _workbook(path: Path) -> Iterator[Any]:
    import openpyxl

    require_file(path)
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            limits.check_archive(path, ZipFile(file))
            yield openpyxl.load_workbook(file, read_only=True, data_only=True)
    except (BadZipFile, KeyError, ValueError, SyntaxError, zlib.error) as error:
        raise FileError(path, f"it is not a readable xlsx workbook ({error}).") from None


def sheet_names(path: Path) -> list[str]:
    with _workbook(path) as book:
        return [sheet.title for sheet in book.worksheets]


def xlsx_rows(path: Path, name: str) -> Iterator[Row]:
    from openpyxl.utils.escape import unescape

    with _workbook(path) as book:
        sheet = book[name]
        sheet.reset_dimensions()  # The size that a sheet states for itself is often wrong.
        for number, values in enumerate(sheet.iter_rows(values_only=True), start=1):
            yield number, [unescape(cell_text(value)) for value in values] or [""]
