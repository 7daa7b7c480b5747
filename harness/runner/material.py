"""Loading a task's data: corpora for the system, and test sets that it never sees whole."""

import heapq
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from harness.core.corpus import Columns, complete_rows, read_columns, where
from harness.core.data import Corpora, Corpus, Labelled, Pairs, TrainingData
from harness.core.errors import FileError
from harness.core.files import digest
from harness.core.lines import one_line, read_lines
from harness.core.record import DEV, TEST_SOURCES
from harness.core.spelling import Style, canonical
from harness.core.task import LABEL, CorpusSpec, Task
from harness.core.testset import TestSet
from submissions import formats

_HELD_OUT_MOST = 1_000
_HELD_OUT_SHARE = 10


@dataclass(frozen=True)
class Material:
    task: Task
    data: TrainingData
    tests: dict[str, TestSet]
    """The task's test sets, then `dev`."""
    styles: dict[str, Style]
    """For `dev`, and for each test set that has its own sample."""
    counts: dict[str, int]

    @cached_property
    def hashes(self) -> dict[str, str]:
        seen = {TEST_SOURCES: digest(self.data.test_sources)} if self.data.test_sources else {}
        return {"train": self.data.train.digest(), DEV: self.data.dev.digest(), **seen}

    def with_test_sources(self) -> "Material":
        lines = [line for name in self.task.test for line in formats.inputs(self.tests[name]) if line]
        return replace(self, data=replace(self.data, test_sources=lines))


def load_material(task: Task) -> Material:
    counts: Counter[str] = Counter()
    train = [
        part for spec in task.train for part in complete_rows(spec, spec_columns(task, spec, counts), counts)
    ]
    dev_columns = [spec_columns(task, spec, counts) for spec in task.dev]
    dev = [part for pair in zip(task.dev, dev_columns, strict=True) for part in complete_rows(*pair, counts)]
    scorable = [columns for columns in dev_columns if columns.keys() == {task.source, task.answer}]
    if not scorable and (held_out := _hold_out(task, train, counts)):
        dev.append(held_out)
        scorable = [{key: [list(lines)] for key, lines in held_out.columns().items()}]
    data = TrainingData(Corpora(train), Corpora(dev))
    tests = {name: load_test(task, name, data) for name in task.test}
    if scorable:
        tests[DEV] = _labelled(_dev_test(task, scorable), data)
    dev_style = Style.of(tests[DEV].references[0]) if DEV in tests and task.target else Style()
    return Material(task, data, tests, {DEV: dev_style, **load_styles(task)}, dict(+counts))


def load_styles(task: Task) -> dict[str, Style]:
    return {name: Style.of(read_lines(spec.style)) for name, spec in task.test.items() if spec.style}


def load_test(task: Task, name: str, data: TrainingData | None = None, references: bool = True) -> TestSet:
    """One test set. In classification, the labels of the training data are part of it."""
    if name == DEV:
        return load_material(task).tests[DEV]
    spec = task.test[name]
    if test := _in_wmt_format(task, spec, references):
        return test
    if not references and not spec.file:
        spec = CorpusSpec.model_validate({task.source: spec.parts[task.source]})
    columns = read_columns(spec, Counter())
    test = _plain_test(task, columns[task.source][0], columns.get(task.answer, []))
    if task.target:
        return test
    if test.references and "" in test.references[0]:
        raise FileError(where(spec), f"test row {test.references[0].index('') + 1} has no label.")
    labelled = {part: [s for s in getattr(task, part) if LABEL in s.parts] for part in ("train", DEV)}
    return _labelled(test, data or load_material(task.model_copy(update={**labelled, "test": {}})).data)


def overlap(task: Task, data: TrainingData, tests: Mapping[str, TestSet]) -> dict[str, int]:
    """How many of each test set's inputs are also sources of training pairs or labelled rows."""
    inputs = {name: [canonical(line) for line in formats.inputs(test)] for name, test in tests.items()}
    wanted = {line for lines in inputs.values() for line in lines}
    supervised = [columns for part in data.train.parts if len(columns := part.columns()) > 1]
    shared = wanted.intersection(
        canonical(line) for columns in supervised for line in columns.get(task.source, ())
    )
    return {name: sum(line in shared for line in lines) for name, lines in inputs.items()}


def _in_wmt_format(task: Task, spec: CorpusSpec, references: bool = True) -> TestSet | None:
    if spec.file:
        return None if spec.parts else formats.read_test(spec.file, task.source, task.answer)
    files = {key: [Path(str(name)) for name in names] for key, names in spec.parts.items()}
    if task.source in files and formats.format_of(files[task.source][0]) == "sgml":
        reference_files = files.get(task.answer, []) if references else []
        return formats.read_test(files[task.source][0], task.source, task.answer, reference_files)
    return None


def spec_columns(task: Task, spec: CorpusSpec, counts: Counter[str]) -> Columns:
    """A training or development corpus, which may be an earlier year's test set."""
    test = _in_wmt_format(task, spec)
    if test is None:
        return read_columns(spec, counts)
    sources = [one_line(line) for line in test.scored(test.sources)]
    references = [[one_line(line) for line in lines] for lines in test.references]
    return {task.source: [sources], **({task.answer: references} if references else {})}


def _plain_test(task: Task, sources: list[str], references: list[list[str]]) -> TestSet:
    return TestSet("text" if task.target else "labels", task.source, task.target, sources, references)


def _dev_test(task: Task, corpora: list[Columns]) -> TestSet:
    """All development corpora end to end, with as many references as every one of them has."""
    rows = [
        row
        for columns in corpora
        for row in zip(*columns[task.source], *columns[task.answer], strict=True)
        if row[0] and row[1]
    ]
    sources, *references = map(list, zip(*rows, strict=False))
    return _plain_test(task, sources, references)


def _labelled(test: TestSet, data: TrainingData) -> TestSet:
    if test.target:
        return test
    known = [label for corpora in (data.train, data.dev) for label in corpora.labelled(test.source).labels]
    return replace(test, labels=sorted(set(known).union(*test.references)))


def _hold_out(task: Task, train: list[Corpus], counts: Counter[str]) -> Corpus | None:
    """Take a slice out of `train`, by content alone. The related language's pairs are a last resort."""
    for keys in ((task.source, task.answer), (task.related, task.answer), (task.source, task.related)):
        matching = {
            n: columns for n, part in enumerate(train) if (columns := part.columns()).keys() == set(keys)
        }
        left, right = map(str, keys)
        answers = {s: a for own in matching.values() for s, a in zip(own[left], own[right], strict=True)}
        if len(answers) < 2:
            continue
        size = min(_HELD_OUT_MOST, -(-len(answers) // _HELD_OUT_SHARE))
        sources = heapq.nsmallest(size, answers, key=digest)
        taken = set(sources)
        for number, columns in matching.items():
            kept = [index for index, source in enumerate(columns[left]) if source not in taken]
            counts["held_out_rows"] += len(columns[left]) - len(kept)
            train[number] = _corpus(left, right, *([columns[key][i] for i in kept] for key in (left, right)))
        return _corpus(task.source, task.answer, sources, [answers[source] for source in sources])
    return None


def _corpus(left: str, right: str, sources: list[str], answers: list[str]) -> Corpus:
    return Labelled(left, sources, answers) if right == LABEL else Pairs(left, right, sources, answers)
