"""The `harness` command: its list of commands, and the one place where errors become messages."""

import atexit
import gc
import io
import os
import signal
import sys
from importlib import import_module

import typer

from harness.cli.common import Command, Group, global_options
from harness.core.errors import HarnessError, UsageError, naming_path
from harness.core.progress import printable

_PANELS = {
    "Train": {"training": "run resume predict sweep augment", "systems": "systems", "tasks": "task"},
    "Send and receive": {
        "submissions": "score validate pack submit rescore",
        "competition": "send",
        "ratings": "import-scores",
    },
    "Look at results": {"boards": "leaderboard compare sql report", "runs": "show", "ratings": "correlate"},
    "Run a competition": {"competition": "serve export team"},
    "Keep house": {"runs": "runs rename withdraw restore delete clean"},
}
"""The commands of each panel of the help, by their modules."""
_COMMANDS = {
    name: (panel, module)
    for panel, modules in _PANELS.items()
    for module, names in modules.items()
    for name in names.split()
}
_GROUPS = ("task", "team")


def application(wanted: str = "") -> typer.Typer:
    """With every command or, since that loads sooner, only with the `wanted` one if there is such."""
    app = typer.Typer(
        help="Train, score, rank and submit systems for low-resource shared tasks.\n\n"
        "Start with: harness run baseline",
        cls=Group,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
    )
    app.callback()(global_options)
    for name in [wanted] if wanted in _COMMANDS else _COMMANDS:
        panel, module_name = _COMMANDS[name]
        module = import_module(f"harness.cli.{module_name}")
        if name in _GROUPS:
            app.add_typer(module.group, name=name, rich_help_panel=panel)
        else:
            app.command(cls=Command, rich_help_panel=panel)(getattr(module, name.replace("-", "_")))
    return app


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
            application(*sys.argv[1:2])(prog_name="harness")
    except HarnessError as error:
        notes = getattr(error, "__notes__", [])
        typer.echo(printable("\n".join([f"Error: {error}", *notes])), err=True)
        sys.exit(2 if isinstance(error, UsageError) else 1)
