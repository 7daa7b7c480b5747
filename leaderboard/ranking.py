"""From stored scores to boards, with WMT's rank ranges and clusters."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from harness.core.errors import HarnessError, suggest
from harness.metrics import resampling
from harness.metrics.aggregation import Array
from harness.workspace.lookup import configurations
from harness.workspace.record import Record
from harness.workspace.statistics import unpack
from leaderboard.board import ALPHA, Board, Row, absence_notes
from leaderboard.groups import Group, Selection, group_runs
from leaderboard.index import Snapshot
from leaderboard.overview import Boards
from leaderboard.row_names import row_names

_USUAL_METRICS = ("chrf", "accuracy")


def build_boards(
    snapshot: Snapshot, selection: Selection, rank_by: Callable[[Record], str | None], public: bool = False
) -> Boards:
    """`rank_by` gives the metric that a run's task ranks by. If `public`, names show no private option."""
    standing = [run for run in snapshot.runs if not run.withdrawn and run.id not in snapshot.replaced]
    groups, asked = group_runs(standing, selection), (selection.metric or "").strip().lower()
    known = {key for group in groups for key in group.scales}
    if asked and groups and asked not in known:
        raise HarnessError(f"No run here was scored with {asked}. {suggest(asked, known)}")
    boards, notes = [], absence_notes(_unreadable(snapshot, selection.tasks))
    for group in (group for group in groups if not asked or asked in group.scales):
        choices = (asked, rank_by(group.runs[0]), *_USUAL_METRICS, *group.scales)
        metric = next(key for key in choices if key and key in group.scales)
        board = _showing(_rank(group, metric, snapshot, public), selection)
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


def _rank(group: Group, metric: str, snapshot: Snapshot, public: bool) -> Board:
    statistics = {run.id: snapshot.statistics.get((run.id, group.test), {}) for run in group.runs}
    entrants = configurations(run for run in group.runs if metric in statistics[run.id])
    keys = [
        [key for key in group.scales if all(key in statistics[run.id] for run in runs)] for runs in entrants
    ]
    wanted = [
        (group.scales[key], [unpack(statistics[run.id][key]) for run in runs])
        for runs, row_keys in zip(entrants, keys, strict=True)
        for key in row_keys
    ]
    remaining = iter(resampling.estimate(wanted) if wanted else ())
    estimates = [{key: next(remaining) for key in row_keys} for row_keys in keys]
    sign = -1 if group.scales[metric].higher_is_better else 1
    order = sorted(range(len(entrants)), key=lambda index: sign * estimates[index][metric].score)
    p_values = (
        resampling.p_values([estimates[index][metric] for index in order]) if order else np.ones((0, 0))
    )
    wins, names = beats(p_values), row_names([runs[0] for runs in entrants], public)
    rows = [
        Row(
            names[index],
            entrants[index],
            {key: e.score for key, e in estimates[index].items()},
            {key: e.spread for key, e in estimates[index].items() if e.spread is not None},
            {key: resampling.interval(e.samples) for key, e in estimates[index].items()},
            rank,
            cluster,
        )
        for index, rank, cluster in zip(order, rank_ranges(wins), clusters(wins), strict=True)
    ]
    absent = _absences(group, metric, entrants, snapshot) | _unreadable(snapshot, [group.task])
    identity = (group.task, group.test, group.title, group.example.test_hash)
    return Board(*identity, metric, group.scales, group.signatures, rows, p_values, group.notes, absent)


def _absences(
    group: Group, metric: str, entrants: Sequence[Sequence[Record]], snapshot: Snapshot
) -> dict[str, list[str]]:
    """The runs that have scores for the board but no row under their name, by reason."""
    ranked = {run.id for runs in entrants for run in runs}
    absent = [run for run in group.runs if run.id not in ranked]
    lacking = [run for run in absent if metric not in run.tests[group.test].scores]
    damaged = [
        run for run in absent if run not in lacking and (run.id, group.test) not in snapshot.statistics
    ]
    here = {run.id for run in group.runs}
    rescore = f"harness rescore --task {group.task}"
    kinds = {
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
