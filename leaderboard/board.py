"""Boards: the runs that can fairly be compared, ranked with their uncertainty."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from duckdb import DuckDBPyConnection as Connection

from harness.core.errors import HarnessError, suggest
from harness.core.record import DEV, TEST_SOURCES, Record, Result, configurations
from harness.core.workspace import Workspace
from harness.metrics import METRICS, Metric, choose, resampling
from harness.metrics.base import Array
from leaderboard import ranking, store


@dataclass(frozen=True)
class Selection:
    """`team` and `system` hide rows but leave their ranks; the other fields decide who competes."""

    task: str | None = None
    test: str | None = None
    direction: str | None = None
    role: str | None = None
    team: str | None = None
    system: str | None = None
    metric: str | None = None
    with_dev: bool = False


@dataclass(frozen=True)
class Row:
    """One configuration: a submitted file, or the mean of runs that differ only in seed."""

    name: str
    runs: list[Record]
    scores: dict[str, float]
    spread: dict[str, float]
    """The standard deviation over seeds; empty for one run."""
    intervals: dict[str, tuple[float, float]]
    rank: tuple[int, int] = (1, 1)
    cluster: int = 1

    @property
    def first(self) -> Record:
        return self.runs[0]


@dataclass(frozen=True)
class Board:
    task: str
    test: str
    test_hash: str
    metric: Metric
    signatures: dict[str, str]
    rows: list[Row]
    p_values: Array
    """[rows, rows], on `metric`."""

    @property
    def title(self) -> str:
        return f"{self.task} / {self.test}"

    def as_json(self) -> list[dict[str, Any]]:
        return [
            {
                "task": self.task,
                "test": self.test,
                "name": row.name,
                "runs": [run.id for run in row.runs],
                **{key: getattr(row, key) for key in ("rank", "cluster", "scores", "intervals", "spread")},
                **{key: getattr(row.first, key) for key in ("system", "team", "role", "source", "target")},
                "metric": self.metric.key,
                "test_hash": self.test_hash,
            }
            for row in self.rows
        ]


@dataclass
class _Field:
    """Runs with the same test set and no conflicting signature."""

    task: str
    test: str
    test_hash: str
    signatures: dict[str, str] = field(default_factory=dict)
    runs: list[Record] = field(default_factory=list)

    def admits(self, run: Record, test: str) -> bool:
        result = run.tests[test]
        agrees = all(self.signatures.get(key, own) == own for key, own in result.signatures.items())
        return agrees and (self.task, self.test, self.test_hash) == (run.task, test, result.test_hash)


def boards(workspace: Workspace, selection: Selection) -> list[Board]:
    """Without a test in `selection`, a task's `dev` board is shown only if it has no other."""
    metric = choose([selection.metric])[0] if selection.metric else None

    def read(connection: Connection) -> list[tuple[_Field, dict[tuple[str, str], bytes]]]:
        fields = _fields(_scored_runs(connection), selection)
        return [(group, _statistics(connection, group)) for group in fields]

    loaded = store.query(workspace, read)
    if metric and loaded and not any(metric.key in group.signatures for group, _ in loaded):
        raise HarnessError(f"No run here was scored with {metric.key}.")
    ranked = (_rank(*pair, metric) for pair in loaded if not metric or metric.key in pair[0].signatures)
    return [shown for board in ranked if (shown := _showing(board, selection)).rows]


def _scored_runs(connection: Connection) -> list[Record]:
    rows = connection.execute(
        "SELECT record FROM store.runs WHERE id IN (SELECT run FROM store.scores)"
    ).fetchall()
    values = sorted((json.loads(text) for (text,) in rows), key=lambda value: value["created"])
    return [
        Record(**{**value, "tests": {name: Result(**result) for name, result in value["tests"].items()}})
        for value in values
        if not value["withdrawn"]
    ]


def _fields(runs: list[Record], selection: Selection) -> list[_Field]:
    runs = [
        run
        for run in runs
        if selection.task in (None, run.task)
        and selection.direction in (None, f"{run.source}-{run.target}", f"{run.source}_to_{run.target}")
        and (run.role or "").startswith(selection.role or "")
    ]
    fields: list[_Field] = []
    scored = [(run, test) for run in runs for test, result in run.tests.items() if result.scores]
    for run, test in scored:
        group = next((group for group in fields if group.admits(run, test)), None)
        if group is None:
            fields.append(group := _Field(run.task, test, run.tests[test].test_hash))
        group.signatures |= run.tests[test].signatures
        group.runs.append(run)
    tests, tested = {group.test for group in fields}, {group.task for group in fields if group.test != DEV}
    if selection.test and tests and selection.test not in tests:
        raise HarnessError(
            f"No run has scores for the test set '{selection.test}'. {suggest(selection.test, tests)}"
        )
    if selection.test:
        fields = [group for group in fields if group.test == selection.test]
    elif not selection.with_dev:
        fields = [group for group in fields if group.test != DEV or group.task not in tested]
    return sorted(fields, key=lambda group: group.task)


def _statistics(connection: Connection, group: _Field) -> dict[tuple[str, str], bytes]:
    # Going through `int` makes the hash safe to quote. Binding a parameter costs slow imports.
    literal = f"'{int(group.test_hash, 16):016x}'"
    query = f"SELECT run, metric, statistics, test FROM store.scores WHERE test_hash = {literal}"
    return {
        (run, key): data
        for run, key, data, test in connection.execute(query).fetchall()
        if test == group.test
    }


def _rank(group: _Field, statistics: dict[tuple[str, str], bytes], metric: Metric | None) -> Board:
    usual = next(key for key in (group.runs[-1].rank_by, *METRICS) if key in group.signatures)
    metric = metric or METRICS[usual]
    entrants = configurations(run for run in group.runs if (run.id, metric.key) in statistics)
    wanted = [(run.id, key) for runs in entrants for run in runs for key in run.tests[group.test].scores]
    resampled = resampling.resample(
        [(METRICS[key], resampling.unpack(statistics[run, key])) for run, key in wanted]
    )
    samples = dict(zip(wanted, resampled, strict=True))
    rows, noise = [], []
    for name, runs in zip(_names([runs[0] for runs in entrants]), entrants, strict=True):
        keys = [key for key in METRICS if all((run.id, key) in samples for run in runs)]
        seeds = {key: [run.tests[group.test].scores[key] for run in runs] for key in keys}
        means = {key: np.mean([samples[run.id, key] for run in runs], axis=0) for key in keys}
        spread = {key: float(np.std(seeds[key], ddof=1)) for key in keys if len(runs) > 1}
        intervals = {key: resampling.interval(means[key]) for key in keys}
        rows.append(Row(name, runs, {key: float(np.mean(seeds[key])) for key in keys}, spread, intervals))
        noise.append(means[metric.key])
    scores = np.array([row.scores[metric.key] for row in rows])
    order = np.argsort(-scores if metric.higher_is_better else scores, kind="stable")
    p_values = resampling.p_values(scores[order], np.array(noise)[order])
    wins = ranking.beats(p_values)
    places = zip(order, ranking.rank_ranges(wins), ranking.clusters(wins), strict=True)
    rows = [replace(rows[index], rank=rank, cluster=cluster) for index, rank, cluster in places]
    signatures = {key: group.signatures[key] for key in METRICS if key in group.signatures}
    return Board(group.task, group.test, group.test_hash, metric, signatures, rows, p_values)


def _names(firsts: Sequence[Record]) -> list[str]:
    """Run names, followed by the options or else the id that tells equal names apart."""
    names = []
    for run in firsts:
        twins = [
            other for other in firsts if other is not run and (other.name, other.team) == (run.name, run.team)
        ]
        differing = [
            key for key in run.chosen if any(t.options.get(key) != run.options.get(key) for t in twins)
        ]
        detail = " ".join(f"{key}={run.options.get(key)}" for key in differing)
        if any(
            all(t.options.get(key) == run.options.get(key) for key in {*run.chosen, *t.chosen}) for t in twins
        ):
            detail = f"{detail} {run.id}".strip()
        names.append((f"{run.name} ({detail})" if detail else run.name) + mark(run))
    return names


def mark(run: Record) -> str:
    """What must follow a run's name wherever it is ranked."""
    return " [saw test sources]" * (TEST_SOURCES in run.stats)


def _showing(board: Board, selection: Selection) -> Board:
    kept = [
        index
        for index, row in enumerate(board.rows)
        if selection.team in (None, row.first.team)
        and selection.system in (None, row.first.system, row.first.name)
    ]
    return replace(
        board, rows=[board.rows[index] for index in kept], p_values=board.p_values[np.ix_(kept, kept)]
    )
