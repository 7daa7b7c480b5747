"""From stored scores to boards, with WMT's rank ranges and clusters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from harness.core.data import DEV_TRAINED
from harness.core.errors import HarnessError, UsageError, suggest
from harness.core.testset import DEV
from harness.metrics import resampling
from harness.metrics.aggregation import Array
from harness.workspace.lookup import configurations
from harness.workspace.record import Record
from harness.workspace.statistics import unpack
from leaderboard.board import ALPHA, Board, Row, absence_notes
from leaderboard.groups import NOVEL, Group, Selection, group_runs
from leaderboard.index import Snapshot
from leaderboard.overview import Boards
from leaderboard.row_names import row_names

_USUAL_METRICS = ("chrf", "accuracy")


@dataclass(frozen=True)
class Sources:
    """What boards need to know of tasks."""

    rank_by: Callable[[Record], str | None]
    """The metric that a run's task ranks by."""
    novel: Callable[[str, str], list[int] | None]
    """For a task and a test set's hash: the segments that have no near copy in the training data."""


def build_boards(snapshot: Snapshot, selection: Selection, sources: Sources, public: bool = False) -> Boards:
    """If `public`, names show no private option."""
    if selection.slice not in (None, NOVEL):
        raise UsageError(f"There is no slice '{selection.slice}'. {suggest(str(selection.slice), [NOVEL])}")
    standing = [run for run in snapshot.runs if not run.withdrawn and run.id not in snapshot.replaced]
    groups, asked = group_runs(standing, selection), (selection.metric or "").strip().lower()
    known = {key for group in groups for key in group.scales}
    if asked and groups and asked not in known:
        raise HarnessError(f"No run here was scored with {asked}. {suggest(asked, known)}")
    boards, notes = [], absence_notes(_unreadable(snapshot, selection.tasks))
    for group in (group for group in groups if not asked or asked in group.scales):
        choices = (asked, sources.rank_by(group.runs[0]), *_USUAL_METRICS, *group.scales)
        metric = next(key for key in choices if key and key in group.scales)
        novel = sources.novel(group.task, group.example.test_hash)
        if selection.slice and not novel:
            reason = (
                "the task's training data is not at hand"
                if novel is None
                else "every segment has a near copy"
            )
            notes.append(f"{group.title} has no novel slice: {reason}.")
            continue
        board = _showing(_rank(group, metric, snapshot, public, novel, bool(selection.slice)), selection)
        if board.rows:
            boards.append(board)
        else:
            notes += board.notes
    shown = {note for board in boards for note in board.notes}
    return Boards(boards, [note for note in dict.fromkeys(notes) if note not in shown])


def beats(p_values: Array) -> Array:
    """[n, n], true where the row is significantly better than the column. Rows must be best first."""
    return np.triu(p_values < ALPHA, k=1)


def rank_ranges(wins: Array) -> list[tuple[int, int]]:
    """From one more than a system's losses to the number of systems less its wins."""
    return [(1 + int(lost), len(wins) - int(won)) for lost, won in zip(wins.sum(0), wins.sum(1), strict=True)]


def clusters(wins: Array) -> list[int]:
    """A new cluster starts only where every system above beats every system from there down."""
    return [int(number) for number in np.cumsum([wins[:row, row:].all() for row in range(len(wins))])]


def _rank(
    group: Group, metric: str, snapshot: Snapshot, public: bool, novel: list[int] | None, only_novel: bool
) -> Board:
    statistics = {
        run.id: {key: unpack(data) for key, data in snapshot.statistics.get((run.id, group.test), {}).items()}
        for run in group.runs
        if not _trained_on(run, group)
    }
    entrants = configurations(run for run in group.runs if metric in statistics.get(run.id, ()))
    arrays = [
        {
            key: [statistics[run.id][key] for run in runs]
            for key in group.scales
            if all(key in statistics[run.id] for run in runs)
        }
        for runs in entrants
    ]
    in_slice = (
        [{key: [segments[novel] for segments in runs] for key, runs in row.items()} for row in arrays]
        if novel
        else []
    )
    estimates = _estimates(in_slice if only_novel else arrays, group)
    sign = -1 if group.scales[metric].higher_is_better else 1
    order = sorted(range(len(entrants)), key=lambda index: sign * estimates[index][metric].score)
    p_values = (
        resampling.p_values([estimates[index][metric] for index in order]) if order else np.ones((0, 0))
    )
    wins, names = beats(p_values), row_names([runs[0] for runs in entrants], public)
    size, title, remarks = group.example.segments - group.example.unscored, group.title, list(group.notes)
    beside = novel is not None and 0 < len(novel) < size and not only_novel
    if novel and (beside or only_novel):
        remarks.append(
            f"Novel: the {len(novel):,} of {size:,} segments with no near copy among the training sources."
        )
    rows = [
        Row(
            names[index],
            entrants[index],
            {key: e.score for key, e in estimates[index].items()},
            {key: e.spread for key, e in estimates[index].items() if e.spread is not None},
            {key: resampling.interval(e.samples) for key, e in estimates[index].items()},
            rank,
            cluster,
            {key: resampling.mean_score(group.scales[key], runs) for key, runs in in_slice[index].items()}
            if beside
            else {},
        )
        for index, rank, cluster in zip(order, rank_ranges(wins), clusters(wins), strict=True)
    ]
    absent = _absences(group, metric, entrants, snapshot) | _unreadable(snapshot, [group.task])
    identity = (group.task, group.test, f"{title}, {NOVEL}" if only_novel else title, group.example.test_hash)
    return Board(*identity, metric, group.scales, group.signatures, rows, p_values, remarks, absent)


def _estimates(rows: Sequence[dict[str, list[Array]]], group: Group) -> list[dict[str, resampling.Estimate]]:
    wanted = [(group.scales[key], runs) for row in rows for key, runs in row.items()]
    remaining = iter(resampling.estimate(wanted) if wanted else ())
    return [{key: next(remaining) for key in row} for row in rows]


def _trained_on(run: Record, group: Group) -> bool:
    return group.test == DEV and DEV_TRAINED in run.stats


def _absences(
    group: Group, metric: str, entrants: Sequence[Sequence[Record]], snapshot: Snapshot
) -> dict[str, list[str]]:
    """The runs that have scores for the board but no row under their name, by reason."""
    ranked = {run.id for runs in entrants for run in runs}
    absent = [run for run in group.runs if run.id not in ranked and not _trained_on(run, group)]
    lacking = [run for run in absent if metric not in run.tests[group.test].scores]
    damaged = [
        run for run in absent if run not in lacking and (run.id, group.test) not in snapshot.statistics
    ]
    here = {run.id for run in group.runs}
    rescore = f"harness rescore --task {group.task}"
    kinds = {
        "Not ranked, since they trained on this data": [run for run in group.runs if _trained_on(run, group)],
        "Replaced by a later file": [run for run in snapshot.runs if snapshot.replaced.get(run.id) in here],
        f"Not ranked, for lack of a {group.scales[metric].label} score ({rescore} adds it)": lacking,
        f"Not ranked, since their statistics are lost ({rescore} may restore them)": damaged,
        "Not counted, since the same seed was run again": [
            r for r in absent if r not in lacking and r not in damaged
        ],
        "Counted as a seed of a row with another name": [
            r for runs in entrants for r in runs if r.name != runs[0].name
        ],
    }
    return {kind: [f"{run.name} ({run.id})" for run in runs] for kind, runs in kinds.items() if runs}


def _unreadable(snapshot: Snapshot, tasks: Sequence[str]) -> dict[str, list[str]]:
    runs = [run for run, task in snapshot.unreadable.items() if task is None or not tasks or task in tasks]
    return {"Not ranked, since their record.json cannot be read": runs} if runs else {}


def _showing(board: Board, selection: Selection) -> Board:
    kept = [index for index, row in enumerate(board.rows) if any(map(selection.shows, row.runs))]
    return replace(
        board, rows=[board.rows[index] for index in kept], p_values=board.p_values[np.ix_(kept, kept)]
    )
