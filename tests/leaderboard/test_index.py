import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import pytest

from tests.support import ROOT, lines_of, spawn, spoiled, toy_task, write

DATABASE = Path("workspace/leaderboard.duckdb")


@pytest.fixture
def board(cli):
    cli("run", "copy", "--task", toy_task(extra='metrics = ["chrf"]'))
    return cli.json("leaderboard")


def outputs(count):
    return [write(f"system{n}", spoiled(lines_of("toy.test.en"), 0.3, seed=n)) for n in range(count)]


def test_sixteen_processes_at_once_lose_nothing(cli):
    task = toy_task(extra='metrics = ["chrf"]')
    processes = [spawn("submit", file, "--task", task) for file in outputs(16)]
    assert not any("not updated" in process.communicate()[1] for process in processes)
    assert [process.returncode for process in processes] == [0] * 16
    with duckdb.connect(DATABASE, read_only=True) as plain:
        assert plain.sql("SELECT count(DISTINCT name) FROM scores").fetchall() == [(16,)]


def test_a_kill_at_any_point_leaves_a_workspace_that_opens(cli):
    command = ("submit", "--task", toy_task(extra='metrics = ["chrf"]'), *outputs(6))
    began = time.monotonic()
    spawn(*command, "--workspace", "trial").communicate()
    whole = time.monotonic() - began
    for tenth in range(4, 11):
        shutil.rmtree("workspace", ignore_errors=True)
        process = spawn(*command)
        time.sleep(whole * tenth / 10)
        process.kill()
        process.communicate()
        assert len(cli.json("leaderboard")) == len(list(Path("workspace").glob("runs/*/record.json")))
        cli(*command)
        assert len(cli.json("leaderboard")) == 6


def test_a_deleted_database_is_rebuilt(cli, board):
    DATABASE.unlink()
    assert cli.json("leaderboard") == board
    assert DATABASE.exists()


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"junk" * 5000, lambda data: b"", lambda data: data[:13000] + b"x" * (len(data) - 13000)],
)
def test_a_corrupt_database_is_set_aside(cli, board, damage):
    data = damage(DATABASE.read_bytes())
    write(DATABASE, data)
    assert cli.json("leaderboard") == board
    assert [path.read_bytes() for path in Path("workspace").glob("*.corrupt-*")] == [data]


def test_a_notebook_holding_the_database_blocks_nothing(cli, board):
    code = f"import duckdb; db = duckdb.connect('{DATABASE}'); print(flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as notebook:
        notebook.stdout.readline()
        assert "another program has it open" in cli("submit", "toy.test.en", "--task", "toy").err
        assert len(cli.json("leaderboard")) == 2
        notebook.communicate(b"\n")
    assert (len(cli.json("leaderboard")), cli("leaderboard").err) == (2, "")


def test_the_file_is_in_the_storage_format_of_duckdb_1_0(board):
    assert int.from_bytes(DATABASE.read_bytes()[12:20], "little") == 64


@pytest.mark.parametrize(
    "query",
    [
        "COPY scores TO 'leak.csv'",
        "FROM read_text('toy.toml')",
        "FROM 'toy.test.en'",
        "DELETE FROM store.runs",
        "SELECT 1; DELETE FROM store.runs",
        "SET enable_external_access = true",
        "ATTACH 'leak.db'",
        "SELEKT",
    ],
)
def test_sql_can_neither_write_nor_read_other_files(cli, board, query):
    assert cli("sql", query, status=1).out == ""
    assert not list(Path().rglob("*leak*")) and not list(Path().rglob("*.corrupt-*"))
    assert cli.json("leaderboard") == board


def test_newer_formats_are_refused_and_left_alone(cli, board):
    with duckdb.connect(DATABASE) as plain:
        plain.sql("UPDATE store.format SET version = 99")
    assert "format 99, from a newer harness" in cli.fails("leaderboard")
    DATABASE.unlink()
    (path,) = Path("workspace").glob("runs/*/record.json")
    write(path, json.dumps({"format": 98}))
    assert all(
        "format 98, from a newer harness" in cli.fails(*command)
        for command in (["leaderboard"], ["show", "copy"])
    )


def test_one_damaged_record_hides_no_other(cli, board):
    write("workspace/runs/broken/record.json", "{")
    assert cli.json("leaderboard") == board
    assert "broken/record.json" in cli("show", "copy").err


@pytest.mark.parametrize("with_database", [True, False])
def test_a_workspace_of_format_1_opens_whole(cli, with_database):
    shutil.unpack_archive(ROOT / "tests/fixtures/workspace-format-1.tar.xz", filter="data")
    if not with_database:
        DATABASE.unlink()
    expected = json.loads(Path("expected.json").read_text())
    rows = cli.json("leaderboard")
    assert [(row["name"], row["rank"], row["scores"]) for row in rows] == [
        (row["name"], row["rank"], row["scores"]) for row in expected["board"]
    ]
    assert cli.json("predict", "baseline", "--input", write("input", expected["input"])) == expected["output"]
    assert "leads by" in cli("compare", "baseline", "outside").out
    assert cli.json("pack", "--team", "T", "--primary", "baseline", "-o", "out")["files"] == [
        "T_primary_as_to_en.txt"
    ]
    assert cli.json("sql", "SELECT max(step) AS step FROM curves") == [{"step": 100}]
