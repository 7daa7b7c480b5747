"""Files that teams send, and send again."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from harness.core.machine import usable_cores
from tests.support import (
    children,
    is_alive,
    lines_of,
    sentences,
    spawn,
    spoiled,
    topic_task,
    toy_task,
    wait_for,
    wait_until,
    write,
)

PRIMARY = "SOUTH_primary_xx_to_en.txt"


def send(cli, share, name=PRIMARY, status=0):
    file = write(Path(f"v{share}", name), spoiled(lines_of("toy.test.en"), share))
    return cli.json("submit", file, "--task", "toy.toml", status=status)


def standing(cli):
    return [run for row in cli.json("leaderboard") for run in row["runs"]]


def archive(name, members):
    with zipfile.ZipFile(name, "w") as file:
        for inner in members:
            file.writestr(inner, Path("toy.test.en").read_text())
    return name


@pytest.mark.parametrize(("name", "exact"), [("out.csv", True), ("out.txt", False)])
def test_quotes_are_text_except_around_the_cells_of_a_table(cli, name, exact):
    toy_task(extra='metrics = ["chrf"]')
    write(Path(name), [f'"{line}"' for line in lines_of("toy.test.en")])
    (run,) = cli.json("submit", name, "--task", "toy.toml")
    (test,) = run["tests"].values()
    loose = cli("score", name, "--ref", "toy.test.en", "--lang", "en", "--metrics", "chrf").out
    assert (test["scores"]["chrf"] == 100) == ("100.0" in loose) == exact


def test_the_latest_file_for_a_team_and_role_stands(cli):
    toy_task(extra='metrics = ["chrf"]')
    (first,), (second,) = send(cli, 0), send(cli, 0.5, PRIMARY.replace("SOUTH", "South"))
    assert standing(cli) == [second["id"]] == [row["run"] for row in cli.json("sql", "FROM scores")]
    assert cli.json("leaderboard", "--overview")[0]["Mean"] < 100
    assert f"Replaced by a later file: {PRIMARY} ({first['id']})" in cli("leaderboard").out
    send(cli, 0)
    Path("workspace/leaderboard.duckdb").unlink()
    assert standing(cli) == [first["id"]]
    assert [run["replaced_by"] for run in cli.json("runs")] == [None, first["id"]]
    assert len(Path("workspace/receipts.jsonl").read_text().split("\n")) == 3
    assert "stands again" in cli("withdraw", first["id"]).err and standing(cli) == [second["id"]]
    assert "is withdrawn" in cli("submit", f"v0/{PRIMARY}", "--task", "toy").err


def test_the_contrastive_cap_holds_over_time(cli):
    toy_task(extra='metrics = ["chrf"]')
    names = [PRIMARY.replace("primary", f"contrastive{n}") for n in (1, 2, 3)]
    for name in names[:2]:
        send(cli, 0.1, name)
    assert send(cli, 0.1, names[2], status=1) == [] and send(cli, 0.2, names[1])
    cli("withdraw", names[0])
    assert send(cli, 0.1, names[2]) and len(standing(cli)) == 2


@pytest.mark.parametrize(
    ("name", "members"),
    [
        ("SOUTH (1).zip", [f"SOUTH/{PRIMARY}"]),
        ("SOUTH.zip", [PRIMARY]),
        ("final.zip", [f"final version/out/{PRIMARY}"]),
        ("SOUTH.zip", [f"SOUTH/{PRIMARY}", "SOUTH/notes.txt"]),
        ("SOUTH.zip", [f"SOUTH/{PRIMARY}", "SOUTH/NORTH_primary_xx_to_en.txt"]),
        ("SOUTH.zip", [f"SOUTH/{PRIMARY.replace('.txt', ' (2).txt')}"]),
    ],
)
def test_submit_takes_what_is_unambiguous_and_validate_stays_strict(cli, name, members):
    task = toy_task(extra='metrics = ["chrf"]')
    cli("validate", archive(name, members), "--task", task, status=1)
    outcome = cli("submit", name, "--task", task, "--json")
    assert [(run["team"], run["role"]) for run in json.loads(outcome.out)] == [("SOUTH", "primary")]
    assert all(f"{left}\n" in outcome.err and "It was left out" in outcome.err for left in members[1:])


def test_an_archive_of_two_teams_is_refused(cli):
    task = toy_task()
    assert "several teams" in cli.fails(
        "submit", archive("all.zip", [PRIMARY, f"N{PRIMARY}"]), "--task", task
    )


def test_names_with_a_number_and_no_team_go_from_pack_to_the_board(cli):
    task = toy_task(extra='submission.name = "{target}.results.{n}"')
    cli("run", "copy", "--task", task)
    packed = cli.json("pack", "--team", "T", "--primary", "copy", "--contrastive", "copy", "-o", "out")
    assert packed["files"] == ["en.results.1", "en.results.2"]
    runs = cli.json("submit", "out/T.zip", "--task", task)
    assert [(run["team"], run["role"]) for run in runs] == [("T", "primary"), ("T", "contrastive1")]


def test_a_copy_of_the_task_without_references_takes_no_score_away(cli):
    task = toy_task()
    before = [cli.json("run", "copy", "--task", task), *cli.json("submit", "toy.test.en", "--task", task)]
    blind = write("blind.toml", task.read_text().replace('en = "toy.test.en"\n', ""))
    after = [
        cli.json("predict", "copy", "--task", blind),
        *cli.json("submit", "toy.test.en", "--task", blind),
    ]
    assert [run["tests"]["main"]["scores"] for run in after] == [
        run["tests"]["main"]["scores"] for run in before
    ]
    assert len(standing(cli)) == 2


def test_no_run_folder_gives_a_label_away(cli):
    """Two test sets that differ only in which rows have which label leave the same files."""
    task, contents = topic_task(), []
    header, *rows = lines_of("test.csv")
    texts, labels = zip(*(row.split(",") for row in rows), strict=True)
    for order in (labels, labels[::-1]):
        shutil.rmtree("workspace", ignore_errors=True)
        write("test.csv", [header, *map(",".join, zip(texts, order, strict=True))])
        record = cli.json("run", "majority", "--task", task)
        assert sum(sum(row.values()) for row in record["tests"]["main"]["confusion"].values()) == 40
        folder = Path("workspace/runs", record["id"])
        assert "confusion" not in (folder / "record.json").read_text()
        files = (
            path
            for path in folder.rglob("*")
            if path.is_file() and path.name not in ("record.json", "run.log")
        )
        contents.append({path.relative_to(folder): path.read_bytes() for path in files})
    assert contents[0] == contents[1] and not list(folder.rglob("*.npz"))


@pytest.mark.skipif(usable_cores() < 2, reason="one core needs no workers")
def test_workers_end_with_a_killed_submit_and_leave_no_lock(cli):
    task = toy_task()
    references = [" ".join(sentences(12, n)) for n in range(400)]
    write("toy.test.xx", [line.upper() for line in references])
    write("toy.test.en", references)
    command = ("submit", write("out", references[1:] + references[:1]), "--task", task)
    process = spawn(*command)
    wait_for(lambda: children(process.pid), process)
    workers = children(process.pid)
    process.kill()
    process.communicate()
    wait_until(lambda: not any(map(is_alive, workers)))
    assert "Waiting" not in cli(*command).err


@pytest.mark.parametrize(
    ("target", "source", "output", "code"),
    [
        ("sat", "We plant rice after the rain.", "After the rain we will plant rice.", "script"),
        ("urd_Arab", "We plant rice after the rain.", "After the rain we will plant rice.", "script"),
        ("th", "We plant rice after the rain.", "雨停了以后我们就去种水稻。", "script"),
        ("en", "雨停了以后我们就去种水稻。", "雨停了以后我们就去种水稻。", "copied"),
        ("gn", "the forest", "ka &apos;a", "entities"),
        ("es", "It opens in 2020.", "Abre en 2030.", "numbers"),
        ("es", "the forest", "the forest\tel bosque", "tabs"),
        ("es", "It had 48215 visits.", "Tuvo 4815 visitas.", "numbers"),
        ("es", "See https://example.org/a-b.", "Vea https:// example. org.", "urls"),
        ("bn", "It had 48,215 visits in 2019.", "২০১৯ সালে এটি ৪৮২১৫ বার দেখা হয়।", None),
        ("es", "It cost 1,234.56 at 14:30.", "Costó 1.234,56 a las 2:30.", None),
        (
            "zh",
            "Get 50,000 from Acme Cloud at https://example.org/a.",
            "从 Acme Cloud 获得5万：https://example.org/a。",
            None,
        ),
    ],
)
def test_warnings_in_any_script(cli, target, source, output, code):
    write("source", [source])
    task = write("t.toml", f'name = "t"\nsource = "xx"\ntarget = "{target}"\ntest.t.xx = "source"')
    found = cli.json("validate", write("output", [output]), "--task", task)
    assert [problem["code"] for problem in found] == ([code] if code else [])


def test_a_second_download_is_the_later_file_wherever_the_shell_lists_it(cli):
    task = toy_task(extra='metrics = ["chrf"]')
    corrected = write(PRIMARY.replace(".txt", " (1).txt"), lines_of("toy.test.en"))
    cli("submit", corrected, write(PRIMARY, ["wrong"] * 40), "--task", task)
    assert [row["scores"]["chrf"] for row in cli.json("leaderboard")] == [100]


def test_without_a_team_in_the_names_the_inner_folder_gives_it(cli):
    task = toy_task(extra='submission.name = "{target}.results.{n}"')
    for team in ("alpha", "beta"):
        cli("submit", archive("submission.zip", [f"{team}/en.results.1"]), "--task", task)
    assert [row["team"] for row in cli.json("leaderboard")] == ["alpha", "beta"]
