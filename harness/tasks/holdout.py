"""Development data for a task that has none: one slice for a language pair, taken out of every corpus."""

import heapq
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.core.data import Corpus, take, text_columns
from harness.core.files import digest
from harness.core.spool import measured, picked
from harness.core.task import Task
from harness.core.testset import LABEL
from harness.core.text.lookup import rows_with
from harness.core.text.spelling import match_key

VERSION = 2
_MOST = 1_000
_SHARE = 10
_COMMON_SHARE = 0.01
"""A line that is in more of the pairs than this is not held out, since they would all have to go."""
Row = tuple[str, str]


@dataclass(frozen=True)
class Slice:
    """Rows under two corpus keys: languages, or a language and `label`."""

    keys: tuple[str, str]
    rows: list[Row]

    def turned(self, keys: tuple[str, str]) -> "Slice":
        return self if keys == self.keys else Slice(keys, [(right, left) for left, right in self.rows])


def choose_slice(task: Task, train: Sequence[Corpus], earlier: Iterable[Slice]) -> Slice | None:
    """The first `earlier` slice that the data still holds, so that runs stay comparable; else a new one.

    The related language's pairs are a last resort.
    """
    for keys in _candidate_keys(task):
        # In one order for both directions.
        ordered = keys if LABEL in keys else (min(keys), max(keys))
        if all(a == b for (a, _), (b, _) in pairwise(_rows(train, ordered))):
            continue
        checksums = np.concatenate(
            [[measured(lines, _checksums) for lines in sides] for sides in _columns(train, ordered)], axis=1
        )
        distinct = np.sort(_marks(*checksums))
        distinct = distinct[np.append(True, distinct[1:] != distinct[:-1])]
        for old in earlier:
            if old.rows and set(old.keys) == set(keys):
                theirs = np.unique(_marks_of(old.turned(ordered).rows))
                if len(theirs) < len(distinct) and np.isin(theirs, distinct, assume_unique=True).all():
                    return old.turned(keys)
        return Slice(ordered, _drawn(train, ordered, checksums, distinct)).turned(keys)
    return None


def without(train: Sequence[Corpus], held: Slice) -> list[Corpus]:
    """The corpora less every row that has a line of the slice, on either side and in any language."""
    lines = {
        match_key(line) for row in held.rows for key, line in zip(held.keys, row, strict=True) if key != LABEL
    }
    kept = []
    for corpus in train:
        columns = text_columns(corpus)
        found = {row for column in columns for row in rows_with(column, lines, match_key)}
        kept.append(take(corpus, [row for row in range(len(columns[0])) if row not in found]))
    return kept


def first_version(task: Task, train: Sequence[Corpus]) -> tuple[Slice | None, list[Corpus]]:
    """The slice and the training data of a run of format 1, which can resume on no other."""
    for keys in _candidate_keys(task):
        answers = dict(_rows(train, keys))
        if len(answers) >= 2:
            sources = heapq.nsmallest(_size(len(answers)), answers, key=digest)
            taken, kept = set(sources), list(train)
            for number, corpus in enumerate(train):
                if corpus.columns().keys() == set(keys):
                    lines = corpus.columns()[keys[0]]
                    kept[number] = take(corpus, [n for n, line in enumerate(lines) if line not in taken])
            return Slice(keys, [(source, answers[source]) for source in sources]), kept
    return None, list(train)


def _candidate_keys(task: Task) -> list[tuple[str, str]]:
    stand_ins = (
        [(task.related, task.answer), (task.source, task.related)] if task.related and task.target else []
    )
    return [(task.source, task.answer), *stand_ins]


def _columns(train: Sequence[Corpus], keys: tuple[str, str]) -> Iterator[list[Sequence[str]]]:
    for corpus in train:
        if (columns := corpus.columns()).keys() == set(keys) and corpus.origin != "synthetic":
            yield [columns[key] for key in keys]


def _rows(train: Sequence[Corpus], keys: tuple[str, str]) -> Iterator[Row]:
    for left, right in _columns(train, keys):
        yield from zip(left, right, strict=True)


def _marked_rows(train: Sequence[Corpus], keys: tuple[str, str], marked: NDArray[np.bool_]) -> set[Row]:
    """`marked` has a value for each of `_rows`."""
    found = set[Row]()
    for left, right in _columns(train, keys):
        rows, marked = np.flatnonzero(marked[: len(left)]).tolist(), marked[len(left) :]
        found.update(zip(picked(left, rows), picked(right, rows), strict=True))
    return found


def _size(rows: int) -> int:
    return min(_MOST, -(-rows // _SHARE))


def _checksums(lines: Sequence[str]) -> NDArray[np.uint32]:
    return np.fromiter(map(zlib.crc32, map(str.encode, lines)), np.uint32, len(lines))


def _marks(left: NDArray[Any], right: NDArray[Any]) -> NDArray[np.uint64]:
    """They stand for rows. Multiplying spreads both checksums over the upper bits, which decide the order."""
    return np.asarray((left.astype(np.uint64) << 32 | right) * np.uint64(0x9E3779B97F4A7C15))


def _marks_of(rows: Sequence[Row]) -> NDArray[np.uint64]:
    return _marks(*map(_checksums, zip(*rows, strict=True)))


def _drawn(
    train: Sequence[Corpus], keys: tuple[str, str], checksums: NDArray[Any], distinct: NDArray[Any]
) -> list[Row]:
    """Rows by content alone: those with the lowest marks. No two of them share a text."""
    size, texts = _size(len(distinct)), 1 if LABEL in keys else 2
    lowest = sorted(_marked_rows(train, keys, _marks(*checksums) <= distinct[: 3 * size][-1]))
    candidates = [lowest[index] for index in np.argsort(_marks_of(lowest), kind="stable")]
    wanted = _checksums([line for row in candidates for line in row[:texts]])
    sharing = _marked_rows(train, keys, np.logical_or(*np.isin(checksums, wanted)))
    uses = Counter(line for row in sharing for line in row[:texts])
    drawn, seen = [], set[str]()
    for row in candidates:
        if seen.isdisjoint(row[:texts]) and max(uses[line] for line in row[:texts]) <= max(
            3, _COMMON_SHARE * len(distinct)
        ):
            drawn.append(row)
            seen.update(row[:texts])
    return drawn[:size] or candidates[:1]
