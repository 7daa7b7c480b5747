"""Damage to one run's files costs no other run, and what can be made again is."""

import shutil
from pathlib import Path

import pytest

from tests.support import plugin, topic_task, toy_task, write


def flipped(data):
    middle = len(data) // 3
    return data[:middle] + bytes([data[middle] ^ 0xFF]) + data[middle + 1 :]


@pytest.mark.parametrize("damage", [flipped, lambda data: data[:50], None], ids=["byte", "cut", "gone"])
@pytest.mark.parametrize("files", ["**/main-*.npz", "tests/*.json", "**/*.npz tests/*.json tasks/*.json"])
@pytest.mark.parametrize("labels", [False, True], ids=["translation", "classification"])
def test_derived_files_are_made_again(cli, damage, files, labels):
    task = topic_task() if labels else toy_task(extra='metrics = ["chrf"]')
    for name in ("a", "b"):
        predict = f"return ['{'wet' if name == 'a' else 'dry'}'] * len(inputs)"
        cli("run", plugin(name, predict), "--task", task)
    board, compared = cli.json("leaderboard"), cli("compare", "a", "b").out
    for path in [path for pattern in files.split() for path in Path("workspace").glob(pattern)]:
        write(path, damage(path.read_bytes())) if damage else path.unlink()
    assert cli.json("leaderboard") == board and cli("compare", "a", "b").out == compared
    cli("report", "-o", "site", "--references")
    assert Path("site/segments/1.html").exists() and "Rank" in cli("show", "a").out


def test_a_run_that_cannot_be_ranked_is_named_on_every_board_that_lacks_it(cli):
    task = toy_task(extra='metrics = ["chrf"]')
    cli("run", "copy", "--task", toy_task("other"))
    ids = [cli.json("run", plugin(name), "--task", task)["id"] for name in ("sound", "lost", "torn")]
    for folder in ("statistics", "submissions"):
        shutil.rmtree(Path("workspace/runs", ids[1], folder))
    write(Path("workspace/runs", ids[2], "record.json"), "{")
    for _ in range(2):
        cli("report", "-o", "site", "--task", "toy")
        texts = [
            cli("leaderboard", "--task", "toy", "--format", form).out
            for form in ("table", "markdown", "latex")
        ]
        texts += [cli("leaderboard", "--json").err, Path("site/index.html").read_text()]
        assert all(ids[1] in text and ids[2] in text for text in texts)
    assert ids[2] not in cli("leaderboard", "--task", "other").out
    cli("report", "-o", "site", "--anonymous")
    assert "lost-" not in Path("site/index.html").read_text()
    assert cli.json("delete", ids[2], "--yes") == {"deleted": [ids[2]]}
