"""The Python interface, as a notebook uses it."""

import io
import random
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import nbclient
import nbformat
import pandas
import pytest
import typer

import harness
from harness.cli.app import application
from tests.support import TINY, lines_of, plugin, spoiled, toy_task, write


@pytest.fixture
def workspace(cli):
    return harness.Workspace("workspace")


def test_every_command_has_its_method():
    commands = set(typer.main.get_command(application()).commands) - {"task", "team"}
    commands = {name for name in commands if not hasattr(harness, name)}
    assert all(
        callable(getattr(harness.Workspace, name.replace("-", "_")))
        for name in (*commands, "new_task", "check_task")
    )
    assert all(getattr(harness, name) for name in harness.__all__)


def test_a_run_from_start_to_table_prints_nothing(workspace, capsys):
    run = workspace.run("baseline", task=toy_task(), seed=2, options={**TINY, "max_steps": 5})
    (sent,) = workspace.submit(["toy.test.en"], task="toy", team="<North>")
    (board,) = workspace.leaderboard(task="toy")
    frame = board.to_pandas()
    assert list(frame["name"]) == ["toy.test.en", "baseline"]
    assert list(frame["chrf"]) == [100, run.scores["main"]["chrf"]]
    assert "&lt;North&gt;" in board._repr_html_() and "baseline" in repr(board)
    assert run.predict(lines_of("toy.test.xx")) == lines_of(run.submissions["main"])
    assert workspace.sql("SELECT id FROM runs WHERE team = '<North>'") == [{"id": sent.id}]
    assert workspace.compare(sent, run).differences["main"]["chrf"].delta > 0
    assert capsys.readouterr() == ("", "")


def test_progress_goes_to_standard_error_when_asked_for(cli, capsys):
    harness.Workspace(progress=True).run("copy", toy_task())
    out, err = capsys.readouterr()
    assert not out and "Scoring main" in err


def test_runs_in_other_threads_keep_their_logs_apart(workspace):
    tasks = [toy_task(name) for name in ("a", "b")]
    with ThreadPoolExecutor(2) as pool:
        runs = list(
            pool.map(lambda task: workspace.run("baseline", task, options={**TINY, "max_steps": 5}), tasks)
        )
    assert [run.status for run in runs] == ["finished"] * 2
    assert runs[0].id not in (runs[1].path / "run.log").read_text()


def test_the_callers_random_state_is_left_as_it_was(workspace):
    state = random.getstate()
    workspace.run(plugin(train="__import__('random').random()"), toy_task())
    assert random.getstate() == state


@pytest.mark.parametrize("read_only", [False, True])
def test_it_works_while_the_user_holds_the_database(workspace, read_only):
    workspace.run("copy", toy_task())
    with duckdb.connect("workspace/leaderboard.duckdb", read_only=read_only) as own:
        workspace.submit("toy.test.en", "toy")
        assert len(workspace.leaderboard()[0].rows) == len(workspace.sql("FROM runs")) == 2
        assert own.sql("SELECT count(*) FROM runs").fetchall() == [(1 if read_only else 2,)]
        with pytest.raises(harness.HarnessError):
            workspace.sql("FROM read_text('toy.toml')")


def test_failures_are_harness_errors(workspace):
    task = toy_task()
    with pytest.raises(harness.SubmissionError, match="it has 1 lines") as caught:
        workspace.submit([write("short", ["a"]), "toy.test.en"], task)
    assert [run.name for run in caught.value.runs] == ["toy.test.en"]
    calls = [
        lambda: workspace.run("copy", task, device="tpu"),
        lambda: workspace.run("copy", task, seed=-1),
        lambda: workspace.run(int, task),
        lambda: workspace.report("toy.toml/site"),
        lambda: workspace.run("copy", task).predict("not a list"),
        lambda: harness.score(["a"], ["a"], "en"),
        lambda: harness.score(["a"], [["a"]], "en", tokenize="14a"),
    ]
    for call in calls:
        with pytest.raises(harness.HarnessError):
            call()


CELLS = [
    """
import harness
ENDING = ""

class Lower(harness.System):
    class Options(harness.Options):
        size: int = 100
        \"\"\"Characters to keep.\"\"\"

    def train(self, data):
        pass

    def predict(self, inputs):
        return [line.lower()[: self.options.size] + ENDING for line in inputs]
""",
    """
workspace = harness.Workspace("workspace")
runs = [workspace.run(Lower, task="toy.toml", seed=seed) for seed in (1, 2)]
assert runs[0].predict(["A B"]) == ["a b"]
assert workspace.sweep(Lower, "toy", seeds=[1, 3])[0] == runs[0]
ENDING = "!"
workspace.run(Lower, task="toy", name="loud")
workspace.leaderboard()
""",
]


def test_a_class_from_a_notebooks_cell_runs_ranks_and_outlives_the_kernel(cli):
    toy_task(extra='metrics = ["chrf"]')
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    nbclient.NotebookClient(notebook).execute()
    (shown,) = notebook.cells[1].outputs
    assert "<table>" in shown["data"]["text/html"]
    assert [(row["name"], len(row["runs"])) for row in cli.json("leaderboard")] == [("Lower", 3), ("loud", 1)]
    assert cli.json("predict", "loud", "--input", write("in", ["A"])) == ["a!"]


def test_runs_are_listed_renamed_and_deleted(cli, monkeypatch):
    ids = [cli.json("run", "copy", "--task", toy_task(name))["id"] for name in ("a", "b")]
    assert [(run["id"], run["size"] > 0) for run in cli.json("runs")] == [(ids[0], True), (ids[1], True)]
    assert "Add --task" in cli.fails("rename", "copy", "floor")
    cli("rename", "copy", "floor", "--task", "b")
    assert [row["name"] for row in cli.json("leaderboard")] == ["copy", "floor"]
    for answer, status in (("", 2), ("n\n", 1), ("y\n", 0)):
        assert len(cli.json("runs")) == 2
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        cli("delete", "floor", status=status)
    assert [path.name for path in Path("workspace/runs").iterdir()] == [ids[0]]
    assert cli("sql", "SELECT id, '=1' AS sum FROM runs", "--format", "csv").out == f"id,sum\n{ids[0]},'=1\n"


def test_clean_frees_only_what_can_be_made_again(cli):
    task = toy_task()
    cli("run", plugin(train="self.context.cached('work', 1, lambda: ['made'])"), "--task", task)
    write("toy.test.en", spoiled(lines_of("toy.test.en"), 0.1))
    cli("rescore", "--task", task)
    paid, board = write("workspace/cache/google.sqlite", "answers"), cli.json("leaderboard")
    planned = cli.json("clean", "--dry-run")
    assert planned == cli.json("clean") and planned["bytes"] > 0
    assert (
        list(Path("workspace/cache").iterdir()) == [paid]
        and len(list(Path("workspace/tests").glob("*.json"))) == 2
    )
    assert cli.json("leaderboard") == board and "leads" not in cli("compare", "lower", "lower").out


def test_delete_and_clean_take_nothing_that_was_not_meant(cli):
    run = cli.json("run", "copy", "--task", toy_task(), "--name", "best")["id"]
    assert "No run is named 'copy'" in cli.fails("delete", "copy", "--yes")
    cli("delete", run[:7], "--yes")
    mine = write("cache/models/weights.bin", "mine")
    cli("clean", "--workspace", ".")
    assert mine.exists()


def test_a_class_is_told_apart_by_any_value_that_it_reads_and_keeps_that_value(workspace):
    pattern = re.compile("S")

    class Replacing(harness.System):
        def train(self, data):
            pass

        def predict(self, inputs):
            return [pattern.sub("_", line) for line in inputs]

    first = workspace.run(Replacing, toy_task())
    pattern = re.compile("U")
    assert first.predict(["SUN"]) == ["_UN"]
    second = workspace.run(Replacing, "toy")
    assert second.predict(["SUN"]) == ["S_N"] and first.record.fingerprint != second.record.fingerprint


def test_score_takes_pandas_columns_but_no_frame():
    frame = pandas.DataFrame({"output": ["a b", "c"], "reference": ["a b", None]}, dtype="string")
    assert harness.score(frame["output"], [frame["reference"]], "en").unscored == 1
    with pytest.raises(harness.HarnessError, match="list of lines"):
        harness.score(frame[["output"]], [frame[["reference"]]], "en")
