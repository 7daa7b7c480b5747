import os
import subprocess
import sys

import pytest
import typer

from harness.cli.app import application
from tests.support import HARNESS, toy_task

HEAVY = {"torch", "nltk", "transformers", "numba", "sacrebleu", "pyarrow", "sklearn"}


def imported(*arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "harness", *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return {line.split("|")[-1].strip() for line in done.stderr.splitlines()}


@pytest.mark.parametrize("command", ["--help", "leaderboard", "systems"])
def test_quick_commands_load_nothing_heavy(cli, command):
    cli("run", "copy", "--task", toy_task())
    modules = imported(command)
    assert "typer" in modules and not modules & HEAVY


def test_commands_that_only_handle_files_never_load_a_model_library(cli):
    task = toy_task()
    cli("run", "copy", "--task", task)
    commands = [
        ("score", "toy.test.xx", "--ref", "toy.test.en", "--lang", "en"),
        ("validate", "toy.test.en", "--task", task),
        ("submit", "toy.test.en", "--task", task),
        ("leaderboard",),
        ("report", "-o", "site", "--references"),
    ]
    for command in commands:
        modules = imported(*command)
        assert "numpy" in modules and not modules & {"torch", "transformers", "nltk", "pandas"}, command


def test_importing_the_package_and_asking_for_help_load_next_to_nothing():
    code = "import sys, harness; print([name for name in sys.modules if name.startswith('harness.')])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
    assert not imported("--help") & {"numpy", "pydantic", "duckdb"}


def test_the_workspace_option_may_come_before_the_command(cli):
    cli("--workspace", "elsewhere", "run", "copy", "--task", toy_task())
    assert len(cli.json("leaderboard", "--workspace", "elsewhere")) == 1
    assert cli.json("leaderboard", "--workspace", "workspace") == []


def commands(group, path=()):
    for name, command in group.commands.items():
        yield from commands(command, (*path, name)) if hasattr(command, "commands") else [(*path, name)]


@pytest.mark.parametrize("command", list(commands(typer.main.get_command(application()))), ids=" ".join)
def test_every_help_has_an_example(cli, command):
    assert f"Example: harness {' '.join(command)}" in cli(*command, "--help").out


def test_the_shell_completes_commands_and_options():
    for typed, offered in (("harness lead", "leaderboard"), ("harness run --ta", "--task")):
        asked = {
            "_HARNESS_COMPLETE": "complete_bash",
            "COMP_WORDS": typed,
            "COMP_CWORD": str(typed.count(" ")),
        }
        assert subprocess.check_output([HARNESS], env=os.environ | asked, text=True).split() == [offered]


@pytest.mark.parametrize(
    "arguments",
    [
        "run copy --name a --name b",
        "run copy --set a=1 --set a=2",
        "leaderboard --team a --team b",
        "task new --source a --source b",
        "--workspace a leaderboard --workspace b",
        "--workspace a --workspace b leaderboard",
    ],
)
def test_no_repeated_flag_is_dropped(cli, arguments):
    error = cli.fails(*arguments.split(), status=2)
    assert "more than once" in error or "two values" in error
