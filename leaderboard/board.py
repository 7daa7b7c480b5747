"""A board: runs that can fairly be compared, ranked with their uncertainty."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from harness.core.errors import listing
from harness.metrics.aggregation import RATINGS, Array, Scale
from harness.metrics.resampling import mean_score
from harness.metrics.significance import ALPHA
from harness.workspace.record import Record
from harness.workspace.testsets import Keys
from leaderboard.row_names import sender, shortened
from leaderboard.slices import Slice
from leaderboard.tables import Cell, Table, to_html, to_pandas, to_text

if TYPE_CHECKING:
    import pandas

Statistics = dict[str, list[Array]]
"""By metric, the segment statistics of each of a row's runs."""
REPLACED = "Replaced by a later file"
_NAMED_RUNS = 20


@dataclass(frozen=True)
class Row:
    """One configuration: a submitted file, or the mean of runs that differ only in seed."""

    name: str
    runs: list[Record]
    scores: dict[str, float]
    spread: dict[str, float]
    """The standard deviation over seeds; empty for one run."""
    intervals: dict[str, tuple[float, float]]
    rank: tuple[int, int]
    cluster: int
    behind: bool
    """Whether it is behind the first row, by a test that holds for the whole board."""
    novel: dict[str, float]
    """The scores on the novel slice, where that is known and is only a part of the test set."""
    statistics: Statistics = field(repr=False, compare=False)

    @property
    def first(self) -> Record:
        return self.runs[0]

    @property
    def rank_text(self) -> str:
        best, worst = self.rank
        return str(best) if best == worst else f"{best}–{worst}"


@dataclass(frozen=True, repr=False, eq=False)
class Board:
    task: str
    test: str
    title: str
    test_hash: str
    slice: str
    """Such as `domain=news`. Empty for the whole test set."""
    metric: str
    """The key of the metric that it is ranked by."""
    scales: dict[str, Scale]
    signatures: dict[str, str]
    rows: list[Row]
    p_values: Array
    """[rows, rows], on `metric`."""
    remarks: list[str]
    mentions: dict[str, list[str]]
    """Notes that name runs, such as those that have no row. For each, the runs."""
    keys: Keys
    """What its segments can be sliced by."""

    @property
    def notes(self) -> list[str]:
        """What a reader must know beside the rows."""
        return [*self.remarks, *absence_notes(self.mentions)]

    def __repr__(self) -> str:
        return to_text(self.table())

    def _repr_html_(self) -> str:
        return to_html(self.table())

    def as_json(self) -> list[dict[str, Any]]:
        return [
            {
                "task": self.task,
                "test": self.test,
                "name": row.name,
                "runs": [run.id for run in row.runs],
                **{
                    key: getattr(row, key)
                    for key in ("rank", "cluster", "behind", "scores", "intervals", "spread", "novel")
                },
                **{key: getattr(row.first, key) for key in ("system", "team", "role", "source", "target")},
                "metric": self.metric,
                "test_hash": self.test_hash,
                "board": self.title,
                "slice": self.slice or None,
            }
            for row in self.rows
        ]

    def records(self, keys: list[str] | None = None) -> list[dict[str, object]]:
        """One flat record for each row, unrounded, with columns for these metrics or else for its own."""
        records = []
        for row in self.rows:
            record: dict[str, object] = {"task": self.task, "test": self.test, "name": row.name}
            record |= {
                "team": row.first.team,
                "role": row.first.role,
                "runs": " ".join(r.id for r in row.runs),
            }
            record |= {"rank_best": row.rank[0], "rank_worst": row.rank[1], "cluster": row.cluster}
            for key in keys or self.scales:
                low, high = row.intervals.get(key, (None, None))
                record |= {key: row.scores.get(key), f"{key}_low": low, f"{key}_high": high}
                record[f"{key}_spread"] = row.spread.get(key)
            records.append(
                record
                | {"board": self.title, "novel": row.novel.get(self.metric), "slice": self.slice or None}
            )
        return records

    def to_pandas(self) -> "pandas.DataFrame":
        """A `name` column, one for each metric's key, and the ranks and intervals."""
        return to_pandas(self.records())

    def table(self, for_paper: bool = False) -> Table:
        """A table `for_paper` names each row by its team and role, where it has them, and not by its file."""
        keys, scale = (
            [self.metric, *(key for key in self.scales if key != self.metric)],
            self.scales[self.metric],
        )
        shown = () if for_paper else ("team", "role")
        details = [name for name in shown if any(getattr(row.first, name) for row in self.rows)]
        has_seeds, best = any(row.spread for row in self.rows), {key: self._best(key) for key in keys}
        has_novel, rows = any(row.novel for row in self.rows), []
        for index, row in enumerate(self.rows):
            cells = [
                Cell(row.rank_text, value=index),
                Cell(sender(row.first, row.name) if for_paper else row.name),
            ]
            cells += [Cell(getattr(row.first, name) or "") for name in details]
            if has_seeds:
                cells.append(Cell(str(len(row.runs)), value=len(row.runs)))
            ranked, *others = (_score_cell(row, key, self.scales[key], best[key]) for key in keys)
            if row.behind:
                ranked = Cell(f"{ranked.text}†", value=ranked.value)
            (low, high), novel = row.intervals[self.metric], [value_cell(row.novel.get(self.metric), scale)]
            interval = Cell(f"{scale.text(low)}{' to ' if low < 0 else '–'}{scale.text(high)}", value=low)
            rows.append([*cells, ranked, interval, *others, *(novel if has_novel else [])])
        label, *labels = (self.scales[key].label for key in keys)
        header = [
            "Rank",
            "Name",
            *map(str.title, details),
            *(["Seeds"] if has_seeds else []),
            label,
            "95%",
            *labels,
        ]
        if has_novel:
            header.append(f"Novel {label}")
        test = "Mann-Whitney" if scale.aggregation == RATINGS else "paired bootstrap"
        note = f"Ranked by {label}. † behind the first row ({test}, p under {ALPHA} for the whole board)."
        if has_seeds:
            note += " ± is the standard deviation over seeds, which the test counts too."
        rules = frozenset(i for i in range(1, len(rows)) if self.rows[i].cluster != self.rows[i - 1].cluster)
        mentions = {
            text: runs for text, runs in self.mentions.items() if not (for_paper and text == REPLACED)
        }
        notes = [note, *self.remarks, *absence_notes(mentions)]
        return Table(self.title, header, rows, 2 + len(details), rules, notes)

    def with_short_names(self) -> "Board":
        names = shortened([row.name for row in self.rows])
        return replace(self, rows=[replace(row, name=n) for row, n in zip(self.rows, names, strict=True)])

    @property
    def labels(self) -> list[str]:
        """The rows' names, for where no team is shown: one that several rows have comes with its team."""
        uses = Counter(row.name for row in self.rows)
        return [
            f"{row.first.team} {row.name}" if row.first.team and uses[row.name] > 1 else row.name
            for row in self.rows
        ]

    def breakdown(self, key: str) -> Table:
        """Each row's score for each value of a key, with no test."""
        parts, scale = Slice().split(key, self.keys[key]), self.scales[self.metric]
        columns = [
            [
                scores_within(row.statistics, part.segments or (), {self.metric: scale}).get(self.metric)
                for row in self.rows
            ]
            for part in parts.values()
        ]
        pick = max if scale.higher_is_better else min
        tops = [pick((score for score in column if score is not None), default=None) for column in columns]
        rows = [
            [
                Cell(label),
                *(value_cell(score, scale, top) for score, top in zip(scores, tops, strict=True)),
            ]
            for label, *scores in zip(self.labels, *columns, strict=True)
        ]
        header = ["Name", *(f"{value} ({len(part.segments or ()):,})" for value, part in parts.items())]
        return Table(f"{scale.label} by {key}", header, rows, 1)

    def _best(self, key: str) -> float | None:
        scores = (row.scores[key] for row in self.rows if key in row.scores)
        return (max if self.scales[key].higher_is_better else min)(scores, default=None)


def absence_notes(absent: dict[str, list[str]]) -> list[str]:
    return [f"{reason}: {listing(runs, _NAMED_RUNS)}." for reason, runs in absent.items() if runs]


def within(statistics: Statistics, segments: Sequence[int] | None, scales: Mapping[str, Scale]) -> Statistics:
    """On these segments, or else on all. A metric that has rated none of them is left out."""
    rows = slice(None) if segments is None else list(segments)
    taken = {key: [run[rows] for run in statistics[key]] for key in scales if key in statistics}
    return {key: runs for key, runs in taken.items() if all(map(scales[key].covers, runs))}


def scores_within(
    statistics: Statistics, segments: Sequence[int], scales: Mapping[str, Scale]
) -> dict[str, float]:
    return {key: mean_score(scales[key], runs) for key, runs in within(statistics, segments, scales).items()}


def value_cell(value: float | None, scale: Scale, best: float | None = None) -> Cell:
    return Cell("") if value is None else Cell(scale.text(value), value == best, value)


def _score_cell(row: Row, key: str, scale: Scale, best: float | None) -> Cell:
    cell = value_cell(row.scores.get(key), scale, best)
    if key not in row.spread:
        return cell
    return replace(cell, text=f"{cell.text} ±{row.spread[key]:.{scale.digits(row.scores[key])}f}")
