"""`harness task check`: what is in a task's data, and what looks wrong with it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from harness.core.errors import counted, listing
from harness.core.task import Task
from harness.core.testset import DEV, LABEL
from harness.core.text import scripts
from harness.core.text.languages import usual_script
from harness.core.text.spelling import spelling_counts
from harness.tasks.corpus import IDS
from harness.tasks.load import TaskData, load_data, read_corpus
from harness.tasks.overlap import overlaps
from harness.tasks.rules import Rules
from harness.workspace.record import overlap_remarks
from harness.workspace.storage import Storage
from submissions.alignment import find_misalignment

_SAMPLE = 5_000
_SCRIPT_CHARACTERS = 50_000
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
class TaskReport:
    columns: list[Column]
    overlap: dict[str, int]
    """For each test set, its sources that are in the training data."""
    reference_overlap: dict[str, int]
    dev_overlap: dict[str, int]
    findings: list[Finding]


def check_task(task: Task, storage: Storage) -> TaskReport:
    rules, tallies = Rules.of(task), {place: Counter[str]() for place, _ in task.corpora()}
    corpora = {place: read_corpus(task, spec, tallies[place]) for place, spec in task.corpora()}
    loaded = load_data(task, storage, read=list(corpora.values())[: len(task.train)])
    for test in loaded.tests.values():
        rules.check(test)
    columns: list[Column] = []
    findings: list[Finding] = []
    for place, streams in corpora.items():
        sides = {key: lines[0] for key, lines in streams.items() if key != IDS}
        columns += _columns(place, sides)
        findings += _gap_findings(place, streams, tallies[place])
        findings += _text_findings(place, sides)
    shared = overlaps(loaded.data, loaded.tests)
    for name, seen in shared.items():
        remarks = overlap_remarks(
            name, len(loaded.tests[name].sources), seen.sources, seen.references, seen.dev
        )
        findings += [Finding("overlap", _place(name), remark.rpartition(": ")[2]) for remark in remarks]
    findings += unseen_labels(loaded)
    by_kind = (
        {name: getattr(seen, kind) for name, seen in shared.items()}
        for kind in ("sources", "references", "dev")
    )
    sources, references, dev = by_kind
    return TaskReport(columns, sources, references, dev, findings)


def unseen_labels(loaded: TaskData) -> Iterator[Finding]:
    taught = set(loaded.data.train.labelled(loaded.task.source).labels)
    for name, test in loaded.tests.items():
        if (
            taught
            and test.references
            and (unseen := [label for label in test.references[0] if label not in taught])
        ):
            labels = listing(sorted(set(unseen)), 8)
            message = f"no training row has the label of {counted(len(unseen), 'row')}: {labels}."
            yield Finding("unseen-labels", _place(name), message)


def _place(test_name: str) -> str:
    return f"[[{DEV}]]" if test_name == DEV else f"[test.{test_name}]"


def _columns(place: str, sides: Mapping[str, Sequence[str]]) -> Iterator[Column]:
    rows = [row for row in zip(*sides.values(), strict=True) if all(row)]
    size = len(next(iter(sides.values())) if place.startswith("[test") else rows)
    for key, lines in sides.items():
        words = [len(scripts.words(line)) for line in lines if line] or [0]
        script = None if key == LABEL else scripts.main_script(scripts.even_sample(lines, _SAMPLE))
        yield Column(
            place, key, size, len(rows) - len(set(rows)), float(np.median(words)), max(words), script
        )


def _gap_findings(
    place: str, streams: Mapping[str, Sequence[Sequence[str]]], counts: Counter[str]
) -> Iterator[Finding]:
    filled = [[any(row) for row in zip(*files, strict=True)] for files in streams.values()]
    if half := sum(any(row) and not all(row) for row in zip(*filled, strict=True)):
        fate = "kept, but not scored without a reference" if place.startswith("[test") else "dropped"
        yield Finding(
            "half-empty", place, f"a side is missing in {counted(half, 'row')}. Such rows are {fate}."
        )
    if fewer := sum(
        any(row) and not all(row) for files in streams.values() for row in zip(*files, strict=True)
    ):
        yield Finding("missing-references", place, f"a reference is missing in {counted(fewer, 'row')}.")
    if breaks := counts["line_breaks_in_cells"]:
        yield Finding(
            "line-breaks", place, f"the line breaks in {counted(breaks, 'cell')} are read as spaces."
        )


def _text_findings(place: str, sides: Mapping[str, Sequence[str]]) -> Iterator[Finding]:
    samples = {
        key: "\n".join(scripts.even_sample(lines, _SAMPLE)) for key, lines in sides.items() if key != LABEL
    }
    for key, sample in samples.items():
        start = sample[:_SCRIPT_CHARACTERS]
        if _is_in_script_of(key, start) is False:
            expected = scripts.script_name(str(usual_script(key)))
            message = f"'{key}' is in {scripts.main_script([start])} script, not {expected}."
            if any(_is_in_script_of(other, start) for other in samples):
                message += " Are the columns swapped?"
            yield Finding("script", place, message)
        spellings = spelling_counts(sample)
        if mixed := [f"{whole} ({a:,} and {b:,})" for (whole, _), (a, b) in spellings.items() if a and b]:
            message = f"'{key}' mixes one-code-point and longer spellings: {', '.join(mixed[:4])}."
            yield Finding("spelling", place, message)
    if len(samples) == 2:
        first, second = sides.values()
        if first == second:
            yield Finding("copied", place, "both sides are the same text.")
        yield from _alignment_findings(place, first, second)


def _is_in_script_of(language: str, text: str) -> bool | None:
    script = usual_script(language)
    share = scripts.share_in_script(text, script) if script else None
    return None if share is None else share >= 0.5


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
            f"in {counted(len(odd), 'pair')}, from this one, "
            f"a side is over {_ODD_RATIO} times too long for the other."
        )
        yield Finding("length-ratio", f"{place}, row {odd[0] + 1}", message)
