from pathlib import Path

import pytest

from tests.support import plugin, toy_task, write

BODY = "class Options(Options):\n    size: int = 1"
TRAIN = "open('trained', 'a').write('x')\nassert self.options.size != 3 or open('mended')"


@pytest.mark.parametrize("executor", ["process", "local"])
def test_a_sweep_survives_a_failure_and_never_repeats_a_finished_run(cli, executor):
    command = (
        "sweep",
        plugin(body=BODY, train=TRAIN),
        "copy",
        "--task",
        toy_task(extra='metrics = ["chrf"]'),
    )
    command += ("--grid", "size=2,3", "--jobs", 2, "--executor", executor)
    first = cli.json(*command, status=1)
    assert [record["status"] for record in first] == ["finished", "failed", "finished"]
    write("mended", "")
    assert [record["id"] for record in cli.json(*command)] == [record["id"] for record in first]
    assert Path("trained").read_text() == "xxx"
    assert [row["name"] for row in cli.json("leaderboard")] == ["lower (size=2)", "lower (size=3)", "copy"]


def test_changed_data_or_code_is_another_run(cli):
    task = toy_task(extra='metrics = ["chrf"]')
    ids = [
        cli.json("run", plugin(), "--task", task)["id"],
        cli.json("sweep", plugin(), "--task", task)[0]["id"],
    ]
    ids.append(cli.json("sweep", plugin(train="0"), "--task", task)[0]["id"])
    ids.append(cli.json("sweep", plugin(), "--task", toy_task(train=61))[0]["id"])
    assert ids[0] == ids[1] and len(set(ids)) == 3


def test_every_run_is_checked_before_any_starts(cli):
    assert "size: Input should be" in cli.fails(
        "sweep", plugin(body=BODY), "--task", toy_task(), "--grid", "size=1,x", status=2
    )
    assert not Path("workspace/runs").exists()
