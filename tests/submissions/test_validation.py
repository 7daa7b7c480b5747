import random
import zipfile
from pathlib import Path

import pytest

from harness.core.readers.lines import read_lines
from harness.core.task import Task
from submissions import names
from submissions.alignment import find_misalignment
from tests.support import lines_of, topic_task, toy_task, write


def codes(problems):
    return [(problem["level"], problem["code"], problem["line"]) for problem in problems]


def archive(members, name="my_team.zip"):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as file:
        for inner, data in members.items():
            file.writestr(inner, data)
    return name


def test_every_warning_has_its_line_and_no_references_are_needed(cli):
    task, lines = toy_task(), lines_of("toy.test.en")
    Path("toy.test.en").unlink()
    assert cli.json("validate", write("good", lines), "--task", task) == []
    lines[0], lines[1], lines[2] = "A B C D", "", "so on so on so on"
    write("toy.test.xx", ["A B C D", *lines_of("toy.test.xx")[1:]])
    lines[3], lines[4] = "un@@ done", "আমি এখন ভাত খাই"
    expected = ["copied", "blank", "looping", "subwords", "script"]
    found = codes(cli.json("validate", write("poor", lines), "--task", task))
    assert found == [("warning", code, line) for line, code in enumerate(expected, start=1)]


def test_errors_exit_with_one_and_all_files_are_checked(cli):
    task = toy_task()
    files = [write("short", lines_of("toy.test.en")[:-1]), write("bytes", b"a\n\xff\n"), "absent"]
    expected = [("error", "line-count", 40), ("error", "encoding", 2), ("error", "missing", None)]
    assert codes(cli.json("validate", *files, "--task", task, status=1)) == expected


def test_a_label_outside_the_tasks_set_is_an_error(cli):
    found = cli.json("validate", write("labels", ["NA"] * 39 + ["Wet"]), "--task", topic_task(), status=1)
    assert codes(found) == [("error", "label", 40)]
    assert "Did you mean 'wet'" in found[0]["message"]


def test_the_test_set_is_never_guessed(cli):
    task = toy_task(extra='test.other = { xx = "toy.dev.xx" }')
    assert "Choose one with --test: other, main" in cli.fails(
        "validate", "toy.test.en", "--task", task, status=2
    )


@pytest.mark.parametrize("team", ["A", "a_b-c", "x_primary_y", "TEAM", "{team}"])
def test_names_are_parsed_from_the_right(team):
    task = Task(name="t", source="mni-Mtei", target="en")
    assert names.parse(f"{team}_contrastive_mni-Mtei_to_en.txt", task) == names.Sender(team, "contrastive")
    assert names.parse(f"{team}_primary_mni_to_en.txt", task) is None


@pytest.mark.parametrize(
    ("members", "code"),
    [
        (["my_team/my_team_primary_en_to_xx.txt"], "name"),
        (["my_team/other_primary_xx_to_en.txt"], "name"),
        (["../../my_team_primary_xx_to_en.txt"], "name"),
        ([f"my_team/my_team_contrastive{n}_xx_to_en.txt" for n in (1, 2, 3)], "too-many-runs"),
        ([], "structure"),
    ],
)
def test_faulty_archives_store_nothing(cli, members, code):
    task = toy_task()
    path = archive(dict.fromkeys(members, Path("toy.test.en").read_text()))
    assert {
        p["code"] for p in cli.json("validate", path, "--task", task, status=1) if p["level"] == "error"
    } == {code}
    assert cli.json("submit", path, "--task", task, status=1) == []
    assert not list(Path().rglob("my_team_*"))


def test_desktop_clutter_is_ignored(cli):
    task = toy_task()
    members = {"my_team/my_team_primary_xx_to_en.txt": Path("toy.test.en").read_text(), "my_team/": ""}
    clutter = {
        "__MACOSX/my_team/._x": "x",
        "my_team/.DS_Store": "x",
        "my_team/system_description.pdf": "%PDF",
    }
    assert cli.json("validate", archive(members | clutter), "--task", task) == []


def test_an_archive_that_expands_too_far_is_refused(cli):
    path = archive({"my_team/my_team_primary_xx_to_en.txt": bytes(40_000_000)})
    assert codes(cli.json("validate", path, "--task", toy_task(), status=1)) == [("error", "too-large", None)]


def test_real_files_raise_no_false_alarm_and_their_misalignments_are_caught(cli, shared):
    checked = 0
    for direction in ("ha-en", "hi-bn"):
        folder = shared / "data/wmt21" / direction
        files = sorted((folder / "system-outputs").iterdir())
        problems = cli.json("validate", *files, "--task", shared / f"tasks/wmt21-{direction}.toml")
        assert not [problem for problem in problems if problem["code"] == "misaligned"]
        sources = read_lines(next((folder / "sources").iterdir()))
        for lines in map(read_lines, files):
            middle, checked = len(lines) // 2, checked + 1
            assert find_misalignment(sources, random.Random(0).sample(lines, len(lines)))
            for shifted in (
                [*lines[:middle], *lines[middle + 1 :], ""],
                [*lines[:middle], "", *lines[middle:-1]],
            ):
                assert abs(find_misalignment(sources, shifted).index - middle) < 20
    assert checked == 23


def test_a_finding_is_shown_once_with_its_lines_and_submit_shows_only_the_first_few(cli):
    toy_task()
    lines = lines_of("toy.test.en")
    write("out.txt", [*lines[:2], *[""] * 7, *lines[9:]])
    listed = cli("validate", "out.txt", "--task", "toy.toml").out
    assert listed.startswith("out.txt\n  warning, lines 3–9: the output is blank")
    brief = cli("submit", "out.txt", "--task", "toy.toml").err
    assert "lines 3–7: " in brief and "and 2 more (blank)" in brief
