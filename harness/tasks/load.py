"""Loading a task's data: corpora for the system, and test sets that it never sees whole."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Literal

from harness.core.data import (
    TEST_SOURCES,
    Corpora,
    Corpus,
    Labelled,
    Origin,
    Pairs,
    TrainingData,
    text_columns,
)
from harness.core.files import digest
from harness.core.readers import tables
from harness.core.readers.lines import one_line, read_lines, suffix_of
from harness.core.task import CorpusSpec, Task
from harness.core.testset import DEV, LABEL, TestSet
from harness.core.text.labels import LabelSet
from harness.core.text.spelling import Style
from harness.tasks import holdout, labels
from harness.tasks.corpus import IDS, Columns, complete_rows, read_columns, where
from harness.tasks.keys import with_keys
from harness.workspace.record import Record
from harness.workspace.storage import Storage
from submissions import formats


@dataclass(frozen=True)
class TaskData:
    task: Task
    data: TrainingData
    tests: dict[str, TestSet]
    """The task's test sets, then `dev`."""
    styles: dict[str, Style]
    """For `dev`, and for each test set that has its own sample."""
    counts: dict[str, int]
    held_out: bool
    """Whether `dev` was taken from the training data."""

    @cached_property
    def hashes(self) -> dict[str, str]:
        seen = {TEST_SOURCES: digest(self.data.test_sources)} if self.data.test_sources else {}
        return {"train": self.data.train.digest(), DEV: self.data.dev.digest(), **seen}

    def with_test_sources(self) -> "TaskData":
        lines = [line for name in self.task.test for line in formats.inputs(self.tests[name]) if line]
        return replace(self, data=replace(self.data, test_sources=lines))


def load_data(
    task: Task,
    storage: Storage | None = None,
    run: Record | None = None,
    read: Sequence[Columns] | None = None,
) -> TaskData:
    """Without `[[dev]]`, the slice is that of `run`, or else one that the workspace's runs have used.

    `read` is the training corpora, if the caller has read them already.
    """
    counts: Counter[str] = Counter()
    train_columns = read or [read_corpus(task, spec, counts) for spec in task.train]
    dev_columns = [read_corpus(task, spec, counts, scored=True) for spec in task.dev]
    known = _standardise_labels(task, train_columns, dev_columns)
    train, dev = (
        [
            replace(part, weight=spec.weight, origin=_origin(task, spec, part))
            for spec, columns in zip(specs, corpora, strict=True)
            for part in complete_rows(spec, columns, counts)
        ]
        for specs, corpora in ((task.train, train_columns), (task.dev, dev_columns))
    )
    tests = {name: _read_test(task, spec, known) for name, spec in task.test.items()}
    held = None
    if scorable := [
        columns for columns in dev_columns if columns.keys() - {IDS} == {task.source, task.answer}
    ]:
        tests[DEV] = _dev_test(task, scorable)
    else:
        before = _size(train)
        if run and run.held_out_version == 1:
            held, train = holdout.first_version(task, train)
        elif held := holdout.choose_slice(task, train, list(_earlier_slices(task, storage, run))):
            train = holdout.without(train, held)
        if held:
            counts["held_out_rows"] = before - _size(train)
            corpus, tests[DEV] = _as_dev(task, held)
            dev.append(corpus)
    if DEV in tests and not task.target:
        tests[DEV] = replace(tests[DEV], labels=sorted(set(known).union(*tests[DEV].references)))
    dev_style = Style.of(filter(None, tests[DEV].references[0])) if DEV in tests and task.target else Style()
    data = TrainingData(Corpora(train), Corpora(dev))
    return TaskData(task, data, tests, {DEV: dev_style, **load_styles(task)}, dict(+counts), held is not None)


def _origin(task: Task, spec: CorpusSpec, corpus: Corpus) -> Origin:
    if spec.synthetic:
        return "synthetic"
    return "related" if task.related in corpus.columns() else "real"


def load_styles(task: Task) -> dict[str, Style]:
    return {name: Style.of(read_lines(spec.style)) for name, spec in task.test.items() if spec.style}


def load_test(task: Task, name: str, references: bool = True) -> TestSet:
    """One test set. In classification, the labels of the training data are part of it."""
    train, dev = (
        [read_corpus(task, spec, Counter()) if LABEL in spec.parts else {} for spec in specs]
        for specs in (task.train, task.dev)
    )
    return _read_test(task, task.test[name], _standardise_labels(task, train, dev), references)


def read_corpus(task: Task, spec: CorpusSpec, counts: Counter[str], scored: bool = False) -> Columns:
    """A corpus with every row in place. It may be an earlier year's test set."""
    test = _in_wmt_format(task, spec)
    if test is None:
        if spec.file and not spec.parts:  # A translation memory, or JSON whose keys are the languages.
            is_blind = scored and not tables.has_column(spec.file, task.answer)
            keys = [task.source] if is_blind else [task.source, task.answer]
            spec = spec.model_copy(update={key: key for key in keys})
        return read_columns(spec, counts, task.target, scored)
    sources = [one_line(line) for line in test.scored(test.sources)]
    references: list[Sequence[str]] = [[one_line(line) for line in lines] for lines in test.references]
    return {task.source: [sources], **({task.answer: references} if references else {})}


def _read_test(task: Task, spec: CorpusSpec, known: Sequence[str], references: bool = True) -> TestSet:
    test = _in_wmt_format(task, spec, references) or _read_plain(task, spec, known, references)
    return with_keys(test, spec) if references else replace(test, references=[], unscored=[], keys={})


def _read_plain(task: Task, spec: CorpusSpec, known: Sequence[str], references: bool) -> TestSet:
    if not references and not spec.file and suffix_of(spec.paths[0]) != ".tmx":
        spec = CorpusSpec.model_validate({task.source: spec.parts[task.source]})
    columns = read_corpus(task, spec, Counter(), scored=True)
    test = _plain_test(task, columns[task.source][0], columns.get(task.answer, []))
    if IDS in columns:
        test = formats.with_ids(test, columns[IDS][0], str(spec.id_column), where(spec))
    if task.target:
        return test.without_blank_references()
    if not references:  # Or the labels that only the test set has would be offered as choices.
        test = replace(test, references=[])
    elif test.references:
        labels.require_some_seen(where(spec), test.references[0], known)
    return labels.with_labels(test, known)


def _in_wmt_format(task: Task, spec: CorpusSpec, references: bool = True) -> TestSet | None:
    if spec.file:
        if spec.parts or not formats.names_its_parts(spec.file):
            return None
        return formats.read_test(spec.file, task.source, task.answer, with_id=spec.documents)
    files = {key: [Path(str(name)) for name in names] for key, names in spec.parts.items()}
    if task.source in files and formats.format_of(files[task.source][0]) == "sgml":
        reference_files = files.get(task.answer, []) if references else []
        return formats.read_test(files[task.source][0], task.source, task.answer, reference_files)
    return None


def _standardise_labels(task: Task, train: Sequence[Columns], dev: Sequence[Columns]) -> list[str]:
    """Put the labels of both into one form, in place, and return the task's set of them."""
    taught, judged = (
        [
            (where(spec), columns[LABEL][0])
            for spec, columns in zip(specs, read, strict=True)
            if LABEL in columns
        ]
        for specs, read in ((task.train, train), (task.dev, dev))
    )
    for file, column in judged:
        labels.require_some_seen(file, column, labels.label_set(task.labels, taught))
    known = labels.label_set(task.labels, [*taught, *judged])
    standard = cache(LabelSet(known).standard)
    for columns in (*train, *dev):
        if LABEL in columns:
            columns[LABEL][0] = list(map(standard, columns[LABEL][0]))
    return known


def _plain_test(task: Task, sources: Sequence[str], references: Sequence[Sequence[str]]) -> TestSet:
    kind: Literal["text", "labels"] = "text" if task.target else "labels"
    return TestSet(kind, task.source, task.target, list(sources), list(map(list, references)))


def _dev_test(task: Task, corpora: list[Columns]) -> TestSet:
    """All development corpora end to end, each with the references that it has."""
    rows = [
        row
        for columns in corpora
        for row in zip(*columns[task.source], *columns[task.answer], strict=True)
        if row[0] and any(row[1:])
    ]
    sources, *references = map(list, zip_longest(*rows, fillvalue=""))
    return _plain_test(task, sources, references).without_blank_references()


def _as_dev(task: Task, held: holdout.Slice) -> tuple[Corpus, TestSet]:
    """The system meets the slice under the task's languages. The test set keeps the slice's own."""
    sources, answers = map(list, zip(*held.rows, strict=True))
    if not task.target:
        return Labelled(task.source, sources, answers), _plain_test(task, sources, [answers])
    return Pairs(task.source, task.target, sources, answers), TestSet("text", *held.keys, sources, [answers])


def _earlier_slices(task: Task, storage: Storage | None, run: Record | None) -> Iterator[holdout.Slice]:
    """The run's own first, then the latest of this task, then the oldest of any."""
    if storage is None:
        return
    records = [stored.record for stored in storage.runs()]
    of_task = [r for r in reversed(records) if r.task == task.name and r.held_out_version == holdout.VERSION]
    for name in dict.fromkeys(r.held_out for r in (run, *of_task, *records) if r and r.held_out):
        if test := storage.test_sets.load(name):
            rows = list(zip(test.sources, test.references[0], strict=True))
            yield holdout.Slice((test.source, test.target or LABEL), rows)


def _size(corpora: Sequence[Corpus]) -> int:
    return sum(len(text_columns(corpus)[0]) for corpus in corpora)
