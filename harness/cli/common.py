"""Arguments that several commands take, the workspace that they open, and JSON output."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from harness.core import settings
from harness.core.errors import UsageError

if TYPE_CHECKING:
    from harness.api.workspace import Workspace

_TASK_HELP = "A task file, or the name of a task that the workspace has seen."
_TASKS_HELP = f"{_TASK_HELP} Repeat it for several, or name a folder of task files."
_earlier_root: list[Path] = []
"""`--workspace`, if it came before the command's name."""

Root = Annotated[
    Path | None,
    typer.Option(
        "--workspace", help=f"Where output goes (default: ${settings.WORKSPACE_VARIABLE}, or ./workspace)."
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
Run = Annotated[str, typer.Argument(metavar="RUN", help="A run's id, the start of one, or a run's name.")]
TaskName = Annotated[str, typer.Option("--task", help=_TASK_HELP)]
RunsTask = Annotated[str | None, typer.Option("--task", help="Picks among runs of one name, by their task.")]
Tasks = Annotated[list[str], typer.Option("--task", help=_TASKS_HELP)]
MaybeTasks = Annotated[list[str] | None, typer.Option("--task", help=_TASKS_HELP)]
TestName = Annotated[str | None, typer.Option("--test", help="The test set's name in the task file.")]
Team = Annotated[str | None, typer.Option("--team", help="The team's name.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Set an option; see `harness systems NAME`."),
]
Device = Annotated[settings.Device, typer.Option(help="auto takes a GPU if there is one.")]


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _refuse_repeats(self, ctx, args)
        return super().parse_args(ctx, args)


class Group(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _refuse_repeats(self, ctx, args)
        return super().parse_args(ctx, args)


def _refuse_repeats(command: TyperCommand | TyperGroup, ctx: Any, args: list[str]) -> None:
    """The parser would keep the last of two values for a flag that takes one, and drop the first."""
    given: list[Any] = [] if ctx.resilient_parsing else command.make_parser(ctx).parse_args(list(args))[2]
    for option in given:
        if given.count(option) > 1 and not (option.multiple or option.is_flag):
            raise UsageError(f"{option.opts[-1]} was given more than once, but takes one value here.")


def global_options(workspace: Root = None) -> None:
    _earlier_root[:] = [workspace] if workspace else []


@contextmanager
def open_workspace(root: Path | None) -> Iterator["Workspace"]:
    """The workspace, with its progress on the terminal. Render the results after leaving this."""
    from harness.api.workspace import Workspace
    from harness.cli.progress import shown_progress

    if len(roots := {path.resolve() for path in (*_earlier_root, root) if path}) > 1:
        raise UsageError("--workspace was given more than once, but takes one value.")
    with shown_progress() as progress:
        yield Workspace(next(iter(roots), None), progress)


def assignments(items: Iterable[str] | None, flag: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for key, value in (assignment(item, flag) for item in items or ()):
        if values.setdefault(key, value) != value:
            raise UsageError(f"{flag} gives {key} two values. Give it one.")
    return values


def assignment(item: str, flag: str) -> tuple[str, str]:
    key, equals, value = item.partition("=")
    if not equals or not key.strip():
        raise UsageError(f"{flag} takes KEY=VALUE, not '{item}'.")
    return key.strip(), value


def ask(question: str, flag: str, default: str | None = None) -> str:
    """`flag` is what settles the question where there is no one to ask."""
    try:
        return str(typer.prompt(question, default=default, show_default=False, err=True)).strip()
    except typer.Abort:
        if sys.stdin.isatty():
            raise
        raise UsageError(f"There is no one to ask. Pass {flag}.") from None


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, ensure_ascii=False, indent=2, allow_nan=False, default=str))
