"""Reading ratings: mt-metrics-eval's `.seg.score`, Appraise's CSV, or a plain table."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harness.core.errors import FileError, listing
from harness.core.readers import tables
from harness.core.readers.lines import open_lines, suffix_of
from harness.core.testset import TestSet
from harness.core.text.languages import same_language

_MISSING = ("", "none", "nan", "na", "n/a", "null")
_HEADINGS = {
    "system": ("system", "system name", "sys", "run", "team"),
    "segment": ("segment", "segment id", "seg id", "seg", "line", "id"),
    "rater": ("rater", "annotator", "user", "judge"),
    "score": ("score", "rating"),
}
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+")
_APPRAISE_KINDS, _APPRAISE_WIDTH = ("TGT", "BAD", "REF", "CHK"), 11


@dataclass(frozen=True)
class Rating:
    system: str | None
    """None where the file names no system."""
    segment: int
    """The position of its source."""
    score: float
    rater: str | None = None


def read_ratings(path: Path, test: TestSet, column: str | None) -> list[Rating]:
    """A segment that nobody rated has no rating. `column` is a plain table's column of scores."""
    if suffix_of(path) not in tables.SUFFIXES:
        return list(_seg_score(path, test))
    head = next(iter(tables.first_rows(path).values()), [])
    if any(len(row) >= _APPRAISE_WIDTH and row[3].upper() in _APPRAISE_KINDS for row in head):
        return list(_appraise(path, test, max(n + 1 for row in head for n, cell in enumerate(row) if cell)))
    return list(_table(path, test, column))


def _seg_score(path: Path, test: TestSet) -> Iterator[Rating]:
    """`SYSTEM SCORE` on each line, with a line for each segment in order."""
    rows, counts = [], Counter[str]()
    for number, line in enumerate(open_lines(path), start=1):
        if not line.strip():
            continue
        if len(cells := line.strip().rsplit(None, 1)) != 2:
            raise FileError(
                path, "each line must be SYSTEM SCORE. A table's name must end with .csv or .tsv.", number
            )
        rows.append((cells[0], counts[cells[0]], cells[1]))
        counts[cells[0]] += 1
    every = list(range(len(test.sources)))
    positions = {len(lines): lines for lines in (test.scored(every), every)}
    for system, count in counts.items():
        if count not in positions:
            message = f"it has {count:,} scores for {system}, but the test set has {len(every):,} segments."
            raise FileError(path, f"{message} Give the scores by segment, with None for an unrated one.")
    for (system, place, _), score in zip(rows, _numbers(path, [row[2] for row in rows]), strict=True):
        if score is not None:
            yield Rating(system, positions[counts[system]][place], score)


def _appraise(path: Path, test: TestSet, width: int) -> Iterator[Rating]:
    """As WMT24 reads it: each rater's latest real rating of a segment, without tutorials and repeats."""
    columns = tables.read_table(path, [1, 2, 3, 4, 5, 6, 7, 8, 9, width], header=tables.Header(False)).columns
    rows = [(n, row) for n, row in enumerate(zip(*columns, strict=True), start=1) if row[3].upper() == "TGT"]
    ours = [
        (n, row)
        for n, row in rows
        if same_language(row[4], test.source) and same_language(row[5], str(test.target))
    ]
    if not ours:
        found = listing(dict.fromkeys(f"{row[4]}-{row[5]}" for _, row in rows)) or "no language"
        raise FileError(path, f"it rates {found}, but the test set is {test.source}-{test.target}.")
    latest: dict[tuple[str, str, int], float] = {}
    for number, row in sorted(ours, key=lambda item: _number(path, item[1][-1]) or 0):
        rater, system, segment, *_, score, document, is_whole_document, _ = row
        is_practice = (
            "tutorial" in system or document == "canary" or "#incomplete" in document or "#dup" in document
        )
        if not is_practice and is_whole_document.lower() != "true":
            value = _number(path, score)
            if value is not None:
                latest[
                    rater,
                    system,
                    _appraise_position(path, test, segment.removesuffix(".0"), document, number),
                ] = value
    return (Rating(system, segment, score, rater) for (rater, system, segment), score in latest.items())


def _appraise_position(path: Path, test: TestSet, segment: str, document: str, number: int) -> int:
    """Segments count from 0 through the whole test set. The documents confirm that, where they are known."""
    documents = test.keys.get("document")
    if not (segment.isdecimal() and int(segment) < len(test.sources)):
        raise FileError(
            path, f"there is no segment {segment}: the test set has {len(test.sources):,}.", number
        )
    if documents and documents[int(segment)] != document:
        message = f"segment {segment} is in the document '{documents[int(segment)]}', not in '{document}'."
        raise FileError(path, f"{message} Is this the test set that was rated?", number)
    return int(segment)


def _table(path: Path, test: TestSet, column: str | None) -> Iterator[Rating]:
    """Without a column of segments, each system's rows are the segments in order."""
    found = {
        role: name
        for role, names in (_HEADINGS | ({"score": (column,)} if column else {})).items()
        if (name := next((name for name in names if tables.has_column(path, name)), None))
    }
    if "score" not in found:
        present = listing(map(repr, tables.first_row(path)))
        raise FileError(path, f"it has no column '{column or 'score'}'. Name one with --column: {present}.")
    columns = dict(zip(found, tables.read_table(path, list(found.values())).columns, strict=True))
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    rows = rows if list(found) == ["score"] else [row for row in rows if any(row.values())]
    segments = (
        _by_name(path, test, [row["segment"].removesuffix(".0") for row in rows])
        if "segment" in found
        else _in_order(path, test, rows)
    )
    scores = _numbers(path, [row["score"] for row in rows])
    for row, segment, score in zip(rows, segments, scores, strict=True):
        if score is not None:
            yield Rating(row.get("system"), segment, score, row.get("rater", "").casefold() or None)


def _by_name(path: Path, test: TestSet, names: Sequence[str]) -> list[int]:
    """Segments go by the ids of a table's test set, or else by their number from 1."""
    ids = {key: position for position, (document, key) in enumerate(test.ids) if not document}
    if not ids.keys() >= set(names):
        ids = {str(position + 1): position for position in range(len(test.sources))}
    if unknown := [name for name in names if name not in ids]:
        raise FileError(
            path, f"there is no segment '{unknown[0]}'. They count from 1 to {len(test.sources):,}."
        )
    return [ids[name] for name in names]


def _in_order(path: Path, test: TestSet, rows: Sequence[dict[str, str]]) -> list[int]:
    counts, positions = Counter[tuple[str | None, str | None]](), []
    for row in rows:
        positions.append(counts[block := (row.get("system"), row.get("rater"))])
        counts[block] += 1
    if wrong := [count for count in counts.values() if count != len(test.sources)]:
        message = (
            f"it has {wrong[0]:,} rows for a system, but the test set has {len(test.sources):,} segments."
        )
        raise FileError(path, f"{message} Add a column 'segment', with their numbers from 1.")
    return positions


def _numbers(path: Path, cells: Sequence[str]) -> list[float | None]:
    """None for a gap. Commas are decimal ones if no cell has a point, and some cannot mark thousands."""
    commas = [cell for cell in cells if "," in cell]
    if commas and (any("." in cell for cell in cells) or all(map(_THOUSANDS.fullmatch, commas))):
        raise FileError(
            path, f"the comma in '{commas[0][:40]}' may be a decimal point. Write numbers as 1250.5."
        )
    return [_number(path, cell) for cell in cells]


def _number(path: Path, cell: str) -> float | None:
    if cell.strip().lower() in _MISSING:
        return None
    with suppress(ValueError):
        if math.isfinite(value := float(cell.replace(",", ".").replace("\u2212", "-"))):
            return value
    raise FileError(path, f"'{cell[:40]}' is not a score.")
