"""`harness task check`: what is in a task's data, and what looks wrong with it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from harness.core.languages import main_script, usual_script
from harness.core.record import DEV
from harness.core.spelling import spelling_counts
from harness.core.task import LABEL, Task
from harness.runner.material import load_material, overlap, spec_columns
from harness.runner.results import Scoring
from submissions.alignment import find_misalignment

_SAMPLE = 5_000
_WINDOW = 20_000
_ODD_RATIO = 3


@dataclass(frozen=True)
class Column:
    corpus: str
    key: str
    rows: int
    duplicates: int
    """Rows of the corpus that repeat an earlier row, in all columns."""
    median_words: float
    most_words: int
    script: str | None


@dataclass(frozen=True)
class Finding:
    code: str
    where: str
    message: str


@dataclass(frozen=True)
class Audit:
    columns: list[Column]
    overlap: dict[str, int]
    findings: list[Finding]


def audit(task: Task) -> Audit:
    Scoring.of(task)
    columns: list[Column] = []
    findings: list[Finding] = []
    for place, spec in task.corpora():
        counts: Counter[str] = Counter()
        sides = {key: streams[0] for key, streams in spec_columns(task, spec, counts).items()}
        rows = [row for row in zip(*sides.values(), strict=True) if all(row)]
        counts["half_empty_rows"] = sum(any(row) for row in zip(*sides.values(), strict=True)) - len(rows)
        is_test = place.startswith("[test")
        size, repeats = len(next(iter(sides.values())) if is_test else rows), len(rows) - len(set(rows))
        own = [_column(place, key, lines, size, repeats) for key, lines in sides.items()]
        columns += own
        findings += _corpus_findings(place, sides, own, counts, is_test)
    material = load_material(task)
    shared = overlap(task, material.data, material.tests)
    for name in (name for name, count in shared.items() if count):
        place = f"[[{DEV}]]" if name == DEV else f"[test.{name}]"
        findings.append(
            Finding("overlap", place, f"{shared[name]:,} of its sources are also in the training data.")
        )
    return Audit(columns, shared, findings)


def _column(place: str, key: str, lines: Sequence[str], rows: int, repeats: int) -> Column:
    words = np.fromiter((len(line.split()) for line in lines if line), int)
    script = None if key == LABEL else main_script(_sample(lines))
    return Column(place, key, rows, repeats, float(np.median(words)), int(words.max()), script)


def _corpus_findings(
    place: str,
    sides: Mapping[str, Sequence[str]],
    columns: Sequence[Column],
    counts: Counter[str],
    is_test: bool,
) -> Iterator[Finding]:
    if half := counts["half_empty_rows"]:
        yield Finding(
            "half-empty", place, f"{half:,} rows lack a side, and are {'kept' if is_test else 'dropped'}."
        )
    if breaks := counts["line_breaks_in_cells"]:
        yield Finding("line-breaks", place, f"{breaks:,} cells hold line breaks, which are read as spaces.")
    for column in columns:
        if column.script and usual_script(column.key) not in (None, column.script):
            swapped = any(usual_script(other.key) == column.script for other in columns)
            message = f"'{column.key}' is in {column.script} script, not {usual_script(column.key)}."
            yield Finding("script", place, message + " Are the columns swapped?" * swapped)
        spellings = spelling_counts("\n".join(_sample(sides[column.key])))
        if mixed := [f"{whole} ({a:,} and {b:,})" for (whole, _), (a, b) in spellings.items() if a and b]:
            message = f"'{column.key}' mixes one-code-point and longer spellings: {', '.join(mixed[:4])}."
            yield Finding("spelling", place, message)
    if len(sides) == 2 and LABEL not in sides:
        yield from _alignment_findings(place, *sides.values())


def _alignment_findings(place: str, left: Sequence[str], right: Sequence[str]) -> Iterator[Finding]:
    for start in range(0, len(left), _WINDOW):
        if found := find_misalignment(left[start : start + _WINDOW], right[start : start + _WINDOW]):
            yield Finding("misaligned", f"{place}, row {start + found.index + 1}", found.message)
            break
    ratios = np.log(
        [(len(a) + 10) / (len(b) + 10) if a and b else np.nan for a, b in zip(left, right, strict=True)]
    )
    if len(odd := np.flatnonzero(np.abs(ratios - np.nanmedian(ratios)) > np.log(_ODD_RATIO))):
        message = (
            f"in {len(odd):,} pairs, from this one, a side is over {_ODD_RATIO} times too long for the other."
        )
        yield Finding("length-ratio", f"{place}, row {odd[0] + 1}", message)


def _sample(lines: Sequence[str]) -> Sequence[str]:
    return lines[:: -(-len(lines) // _SAMPLE)]
