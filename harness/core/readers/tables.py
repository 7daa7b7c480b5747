"""Named or numbered columns out of a table, however it was saved."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

from harness.core import limits
from harness.core.errors import FileError, listing, suggest
from harness.core.readers import headers, rows
from harness.core.readers.lines import one_line, require_file, suffix_of
from harness.core.text.languages import same_language
from harness.core.text.spelling import canonical

_KEYED = (".jsonl", ".json", ".parquet", ".tmx")
"""Formats that always name their columns."""
SUFFIXES = (".csv", ".tsv", ".xlsx", *_KEYED)
_HEAD_ROWS = 50
"""The header must be among this many rows that are not empty."""
_TITLE_ROWS = 3
_Open = Callable[[], Iterator[rows.Row]]


@dataclass(frozen=True)
class Table:
    columns: list[list[str]]
    """Every row from the first with text to the last, in place, even if it is empty."""
    line_breaks: int
    """Cells in which line breaks became spaces."""


@dataclass(frozen=True)
class _Reading:
    """One way to read a file (a sheet, or a separator) under which the columns are found."""

    label: str
    open: _Open
    indices: list[int]
    header: int | None
    width: int
    agreement: float
    head: list[rows.Row]


@dataclass(frozen=True)
class Header:
    """What is known about the header of a table whose columns are given by number."""

    present: bool | None = None
    languages: Sequence[str] = ()
    ask: bool = False
    """Whether a first row that may be a header is an error. Otherwise it is read as data."""


def read_table(
    path: Path, wanted: Sequence[str | int], sheet: str | None = None, header: Header | None = None
) -> Table:
    """Names match in any case and spacing. Numbers count from 1."""
    reading = _choose(path, wanted, sheet)
    if reading.header is None:
        reading = replace(reading, header=_header_row(path, reading, header or Header()))
    delimited = suffix_of(path) in (".csv", ".tsv")
    columns: list[list[str]] = [[] for _ in wanted]
    breaks = empty = 0
    for number, cells in reading.open():
        # A bare line between the rows of a delimited table is no row: a row has separators.
        bare = delimited and len(cells) <= 1 < reading.width and not "".join(cells).strip()
        if bare or (reading.header is not None and number <= reading.header):
            continue
        if not any(cell.strip() for cell in cells):
            empty += 1
            continue
        if delimited:
            _check_width(path, number, cells, reading.width)
        started = bool(columns[0]) or reading.header is not None
        for column, index in zip(columns, reading.indices, strict=True):
            cell = cells[index].strip() if index < len(cells) else ""
            if len(cell) > limits.LINE_BYTES:
                raise FileError(path, "a cell is longer than the limit of 1 MB.", number, "too-large")
            column += [""] * (empty * started) + [one_line(cell)]
            breaks += column[-1] != cell
        empty = 0
    return Table(columns, breaks)


def has_column(path: Path, column: str | int) -> bool:
    try:
        _choose(path, [column], None)
    except FileError as error:
        if error.code not in ("column", "sheet"):
            raise
        return error.code == "sheet"
    return True


def first_row(path: Path) -> list[str]:
    """The cells that most likely name the columns."""
    return _widest(_head(opener, []) for opener in _ways(path, None).values())


def first_rows(path: Path) -> dict[str, list[list[str]]]:
    """The first rows with text of each sheet that has any. Another kind of table has one sheet."""
    faults: list[FileError] = []
    heads = {
        label: [[cell.strip() for cell in cells] for _, cells in head]
        for label, opener in _ways(path, None).items()
        if (head := _head(opener, faults))
    }
    if faults and not heads:
        raise faults[0]
    if suffix_of(path) == ".xlsx" or not heads:
        return heads

    def regularity(head: list[list[str]]) -> float:
        width, count = Counter(map(len, head)).most_common(1)[0]
        return count / len(head) if width > 1 else 0.8

    return {"": max(heads.values(), key=regularity)}


def _header_row(path: Path, reading: _Reading, header: Header) -> int | None:
    """A header is the first row that fills the wanted columns. Rows above it are a title."""
    head = [
        (number, ["".join(cells[i : i + 1]).strip() for i in reading.indices])
        for number, cells in reading.head
    ]
    filled = [(number, cells) for number, cells in head if all(cells)]
    if header.present is False or not filled:
        return None
    (number, cells), columns = filled[0], list(zip(*(row for _, row in filled[1:]), strict=True))
    below_text = any(headers.is_sentence(cell) for above, row in head if above < number for cell in row)
    if not below_text and headers.is_header(cells, header.languages):
        return number
    doubtful = [row for row in head[:_TITLE_ROWS] if headers.has_heading(row[1], header.languages)]
    if header.present:
        return doubtful[0][0] if doubtful else number
    if columns and headers.may_be_header(cells, columns):
        doubtful.append(filled[0])
    if header.ask and doubtful:
        number, cells = doubtful[0]
        message = (
            f"is this row ({', '.join(map(repr, cells))}) a header? Name the columns, or add header = true "
            "or header = false beside `file` in the task file (for task new: --header or --no-header)."
        )
        raise FileError(path, message, number, "header")
    return None


def _check_width(path: Path, number: int, cells: list[str], width: int) -> None:
    if any(cell.strip() for cell in cells[width:]):
        message = (
            f"this row has {len(cells)} cells where the table has {width}. Is a separator left unquoted?"
        )
        raise FileError(path, message, number)
    if suffix_of(path) == ".tsv" and len(cells) < width and cells[-1].count('"') % 2:
        message = (
            "a quoted cell seems to run over two lines, but a TSV row is one line. Save it as CSV or xlsx."
        )
        raise FileError(path, message, number)


def _ways(path: Path, sheet: str | None, wanted: Sequence[str | int] = ()) -> dict[str, _Open]:
    require_file(path)
    suffix = suffix_of(path)
    if suffix == ".xlsx":
        from harness.core.readers import workbook

        names = workbook.sheet_names(path)
        if sheet is not None and sheet not in names:
            raise FileError(path, f"it has no sheet '{sheet}'. {suggest(sheet, names)}")
        return {name: partial(workbook.xlsx_rows, path, name) for name in names if sheet in (None, name)}
    if suffix in (".csv", ".tsv"):
        ways: dict[str, _Open] = {sep: partial(rows.csv_rows, path, sep) for sep in ",;|"}
        if suffix == ".tsv":
            return {"\t": partial(rows.tsv_rows, path), **ways}
        return {**ways, "\t": partial(rows.csv_rows, path, "\t")}
    if suffix == ".tmx":
        from harness.core.readers.tmx import tmx_rows

        return {"": partial(tmx_rows, path, [name for name in wanted if isinstance(name, str)])}
    if suffix in _KEYED:
        return {"": partial(rows.parquet_rows if suffix == ".parquet" else rows.json_rows, path)}
    raise FileError(path, f"a table's name must end with one of {', '.join(SUFFIXES)}.")


def _head(opener: _Open, faults: list[FileError]) -> list[rows.Row]:
    head: list[rows.Row] = []
    try:
        head.extend(islice((row for row in opener() if "".join(row[1]).strip()), _HEAD_ROWS))
    except FileError as fault:  # Quoting that is wrong for one separator may be right for another.
        faults.append(fault)
    return head


def _widest(heads: Iterable[list[rows.Row]]) -> list[str]:
    filled = ([cell for cell in cells if cell.strip()] for head in heads for _, cells in head[:3])
    return max(filled, key=len, default=[])


def _choose(path: Path, wanted: Sequence[str | int], sheet: str | None) -> _Reading:
    found, heads, faults = [], [], list[FileError]()
    for label, opener in _ways(path, sheet, wanted).items():
        heads.append(head := _head(opener, faults))
        if head and (reading := _locate(path, label, opener, head, wanted)):
            found.append(reading)
    if not found:
        if faults and (not any(heads) or faults[0].code != "structure"):
            raise faults[0]
        present = listing(repr(cell[:40]) for cell in _widest(heads)) or "empty"
        columns = "columns" if len(wanted) > 1 else "column"
        message = f"found no {columns} {' and '.join(map(repr, wanted))}. It starts: {present}."
        raise FileError(path, message, code="column")
    if suffix_of(path) == ".xlsx":
        if len(found) > 1:
            sheets = ", ".join(repr(reading.label) for reading in found)
            message = f'the sheets {sheets} all have these columns. Choose one with sheet = "NAME".'
            raise FileError(path, message, code="sheet")
        return found[0]
    best = max(found, key=lambda reading: (reading.width > 1, reading.agreement))
    if best.header is None and best is not found[0] and found[0].width == 1 and best.agreement < 1:
        return found[0]  # One column of sentences, some of which hold another separator.
    return best


def _locate(
    path: Path, label: str, opener: _Open, head: list[rows.Row], wanted: Sequence[str | int]
) -> _Reading | None:
    names = [name for name in wanted if isinstance(name, str)]
    if not names and suffix_of(path) not in _KEYED:
        width, count = Counter(len(cells) for _, cells in head).most_common(1)[0]
        indices = [int(number) - 1 for number in wanted]
        if not all(any("".join(cells[i : i + 1]).strip() for _, cells in head) for i in indices):
            return None
        return _Reading(label, opener, indices, None, width, count / len(head), head)
    for number, cells in head[:1] if suffix_of(path) in _KEYED else head:
        places = {name: _places(name, cells, suffix_of(path)) for name in names}
        if not all(places.values()):
            continue
        if twice := [name for name in names if len(places[name]) > 1]:
            first, second, *_ = (_key(cells[index]) for index in places[twice[0]])
            if first == second:
                raise FileError(path, f"two columns are named '{first}'. Rename one.", number)
            raise FileError(path, f"'{twice[0]}' could be the column '{first}' or '{second}'. Name one.")
        indices = [places[name][0] if isinstance(name, str) else name - 1 for name in wanted]
        return _Reading(label, opener, indices, number, len(cells), 1.0, head)
    return None


def _places(name: str, cells: Sequence[str], suffix: str) -> list[int]:
    """The columns with this name. Failing that, `en` means `translation.en` or `translation.eng_Latn`."""
    exact = [index for index, cell in enumerate(cells) if _key(cell) == _key(name)]
    if exact or suffix not in _KEYED:
        return exact
    nested = [index for index, cell in enumerate(cells) if _key(cell).endswith(f".{_key(name)}")]
    codes = [cell.removeprefix("translation.") if cell.startswith("translation.") else "" for cell in cells]
    return nested or [index for index, code in enumerate(codes) if code and same_language(code, name)]


def _key(name: str) -> str:
    return canonical(name.replace("_", " ")).casefold()
