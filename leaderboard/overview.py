"""Several boards together."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import fmean

from leaderboard.board import Board, Row, value_cell
from leaderboard.row_names import sender
from leaderboard.tables import Cell, Table, to_csv

_CSV_START = ("task", "test", "name", "team", "role", "runs", "rank_best", "rank_worst", "cluster")


class Boards(list[Board]):
    """A list of boards. `notes` tells of runs that belong on none of them, or on one that has no row left."""

    def __init__(self, boards: Iterable[Board] = (), notes: Iterable[str] = ()) -> None:
        super().__init__(boards)
        self.notes = list(notes)

    def __repr__(self) -> str:
        return "\n".join([*map(repr, self), *self.notes]) or "[]"

    def _repr_html_(self) -> str | None:
        return "".join(board._repr_html_() for board in self) or None

    @property
    def all_notes(self) -> list[str]:
        """A note that does not hold for every board says which it is about."""
        about: dict[str, list[str]] = defaultdict(list)
        for board in self:
            for note in board.notes:
                about[note].append(board.title)
        placed = [
            note if len(titles) >= len(self) else f"{note} ({'; '.join(titles)})"
            for note, titles in about.items()
        ]
        return list(dict.fromkeys([*placed, *self.notes]))

    def to_csv(self) -> str:
        """All boards in one table, unrounded."""
        keys = list(dict.fromkeys(key for board in self for key in board.scales))
        records = [record for board in self for record in board.records(keys)]
        return to_csv(list(records[0] if records else _CSV_START), [list(r.values()) for r in records])

    def overview(self) -> Table:
        """Each system on every board. There is a mean only with a score on all of them, in one metric."""
        found: dict[str, dict[int, Row]] = defaultdict(dict)
        for column, board in enumerate(self):
            seen: Counter[str] = Counter()
            for row in board.rows:
                label = sender(row.first, row.name)
                seen[label] += 1
                found[label if seen[label] == 1 else f"{label} ({seen[label]})"][column] = row
        comparable, has_novel = len({b.metric for b in self}) == 1, any(r.novel for b in self for r in b.rows)
        complete = {label: list(rows.values()) for label, rows in found.items() if len(rows) == len(self)}

        def mean(label: str, novel: bool = False) -> float | None:
            if not (comparable and label in complete):
                return None
            return fmean(((novel and row.novel) or row.scores)[self[0].metric] for row in complete[label])

        sign = -1 if self and self[0].scales[self[0].metric].higher_is_better else 1
        rows = [
            [
                Cell(label),
                value_cell(mean(label), self[0].scales[self[0].metric]),
                *(
                    value_cell(r.scores[b.metric] if (r := found[label].get(n)) else None, b.scales[b.metric])
                    for n, b in enumerate(self)
                ),
                *([value_cell(mean(label, novel=True), self[0].scales[self[0].metric])] if has_novel else []),
            ]
            for label in sorted(found, key=lambda label: (mean(label) is None, sign * (mean(label) or 0)))
        ]
        header = ["Name", "Mean", *(f"{board.title} {board.scales[board.metric].label}" for board in self)]
        notes = ["A mean needs a score on every board, all in one metric.", *self.all_notes]
        return Table("Overview", header + (["Novel mean"] if has_novel else []), rows, 1, notes=notes)
