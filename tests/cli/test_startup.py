import os
import subprocess
import sys

import pytest
import typer

from harness.cli.app import app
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


def test_stemming_loads_no_scipy_and_leaves_nltk_whole():
    code = (
        "import sys; from harness.metrics.porter import stemmer; stem = stemmer();"
        "print('scipy' in sys.modules); import nltk;"
        "print(stem('ponies'), nltk.PorterStemmer().stem('ponies'))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == [
        "False",
        "poni",
        "poni",
    ]


def test_the_workspace_option_may_come_before_the_command(cli):
    cli("--workspace", "elsewhere", "run", "copy", "--task", toy_task())
    assert len(cli.json("leaderboard", "--workspace", "elsewhere")) == 1
    assert cli.json("leaderboard", "--workspace", "workspace") == []


def commands(group, path=()):
    for name, command in group.commands.items():
        yield from commands(command, (*path, name)) if hasattr(command, "commands") else [(*path, name)]


@pytest.mark.parametrize("command", list(commands(typer.main.get_command(app))), ids=" ".join)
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
