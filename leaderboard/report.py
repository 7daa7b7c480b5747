"""The leaderboard as a static site that needs no network."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2

from harness.core.errors import HarnessError
from harness.core.files import write_text
from harness.metrics.aggregation import RATINGS
from harness.metrics.significance import ALPHA, beats
from leaderboard import plots
from leaderboard.board import Board
from leaderboard.overview import Boards
from leaderboard.row_names import public_options
from leaderboard.tables import Table

if TYPE_CHECKING:
    from leaderboard.correlation import Correlations

_MOST_VALUES = 12
"""A key with more values, such as the document, gets no table unless the boards are made by it."""
_MOST_COMPARED = 40
"""Rows in the head-to-head table, which grows with their square."""
_MARK = '<meta name="generator" content="harness">'
_PAGES = ("index.html", "runs/*.html", "segments/*.html")


@dataclass(frozen=True)
class Texts:
    """A board's segments, for the side-by-side view."""

    sources: list[str]
    outputs: list[list[str]]
    """For each row of the board."""
    references: list[list[str]]


def write_report(boards: Boards, folder: Path, texts: Mapping[int, Texts], all_options: bool) -> Path:
    """Write the site over any earlier one. `texts` is keyed by the board's place in `boards`."""
    pages = dict(_pages(boards, texts, all_options))
    earlier = [path for pattern in _PAGES for path in folder.glob(pattern)]
    ours = [path for path in earlier if _MARK.encode() in path.read_bytes()[:300]]
    in_the_way = [path for path in earlier if path.relative_to(folder).as_posix() in pages]
    if foreign := [path for path in in_the_way if path not in ours]:
        raise HarnessError(
            f"{foreign[0]} is not from an earlier report, so it is left alone. Use another folder."
        )
    for path in ours:  # An earlier report may hold what this one must not.
        path.unlink()
    for name, page in pages.items():
        write_text(folder / name, page)
    return folder / "index.html"


def _pages(boards: Boards, texts: Mapping[int, Texts], all_options: bool) -> Iterator[tuple[str, str]]:
    runs = {run.id: run for board in boards for row in board.rows for run in row.runs}
    links = {run_id: f"runs/{number}.html" for number, run_id in enumerate(runs, start=1)}
    boards = Boards((board.with_short_names() for board in boards), boards.notes)
    overview = boards.overview() if len(boards) > 1 else None
    row_links = [[(links[row.first.id], row.first.name) for row in board.rows] for board in boards]
    yield "index.html", _render("index", boards=boards, row_links=row_links, texts=texts, overview=overview)
    for run in runs.values():
        places = [(b, row) for b in boards for row in b.rows if run.id in (r.id for r in row.runs)]
        options = run.options if all_options else public_options(run)
        yield links[run.id], _render("run", run=run, options=options, places=places, links=links)
    for number, segments in texts.items():
        board = boards[number]
        data = {"names": board.labels, **vars(segments)}
        yield f"segments/{number + 1}.html", _render("segments", board=board, data=data)


def _breakdowns(board: Board) -> list[Table]:
    return [
        board.breakdown(key)
        for key, values in board.keys.items()
        if 1 < len(set(values) - {""}) <= _MOST_VALUES
    ]


def _correlations(board: Board) -> list["Correlations"]:
    rated = [key for key, scale in board.scales.items() if scale.aggregation == RATINGS]
    if not rated or board.slice:
        return []
    from leaderboard.correlation import correlate  # It loads scipy.

    return [correlate(board, key) for key in rated]


def _render(page: str, **values: object) -> str:
    return environment().get_template(f"{page}.html").render(values)


@cache
def environment() -> jinja2.Environment:
    """The submission site builds on these templates too."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("leaderboard"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(
        plots=plots,
        alpha=ALPHA,
        beats=beats,
        breakdowns=_breakdowns,
        correlations=_correlations,
        most_compared=_MOST_COMPARED,
    )
    return templates
