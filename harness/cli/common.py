"""Arguments that several commands take, and JSON output."""

import json
import logging
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

import typer

from harness.core.errors import UsageError
from harness.core.progress import log
from harness.core.record import Record
from harness.core.workspace import Workspace

_WORKSPACE = "HARNESS_WORKSPACE"
_TASK_HELP = "A task file, or the name of a task that the workspace has seen."

Root = Annotated[
    Path | None,
    typer.Option("--workspace", help=f"Where output goes (default: ${_WORKSPACE}, or ./workspace)."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
Run = Annotated[str, typer.Argument(metavar="RUN", help="A run's id, the start of one, or a run's name.")]
TaskName = Annotated[str, typer.Option("--task", help=_TASK_HELP)]
MaybeTask = Annotated[str | None, typer.Option("--task", help=_TASK_HELP)]
Tasks = Annotated[list[str], typer.Option("--task", help=f"{_TASK_HELP} Repeat it for several directions.")]
TestName = Annotated[str | None, typer.Option("--test", help="The test set's name in the task file.")]
Team = Annotated[str | None, typer.Option("--team", help="The team's name.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Set an option; see `harness systems NAME`."),
]
Device = Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="auto takes a GPU if there is one.")]


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from harness.cli.terminal import tell

        warning = record.levelno >= logging.WARNING
        tell("Warning: " * warning + record.getMessage(), "yellow" if warning else "dim")


def global_options(workspace: Root = None) -> None:
    if workspace:
        os.environ[_WORKSPACE] = str(workspace)
    log.handlers, log.propagate = [_StandardError(logging.INFO)], False
    log.setLevel(logging.INFO)


def open_workspace(root: Path | None) -> Workspace:
    return Workspace((root or Path(os.environ.get(_WORKSPACE) or "workspace")).resolve())


def assignments(items: Iterable[str] | None, flag: str) -> dict[str, str]:
    values = {}
    for item in items or ():
        key, equals, value = item.partition("=")
        if not equals or not key.strip():
            raise UsageError(f"{flag} takes KEY=VALUE, not '{item}'.")
        values[key.strip()] = value
    return values


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, ensure_ascii=False, indent=2, allow_nan=False, default=str))


def record_json(record: Record, workspace: Workspace) -> dict[str, object]:
    return record.as_json(workspace.run(record.id).path)
