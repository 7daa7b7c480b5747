"""Commands that look at stored results."""

import math
from pathlib import Path
from typing import Annotated, Literal

import typer

from harness.cli.common import AsJson, MaybeTask, Root, Run, TestName, open_workspace, print_json, record_json
from harness.core.errors import HarnessError

_EMPTY = "No scored run matches. Start with: harness run baseline"


def leaderboard(
    task: MaybeTask = None,
    test: TestName = None,
    metric: Annotated[str | None, typer.Option(help="Rank by this metric, not the task's.")] = None,
    team: Annotated[str | None, typer.Option(help="Show only this team's rows.")] = None,
    system: Annotated[str | None, typer.Option(help="Show only rows of this system or name.")] = None,
    direction: Annotated[
        str | None, typer.Option(metavar="SRC-TGT", help="Show only this direction.")
    ] = None,
    role: Annotated[
        Literal["primary", "contrastive"] | None, typer.Option(help="Rank only these runs.")
    ] = None,
    overview: Annotated[bool, typer.Option("--overview", help="One table across all the boards.")] = False,
    form: Annotated[Literal["table", "csv", "markdown", "latex", "json"], typer.Option("--format")] = "table",
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Rank the runs, with 95% intervals, rank ranges and clusters.

    Example: harness leaderboard --task as-en --test dev --format markdown
    """
    from harness.cli import terminal, views
    from leaderboard import board, tables

    selection = board.Selection(_task_name(task), test, direction, role, team, system, metric)
    boards = board.boards(open_workspace(root), selection)
    shown = [tables.overview(boards)] if overview else [tables.board_table(own) for own in boards]
    if as_json or form == "json":
        print_json(shown[0].as_json() if overview else [row for own in boards for row in own.as_json()])
    elif form == "csv":
        text = tables.to_csv(shown[0].header, shown[0].values) if overview else tables.board_csv(boards)
        typer.echo(terminal.printable(text), nl=False)
    elif not boards:
        terminal.tell(_EMPTY)
    elif form == "table":
        for number, own in enumerate(shown):
            typer.echo("\n" * bool(number), nl=False)
            views.board(own)
    else:
        text = "\n".join(map(tables.to_markdown if form == "markdown" else tables.to_latex, shown))
        typer.echo(terminal.printable(text), nl=False)


def show(run: Run, root: Root = None, as_json: AsJson = False) -> None:
    """Show one run in full.

    Example: harness show baseline-3f9a
    """
    workspace = open_workspace(root)
    record = workspace.find(run)
    if as_json:
        print_json(record_json(record, workspace))
        return
    from harness.cli import views
    from harness.runner import analysis
    from leaderboard import board

    views.outcome(record, workspace, board.boards(workspace, board.Selection(record.task, with_dev=True)))
    views.particulars(
        record, {name: analysis.spelling_cost(record, name, workspace) for name in record.tests}
    )


def compare(
    first: Run,
    second: Run,
    task: MaybeTask = None,
    test: TestName = None,
    examples: Annotated[
        int, typer.Option(min=0, metavar="N", help="Segments to show where each run wins most.")
    ] = 3,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Test the difference between two runs (the first less the second), and show where it lies.

    A name that several seeds of one configuration share stands for their mean.

    Example: harness compare baseline copy --test dev
    """
    from harness.cli import terminal, views
    from harness.runner import analysis

    workspace = open_workspace(root)
    within = _task_name(task)
    sides = [workspace.find_seeds(run, within) for run in (first, second)]
    found = analysis.differences(sides[0], sides[1], workspace, test)
    if as_json:
        print_json({name: {key: d.as_json() for key, d in own.items()} for name, own in found.items()})
        return
    for label, runs in zip("AB", sides, strict=True):
        mean = f", the mean of {len(runs)} seeds; details are of the first" * (len(runs) > 1)
        terminal.say(f"{label}: {runs[0].name} ({runs[0].id}){mean}")
    a, b = (runs[0] for runs in sides)
    for name, own in found.items():
        key = a.rank_by if a.rank_by in own else next(iter(own))
        has_texts = all(workspace.has_test_set(run.tests[name]) for run in (a, b))
        views.comparison(
            name, own, analysis.details(a, b, workspace, name, key, examples) if has_texts else None
        )


def sql(
    query: Annotated[
        str, typer.Argument(metavar="QUERY", help="A query over the views runs, scores and curves.")
    ],
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Query the results. It cannot write, or read other files.

    Example: harness sql "SELECT name, test, score FROM scores WHERE metric = 'chrf'"
    """
    from harness.cli.grid import table
    from leaderboard import store

    columns, rows = store.sql(open_workspace(root), query)
    if not as_json:
        table(columns, rows, labels=len(columns))
        return
    if len(set(columns)) < len(columns):
        raise HarnessError("Two columns have one name, which JSON cannot hold. Rename one with AS.")
    print_json([dict(zip(columns, map(_finite, row), strict=True)) for row in rows])


def report(
    out: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="Where the site goes.")],
    task: MaybeTask = None,
    test: TestName = None,
    outputs: Annotated[
        bool, typer.Option("--outputs", help="Publish sources and outputs, side by side.")
    ] = False,
    references: Annotated[bool, typer.Option("--references", help="Publish the references as well.")] = False,
    anonymous: Annotated[
        bool, typer.Option("--anonymous", help="Leave out all that could name a team.")
    ] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Write the leaderboard as a static web site. It holds no test text unless asked.

    Example: harness report -o site --anonymous
    """
    from harness.runner.analysis import board_texts
    from leaderboard import board
    from leaderboard.report import write_report

    workspace = open_workspace(root)
    if not (boards := board.boards(workspace, board.Selection(_task_name(task), test))):
        raise HarnessError(_EMPTY)
    texts = {
        n: board_texts(own, workspace, references) for n, own in enumerate(boards) if outputs or references
    }
    teams = sorted({record.team for record in workspace.records() if record.team}) if anonymous else None
    index = write_report(boards, out, texts, teams)
    if as_json:
        print_json({"index": str(index)})
    else:
        typer.echo(index)


def withdraw(run: Run, root: Root = None, as_json: AsJson = False) -> None:
    """Take a run off the boards without deleting it.

    Example: harness withdraw baseline-3f9a
    """
    _set_withdrawn(run, root, as_json, withdrawn=True)


def restore(run: Run, root: Root = None, as_json: AsJson = False) -> None:
    """Put a withdrawn run back on the boards.

    Example: harness restore baseline-3f9a
    """
    _set_withdrawn(run, root, as_json, withdrawn=False)


def _set_withdrawn(run: str, root: Path | None, as_json: bool, withdrawn: bool) -> None:
    from harness.runner.intake import set_withdrawn
    from leaderboard import store

    workspace = open_workspace(root)
    record = set_withdrawn(workspace.find(run), workspace, withdrawn)
    store.refresh(workspace)
    if as_json:
        print_json(record_json(record, workspace))
    else:
        typer.echo(f"{record.id} is {'withdrawn' if withdrawn else 'restored'}.")


def _task_name(task: str | None) -> str | None:
    if task is None or not (task.endswith(".toml") or Path(task).is_file()):
        return task
    from harness.core.task import load_task

    return load_task(Path(task)).name


def _finite(value: object) -> object:
    """JSON has no NaN or infinity."""
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    if isinstance(value, dict):
        return {str(key): _finite(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
