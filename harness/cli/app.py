"""The `harness` command: its list of commands, and the one place where errors become messages."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Callable

import typer

from harness.cli import boards, competition, ratings, runs, submissions, systems, tasks, training
from harness.cli.common import Command, Group, global_options
from harness.core.errors import HarnessError, UsageError, naming_path
from harness.core.progress import printable

app = typer.Typer(
    help="Train, score, rank and submit systems for low-resource shared tasks.\n\n"
    "Start with: harness run baseline",
    cls=Group,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.callback()(global_options)
_COMMANDS: dict[str, tuple[Callable[..., None], ...]] = {
    "Train": (
        training.run,
        training.resume,
        training.predict,
        training.sweep,
        training.augment,
        systems.systems,
    ),
    "Send and receive": (
        submissions.score,
        submissions.validate,
        submissions.pack,
        competition.send,
        submissions.submit,
        submissions.rescore,
        ratings.import_scores,
    ),
    "Look at results": (
        boards.leaderboard,
        runs.show,
        boards.compare,
        ratings.correlate,
        boards.sql,
        boards.report,
    ),
    "Run a competition": (competition.serve, competition.export),
    "Keep house": (runs.runs, runs.rename, runs.withdraw, runs.restore, runs.delete, runs.clean),
}
for _panel, _commands in _COMMANDS.items():
    for _command in _commands:
        app.command(cls=Command, rich_help_panel=_panel)(_command)
app.add_typer(tasks.app, name="task", rich_help_panel="Train")
app.add_typer(competition.teams, name="team", rich_help_panel="Run a competition")


def main() -> None:
    gc.set_threshold(10_000)  # Imports and corpora make many objects, and next to no garbage.
    atexit.register(gc.freeze)  # Spares the last collection, a good part of a short command.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    try:
        with naming_path("standard output"):
            app(prog_name="harness")
    except HarnessError as error:
        notes = getattr(error, "__notes__", [])
        typer.echo(printable("\n".join([f"Error: {error}", *notes])), err=True)
        sys.exit(2 if isinstance(error, UsageError) else 1)
