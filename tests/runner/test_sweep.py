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


def test_every_task_is_swept_and_a_withdrawn_run_is_not_done(cli):
    tasks = [toy_task(name, extra='metrics = ["chrf"]') for name in ("a", "b")]
    command = ("sweep", "copy", "--task", tasks[0], "--task", tasks[1])
    first = cli.json(*command)
    assert [run["task"] for run in first] == ["a", "b"]
    cli("withdraw", "copy", "--task", "a")
    assert [new["id"] == old["id"] for new, old in zip(cli.json(*command), first, strict=True)] == [
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("grids", "values"),
    [
        (["map_letters=a:b,c:d", "map_letters=e:f"], ["a:b,c:d", "e:f"]),
        (['prompt="a, b",c', "prompt=d"], ["a, b", "c", "d"]),
        (['tags=["a","b"],[]'], [["a", "b"], []]),
    ],
)
def test_a_grid_keeps_the_commas_within_a_value(cli, grids, values):
    body = """
    class Options(__import__("systems").NoiseOptions):
        prompt: str = ""
        tags: list[str] = []
    """
    flags = [word for grid in grids for word in ("--grid", grid)]
    runs = cli.json(
        "sweep", plugin(body=body), "--task", toy_task(extra='metrics = ["chrf"]'), "--jobs", 2, *flags
    )
    assert [run["options"][grids[0].partition("=")[0]] for run in runs] == values
