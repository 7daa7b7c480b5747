"""A workspace made by commit facd02a (format 1), with a run of each family. It is unpacked in a new place."""

import json
import shutil
from pathlib import Path

import duckdb
import pytest

from tests.support import ROOT, lines_of

WRONG = ("zh", "lists", "cased", "hidden")


@pytest.fixture
def expected(cli):
    """What that commit's commands answered."""
    shutil.unpack_archive(ROOT / "tests/fixtures/workspace-facd02a.tar.xz", filter="data")
    return json.loads(Path("expected.json").read_text())


def scores(rows):
    return {row["runs"][0]: row["scores"] for row in rows if row["task"] not in WRONG}


@pytest.mark.parametrize("with_database", [True, False])
def test_it_ranks_as_before_but_for_the_file_that_was_sent_again(cli, expected, with_database):
    if with_database:
        with duckdb.connect("workspace/leaderboard.duckdb") as database:
            database.sql("CREATE TABLE mine AS SELECT 7 AS kept")
    else:
        Path("workspace/leaderboard.duckdb").unlink()
    before, after = scores(expected["board"]), scores(cli.json("leaderboard"))
    (replaced,) = [run["id"] for run in cli.json("runs") if run["replaced_by"]]
    assert before.keys() - after.keys() == {replaced}
    assert all(found == pytest.approx(before[run]) for run, found in after.items())
    assert not with_database or cli.json("sql", "FROM mine") == [{"kept": 7}]
    assert "leads by" in cli("compare", "baseline", "lower").out
    cli("report", "-o", "site", "--references")
    cli("pack", "--team", "T", "--primary", "baseline", "-o", "out")


def test_every_family_predicts_as_before(cli, expected):
    assert len(expected["outputs"]) == 14
    for name, outputs in expected["outputs"].items():
        assert cli.json("predict", name, "--input", "input") == outputs, name


def test_a_stopped_run_resumes_on_its_own_slice_and_vocabulary(cli, expected):
    folder = Path("workspace/runs", cli.json("show", "stopped")["id"])
    vocabulary = (folder / "model/tokenizer.json").read_bytes()
    record = cli.json("resume", "stopped", "--task", "held.toml")
    assert 0 < record["stats"]["resumed_from_step"] < record["stats"]["train_steps"] == 150
    assert (folder / "model/tokenizer.json").read_bytes() == vocabulary
    cli("run", "lower.py", "--task", "held.toml", "--name", "new")
    assert len(cli.json("leaderboard", "--task", "held")) == 3
    assert len({row["board"] for row in cli.json("leaderboard", "--task", "held")}) == 1


def test_scores_that_were_wrong_are_mended_and_said(cli, expected):
    assert "BLEU 0.00 to 100.00" in cli("runs").err and not cli("runs").err
    perfect = cli.json("show", "perfect.zh")["tests"]["main"]
    assert (round(perfect["scores"]["bleu"]), perfect["scores"]["rouge-l"], perfect["segments"]) == (
        100,
        100,
        2,
    )
    assert "tok:zh" in perfect["signatures"]["bleu"]
    assert cli.json("show", "first.en")["tests"]["main"]["scores"]["chrf"] == 100
    assert cli.json("show", "cased.txt")["tests"]["main"]["scores"]["accuracy"] == 100
    assert cli.json("show", "hidden.txt")["tests"]["main"]["scores"] == {}
    assert [row["board"] for row in cli.json("leaderboard", "--task", "zero")] == ["zero / dev (bn-en)"]


def test_new_files_rank_beside_the_old(cli, expected):
    for file, task in (
        ("zh.zh", "zh"),
        ("first.en", "lists"),
        ("cased.txt", "cased"),
        ("toy.test.en", "toy"),
    ):
        cli("submit", file, "--task", f"{task}.toml", "--name", "new")
        rows = cli.json("leaderboard", "--task", task)
        assert len(rows) > 1 and len({row["board"] for row in rows}) == 1, task


def test_statistics_of_labels_leave_the_run_folders(cli, expected):
    def leaking():
        folders = [
            path.parent
            for path in Path("workspace").glob("runs/*/task.json")
            if '"label"' in path.read_text()
        ]
        return [
            f
            for f in folders
            if (f / "statistics").exists() or "confusion" in (f / "record.json").read_text()
        ]

    assert len(leaking()) == 6
    confusion = cli.json("show", "linear")["tests"]["main"]["confusion"]
    assert (
        leaking() == []
        and sum(sum(row.values()) for row in confusion.values()) == len(lines_of("test.csv")) - 1
    )
