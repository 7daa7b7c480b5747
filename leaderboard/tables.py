"""Boards as tables of text, and those as CSV, Markdown and LaTeX. Users' text stays text in each."""

import csv
import io
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from harness.metrics import METRICS
from leaderboard.board import Board, Row
from leaderboard.ranking import ALPHA

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "†": r"$^\dagger$",
    "–": "--",
    **{character: "\\" + character for character in "&%$#_{}"},
}


@dataclass(frozen=True)
class Cell:
    text: str
    best: bool = False
    value: float | None = None


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[Cell]]
    labels: int
    """How many columns at the left hold words, not numbers."""
    rules: frozenset[int] = frozenset()
    """Rows that start a new cluster."""
    note: str = ""

    @property
    def values(self) -> list[list[object]]:
        """Each cell's number, else its text, else None."""
        return [
            [cell.text or None if cell.value is None else cell.value for cell in row] for row in self.rows
        ]

    def as_json(self) -> list[dict[str, object]]:
        return [dict(zip(self.header, row, strict=True)) for row in self.values]


def rank_text(rank: tuple[int, int]) -> str:
    return str(rank[0]) if rank[0] == rank[1] else f"{rank[0]}–{rank[1]}"


def board_table(board: Board) -> Table:
    keys = [board.metric.key, *(key for key in board.signatures if key != board.metric.key)]
    details = [name for name in ("team", "role") if any(getattr(row.first, name) for row in board.rows)]
    seeds = any(row.spread for row in board.rows)
    best = {
        key: (max if METRICS[key].higher_is_better else min)(
            (row.scores[key] for row in board.rows if key in row.scores), default=None
        )
        for key in keys
    }
    rows = []
    for index, row in enumerate(board.rows):
        scores = [_score(row, key, best[key]) for key in keys]
        if board.p_values[0, index] < ALPHA:
            scores[0] = Cell(f"{scores[0].text}†", value=scores[0].value)
        low, high = row.intervals[keys[0]]
        scores.insert(1, Cell(f"{low:.1f}–{high:.1f}", value=low))
        words = [Cell(row.name), *(Cell(getattr(row.first, name) or "") for name in details)]
        count = [Cell(str(len(row.runs)), value=len(row.runs))] if seeds else []
        rows.append([Cell(rank_text(row.rank), value=index), *words, *count, *scores])
    metrics = [METRICS[key].label for key in keys]
    header = ["Rank", "Name", *map(str.title, details), *["Seeds"] * seeds, metrics[0], "95%", *metrics[1:]]
    rules = frozenset(i for i in range(1, len(rows)) if board.rows[i].cluster != board.rows[i - 1].cluster)
    note = (
        f"Ranked by {metrics[0]}. † significantly behind the first row (paired bootstrap, p under {ALPHA})."
    )
    note += " ± is the standard deviation over seeds." * seeds
    return Table(board.title, header, rows, 2 + len(details), rules, note)


def _score(row: Row, key: str, best: float | None) -> Cell:
    if key not in row.scores:
        return Cell("")
    spread = f" ±{row.spread[key]:.1f}" if key in row.spread else ""
    return Cell(f"{row.scores[key]:.1f}{spread}", row.scores[key] == best, row.scores[key])


def overview(boards: Sequence[Board]) -> Table:
    """Each system on every board. There is a mean only with a score on all of them, in one metric."""
    scores: dict[str, dict[int, float]] = defaultdict(dict)
    for column, board in enumerate(boards):
        seen: Counter[str] = Counter()
        for row in board.rows:
            run = row.first
            label = " ".join(filter(None, [run.team, run.role or row.name]))
            seen[label] += 1
            distinct = label if seen[label] == 1 else f"{label} ({seen[label]})"
            scores[distinct][column] = row.scores[board.metric.key]
    comparable = len({board.metric.key for board in boards}) == 1
    means = {
        label: fmean(own.values()) for label, own in scores.items() if comparable and len(own) == len(boards)
    }
    sign = -1 if boards and boards[0].metric.higher_is_better else 1

    def cell(value: float | None) -> Cell:
        return Cell("") if value is None else Cell(f"{value:.1f}", value=value)

    order = sorted(scores, key=lambda label: (label not in means, sign * means.get(label, 0)))
    rows = [
        [Cell(label), cell(means.get(label)), *map(cell, map(scores[label].get, range(len(boards))))]
        for label in order
    ]
    header = ["Name", "Mean", *(f"{board.title} {board.metric.label}" for board in boards)]
    return Table("Overview", header, rows, 1, note="A mean needs a score on every board, all in one metric.")


def board_csv(boards: Sequence[Board]) -> str:
    """All boards in one table, unrounded."""
    keys = [key for key in METRICS if any(key in board.signatures for board in boards)]
    header = ["task", "test", "name", "team", "role", "runs", "rank_best", "rank_worst", "cluster"]
    header += [key + part for key in keys for part in ("", "_low", "_high", "_spread")]
    rows: list[list[object]] = []
    for board in boards:
        for row in board.rows:
            rows.append([board.task, board.test, row.name, row.first.team, row.first.role])
            rows[-1] += [" ".join(run.id for run in row.runs), *row.rank, row.cluster]
            for key in keys:
                rows[-1] += [row.scores.get(key), *row.intervals.get(key, (None, None)), row.spread.get(key)]
    return to_csv(header, rows)


def to_csv(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """An apostrophe goes before text that a spreadsheet would run as a formula."""
    buffer = io.StringIO()
    for row in [header, *rows]:
        cells = [f"'{v}" if isinstance(v, str) and v.lstrip().startswith(tuple("=+-@")) else v for v in row]
        csv.writer(buffer).writerow(cells)
    return buffer.getvalue().replace("\r\n", "\n")


def to_markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", " ".join(text.split()))

    lines = [
        [escaped(title) for title in table.header],
        ["---" if column < table.labels else "--:" for column in range(len(table.header))],
        *(
            [f"**{escaped(cell.text)}**" if cell.best else escaped(cell.text) for cell in row]
            for row in table.rows
        ),
    ]
    body = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return f"### {escaped(table.title)}\n\n{body}\n{table.note}\n"


def to_latex(table: Table) -> str:
    """A booktabs table, with a rule between clusters."""

    def escaped(text: str) -> str:
        return "".join(_LATEX.get(character, character) for character in " ".join(text.split()))

    columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
    lines = [r"\begin{table}", r"\centering", rf"\begin{{tabular}}{{{columns}}}", r"\toprule"]
    lines.append(" & ".join(map(escaped, table.header)) + r" \\")
    for index, row in enumerate(table.rows):
        lines += [r"\midrule"] * (index == 0 or index in table.rules)
        cells = (rf"\textbf{{{escaped(cell.text)}}}" if cell.best else escaped(cell.text) for cell in row)
        lines.append(" & ".join(cells) + r" \\")
    caption = rf"\caption{{{escaped(table.title)}. {escaped(table.note)}}}"
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", caption, r"\end{table}", ""])
