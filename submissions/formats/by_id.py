"""A table of ids and answers, for a test set that names an id column. It is read, and never written."""

import tempfile
from pathlib import Path

from harness.core.errors import FileError
from harness.core.readers import tables
from harness.core.readers.lines import suffix_of
from harness.core.testset import TestSet
from submissions.base import File, Reading, Segment, align

_ANSWERS = ("prediction", "predicted", "pred", "hypothesis", "output")
_PERHAPS_ANSWERS = ("label", "translation")
"""Beside one of the others, a column of such a name holds the references."""


def read(file: File, test: TestSet) -> Reading | None:
    """None if the file is no table of ids and answers, and so may be one answer a line."""
    suffix = Path(file.name).suffix
    if suffix_of(Path(file.name)) not in tables.SUFFIXES:
        if not (test.ids and b"\t" in file.data.partition(b"\n")[0]):
            return None
        suffix = ".tsv"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"submission{suffix}")
        path.write_bytes(file.data)
        try:
            columns = _columns(path, test)
        except FileError as error:
            if not test.ids and error.code != "ids":
                return None
            raise FileError(file.name, error.message, error.line, error.code) from None
    if columns is None:
        return None
    known, first_line = {key for _, key in test.ids}, file.data.partition(b"\n")[0]
    ids = [key if key in known else key.removesuffix(".0") for key in columns[0]]
    has_header = suffix.lower() in (".csv", ".tsv", ".xlsx") and not first_line.lstrip(b'"').startswith(
        "".join(ids[:1]).encode()
    )
    rows = enumerate(zip(ids, columns[1], strict=True), start=1 + has_header)
    return align(
        file, test, None, (Segment(("", key), text, row) for row, (key, text) in rows if key or text)
    )


def _columns(path: Path, test: TestSet) -> list[list[str]] | None:
    first = [cell.strip() for cell in tables.first_row(path)]
    id_name = next((name for name in (test.skeleton, "id") if name and tables.has_column(path, name)), None)
    if not test.ids:
        if id_name and len(first) > 1:
            advice = 'To match rows by id, name the test set\'s id column in the task file: id_column = "id"'
            raise FileError(path, f"it is a table, but one answer a line is expected. {advice}", code="ids")
        return None
    if id_name is None:
        starts_with_id = len(first) == 2 and ("", first[0]) in test.ids
        return (
            tables.read_table(path, [1, 2], header=tables.Header(False)).columns if starts_with_id else None
        )
    others = [cell for cell in first if cell.casefold() != id_name.casefold()]
    named = (
        [name for name in names if tables.has_column(path, name)]
        for names in (_ANSWERS, (*_PERHAPS_ANSWERS, str(test.target)))
    )
    candidates = others if len(others) == 1 else next(filter(None, named), [])
    if len(candidates) != 1:
        message = f"it needs one column of answers, named 'prediction'. It has {', '.join(first)}."
        raise FileError(path, message, code="column")
    answer = candidates[0]
    return tables.read_table(path, [id_name, answer]).columns
