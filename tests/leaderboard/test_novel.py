import pytest
import sacrebleu

from tests.support import lines_of, plugin, toy_task, write

FRESH = ["a heron waits by the weir", "snow covers every path", "my aunt keeps bees", "who rang twice"]


@pytest.fixture
def task(cli):
    """Twenty test sentences nearly repeat a training one, and four are new."""
    task = toy_task(extra='metrics = ["chrf", "bleu"]')
    copies = [f"{line}s" for line in lines_of("toy.train.en")[:20]]
    write("toy.test.en", [*copies, *FRESH])
    write("toy.test.xx", [line.upper() for line in [*copies, *FRESH]])
    return task


def test_the_slice_turns_the_order_and_stands_beside_the_whole(cli, task):
    assert "novel (4)" in cli("run", "memory", "--task", task).out
    half = cli.json(
        "run", plugin("half", "return [x.lower()[: len(x) * 2 // 3] for x in inputs]"), "--task", task
    )
    whole, novel = cli.json("leaderboard"), cli.json("leaderboard", "--slice", "novel")
    assert [row["name"] for row in whole] == ["memory", "half"] == [row["name"] for row in reversed(novel)]
    expected = sacrebleu.corpus_chrf(lines_of(half["tests"]["main"]["submission"])[20:], [FRESH]).score
    assert novel[0]["scores"]["chrf"] == pytest.approx(expected) == whole[1]["novel"]["chrf"]
    for form in ("table", "markdown", "latex"):
        assert "Novel chrF" in cli("leaderboard", "--format", form).out


def test_the_overview_says_which_board_a_note_is_about(cli, task):
    cli("run", "copy", "--task", task)
    shown = cli("leaderboard", "--overview", "--task", task, "--test", "main").out
    assert "4 of 24 segments" in shown and "(toy / main)" not in shown
    cli("run", "copy", "--task", toy_task("other"))
    notes = [line for line in cli("leaderboard", "--overview").out.splitlines() if "4 of 24 segments" in line]
    assert len(notes) == 1 and notes[0].endswith("(toy / main)")


def test_submitted_files_have_it_too(cli, task):
    cli("submit", write("north.txt", ["x"] * 20 + FRESH), "--task", task, "--team", "North")
    assert cli.json("leaderboard", "--slice", "novel")[0]["scores"]["chrf"] == 100


def test_an_unknown_slice_is_refused(cli, task):
    cli("run", "copy", "--task", task)
    assert "There is no slice 'new'" in cli.fails("leaderboard", "--slice", "new", status=2)
