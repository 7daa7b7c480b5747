"""The `novel` slice: the test segments that have no near copy among the training sources."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from harness.core.data import Corpora
from harness.core.errors import HarnessError
from harness.core.spool import digest_lines, together
from harness.core.task import Task
from harness.core.testset import TestSet
from harness.core.text.retrieval import SHORTLIST, Index
from harness.tasks.load import load_data
from harness.workspace.storage import Storage
from submissions import formats

NEAR = 0.6
"""The edit similarity, in characters, from which a training source is a near copy."""


def keep_novel(task: str, train: Corpora, tests: Mapping[str, TestSet], storage: Storage) -> None:
    """Find and store the slice of each test set that has references, unless that is done for this data."""
    supervised = [columns for part in train.parts if len(columns := part.columns()) > 1]
    for language in {test.source for test in tests.values() if test.references}:
        lines = together([columns[language] for columns in supervised if language in columns])
        data, store = digest_lines(lines), storage.test_sets
        wanted = [t for t in tests.values() if t.references and t.source == language]
        if missing := [test for test in wanted if store.novel(task, test.hash, data) is None]:
            queries = [p for test in missing for source in test.sources for p in formats.pieces(test, source)]
            index = Index.of(lines, queries)
            for test in missing:
                store.keep_novel(task, test.hash, data, _novel_segments(test, index, lines))


def keep_novel_of_task(task: Task, storage: Storage) -> None:
    """For a task whose training data nothing else needs. That data may be absent, as at an organiser's."""
    if task.train:
        with suppress(HarnessError):
            loaded = load_data(task, storage)
            keep_novel(task.name, loaded.data.train, loaded.tests, storage)


def _novel_segments(test: TestSet, index: Index, lines: Sequence[str]) -> list[int]:
    """Positions among the scored segments. A document is novel if most of its pieces are."""
    novel = []
    for position, source in enumerate(test.scored(test.sources)):
        found = index.nearest(formats.pieces(test, source), lines, SHORTLIST)
        copies = sum(any(neighbour.similarity >= NEAR for neighbour in nearest) for nearest in found)
        if 2 * copies < max(len(found), 1):
            novel.append(position)
    return novel
