"""The leaderboard as a static site that needs no network."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import jinja2

from harness.core.errors import HarnessError
from harness.core.files import write_text
from harness.core.record import Record
from harness.metrics import METRICS
from leaderboard import plots, tables
from leaderboard.board import Board, Row, mark
from leaderboard.ranking import ALPHA

_MARK = '<meta name="generator" content="harness">'
_PAGES = ("index.html", "runs/*.html", "segments/*.html")


@dataclass(frozen=True)
class Texts:
    """A board's segments, for the side-by-side view."""

    sources: list[str]
    outputs: list[list[str]]
    """For each row of the board."""
    references: list[list[str]]


def write_report(
    boards: Sequence[Board], folder: Path, texts: Mapping[int, Texts], hidden_teams: Sequence[str] | None
) -> Path:
    """Write the site over any earlier one. `texts` is keyed by board. `hidden_teams` makes it anonymous."""
    if hidden_teams is not None:
        boards, hide = _anonymous(boards), _masker(hidden_teams)
        texts = {
            number: replace(own, outputs=[list(map(hide, lines)) for lines in own.outputs])
            for number, own in texts.items()
        }
    pages = dict(_pages(boards, texts))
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


def _pages(boards: Sequence[Board], texts: Mapping[int, Texts]) -> Iterator[tuple[str, str]]:
    runs = {run.id: run for board in boards for row in board.rows for run in row.runs}
    links = {run_id: f"runs/{number}.html" for number, run_id in enumerate(runs, start=1)}
    overview = tables.overview(boards) if len(boards) > 1 else None
    yield "index.html", _render("index", boards=boards, links=links, texts=texts, overview=overview)
    for run in runs.values():
        places = [(b, row) for b in boards for row in b.rows if any(own.id == run.id for own in row.runs)]
        yield links[run.id], _render("run", run=run, places=places, links=links)
    for number, own in texts.items():
        board = boards[number]
        data = {"names": [row.name for row in board.rows], **vars(own)}
        yield f"segments/{number + 1}.html", _render("segments", board=board, data=data)


def _render(page: str, **values: object) -> str:
    return _environment().get_template(f"{page}.html").render(values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("leaderboard"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(plots=plots, tables=tables, alpha=ALPHA, metrics=METRICS)
    return environment


def _anonymous(boards: Sequence[Board]) -> list[Board]:
    """New records that hold only what no team has written: scores, seeds and learning curves."""
    systems: dict[object, str] = {}
    ids: dict[str, str] = {}

    def blank(run: Record) -> Record:
        name = systems.setdefault((run.team, run.role or run.fingerprint), f"System {len(systems) + 1}")
        run_id = ids.setdefault(run.id, str(len(ids) + 1))
        public = Record(run_id, name, "", run.task, run.source, run.target, run.rank_by, "", run.seed)
        return replace(public, tests=run.tests, stats={"curve": run.stats.get("curve", [])}, created="")

    def rows(board: Board) -> Iterator[Row]:
        for row in board.rows:
            runs = [blank(run) for run in row.runs]
            yield replace(row, name=runs[0].name + mark(row.first), runs=runs)

    return [replace(board, rows=list(rows(board))) for board in boards]


def _masker(teams: Sequence[str]) -> Callable[[str], str]:
    names = "|".join(map(re.escape, sorted(teams, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![^\W_])(?:{names})(?![^\W_])", re.IGNORECASE)
    return lambda text: pattern.sub("[team]", text) if teams else text
