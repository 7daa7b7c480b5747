import json
import zipfile
from pathlib import Path

from tests.support import lines_of, plugin, toy_task, write


def test_an_archive_goes_from_a_team_to_the_organisers_board(cli):
    there, back = toy_task(), toy_task("back", "en", "xx")
    runs = [
        cli.json("run", system, "--task", task)["id"]
        for system, task in ((plugin(), there), ("copy", back), ("copy", there))
    ]
    command = ("pack", "--team", "A_b-1", "--primary", runs[0], "--primary", runs[1], "-o", "out")
    cli(*command, "--contrastive", runs[2], "--description", write("paper.pdf", "%PDF-1.7"))
    files = [
        "A_b-1_primary_xx_to_en.txt",
        "A_b-1_primary_en_to_xx.txt",
        "A_b-1_contrastive1_xx_to_en.txt",
        "system_description.pdf",
    ]
    assert zipfile.ZipFile("out/A_b-1.zip").namelist() == [f"A_b-1/{name}" for name in files]

    before = Path("out/A_b-1.zip").read_bytes()
    assert "already holds another archive" in cli.fails(*command)
    assert Path("out/A_b-1.zip").read_bytes() == before

    theirs = ("--workspace", "organiser")
    cli("submit", "out/A_b-1.zip", "--task", there, "--task", back, *theirs)
    rows = cli.json("leaderboard", "--direction", "xx-en", *theirs)
    assert [(row["team"], row["role"]) for row in rows] == [("A_b-1", "primary"), ("A_b-1", "contrastive1")]
    assert [row["task"] for row in cli.json("leaderboard", "--role", "primary", *theirs)] == ["back", "toy"]


def test_an_invalid_archive_never_appears(cli):
    cli("run", "copy", "--task", toy_task())
    command = ("pack", "--team", "T", "--primary", "copy", "-o", "out")
    assert "3 contrastive runs, but 1 and 2 are allowed" in cli.fails(
        *command, *["--contrastive", "copy"] * 3
    )
    assert "two primary runs" in cli.fails(*command, "--primary", "copy")
    assert "not a PDF" in cli.fails(*command, "--description", "toy.toml")
    assert "cannot be part of a file name" in cli.fails("pack", "--team", "../x", *command[3:], status=2)
    assert not Path("out").exists()


def test_the_organisers_rules_are_task_settings(cli):
    cli("run", "copy", "--task", toy_task(extra='submission = { name = "{source}-{target}.{role}.{team}" }'))
    assert cli.json("pack", "--team", "T", "--primary", "copy", "-o", "out")["files"] == [
        "xx-en.primary.T.txt"
    ]


def test_jsonl_runs_for_several_languages_merge_into_one_file(cli):
    rows = [
        {
            "doc_id": "d",
            "tgt_lang": code,
            "source_doc": "<p>A</p><p>B</p>",
            "refs": {"refA": {"ref": "SECRET"}},
        }
        for code in ("de_DE", "cs")
    ]
    write("blind.jsonl", list(map(json.dumps, rows)))
    tasks = [
        write(
            f"{code}.toml", f'name = "{code}"\nsource = "en"\ntarget = "{code}"\ntest.t.file = "blind.jsonl"'
        )
        for code in ("de", "cs")
    ]
    first, second = (cli.json("run", plugin(), "--task", task)["id"] for task in tasks)
    cli("pack", "--team", "T", "--primary", first, "--primary", second, "-o", "out")
    sent = zipfile.ZipFile("out/T.zip").read("T/T_primary.jsonl").splitlines()
    assert list(map(json.loads, sent)) == [
        {"doc_id": "d", "tgt_lang": code, "hypothesis": "<p>a</p><p>b</p>"} for code in ("de_DE", "cs")
    ]
    assert [record["task"] for record in cli.json("submit", "out/T.zip", "--task", "de", "--task", "cs")] == [
        "de",
        "cs",
    ]


PACK = ("pack", "--team", "T", "--primary", "lower", "-o", "out", "--force")


def packed(name="T/T_primary_xx_to_en.txt"):
    return zipfile.ZipFile("out/T.zip").read(name).decode().split("\n")[:-1]


def test_a_corrected_test_set_is_answered_anew_and_the_names_are_todays(cli):
    task = toy_task(references=False)
    cli("run", plugin(), "--task", task)
    write("toy.test.xx", ["NEW ONE", "NEW TWO"])
    write(task, 'submission.name = "{team}.{role}.{target}"\n' + task.read_text())
    assert "have changed" in cli(*PACK).err
    assert packed("T/T.primary.en.txt") == ["new one", "new two"]
    cli("validate", "out/T.zip", "--task", task)


def test_a_submitted_file_for_other_sources_is_never_packed(cli):
    task = toy_task(references=False)
    cli("submit", "toy.test.en", "--task", task, "--name", "lower")
    write("toy.test.xx", lines_of("toy.test.xx")[::-1])
    assert "answers other sources" in cli.fails(*PACK) and not Path("out").exists()


def test_pack_finds_the_task_after_the_project_has_moved(cli, monkeypatch, tmp_path):
    cli("run", plugin(), "--task", toy_task(references=False))
    moved = tmp_path / "elsewhere"
    moved.mkdir()
    for path in [path for path in tmp_path.iterdir() if path != moved]:
        path.rename(moved / path.name)
    monkeypatch.chdir(moved)
    monkeypatch.delenv("HARNESS_WORKSPACE")
    write("toy.test.xx", ["NEW"])
    cli(*PACK)
    assert packed() == ["new"]


def test_a_name_stands_for_its_run_on_each_task_given(cli):
    tasks = [toy_task(), toy_task("back", "en", "xx")]
    for task in tasks:
        cli("run", plugin(), "--task", task)
    listed = cli.fails(*PACK)
    assert "toy (xx to en)" in listed and "back (en to xx)" in listed
    assert len(cli.json(*PACK, "--task", "toy", "--task", "back")["files"]) == 2


def test_packing_a_withdrawn_run_is_said(cli):
    cli("run", plugin(), "--task", toy_task())
    cli("withdraw", "lower")
    assert "is withdrawn" in cli(*PACK).err


def test_two_copies_of_a_task_that_disagree_are_not_chosen_between(cli):
    task = toy_task(references=False)
    cli("run", plugin(), "--task", task)
    write("old.xx", ["OLD"])
    cli("run", "copy", "--task", write("old.toml", task.read_text().replace("toy.test.xx", "old.xx")))
    assert "have different sources for main" in cli.fails(*PACK)
    cli(*PACK, "--task", task)
    assert packed() == lines_of("toy.test.en")


def test_a_task_that_was_renamed_is_still_followed(cli):
    task = toy_task(references=False)
    cli("run", plugin(), "--task", task)
    write(task, task.read_text().replace('name = "toy"', 'name = "renamed"'))
    write("toy.test.xx", ["NEW"])
    cli(*PACK)
    assert packed() == ["new"]
