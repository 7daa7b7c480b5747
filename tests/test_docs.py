"""The manual's examples run, and its tables are true."""

import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import openpyxl
import pytest

from harness.core.task import Task, load_task
from tests.support import HARNESS, ROOT, TINY, lines_of, sentences, sets, spoiled, topic_task, toy_task, write

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def follow(page):
    script = "".join(blocks(page, "sh")).replace("max_minutes=60", "max_steps=30")
    setup = f'harness() {{ "{HARNESS}" "$@"; }}\n'
    done = subprocess.run(["bash", "-ec", setup + script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def hand_out():
    book = openpyxl.Workbook()
    for row in [("English", "Khasi"), *((f"the {line}", line.upper()) for line in sentences(80))]:
        book.active.append(row)
    Path("train").mkdir()
    book.save("train/English-Khasi.xlsx")
    with zipfile.ZipFile("testset.zip", "w") as archive:
        archive.writestr("Khasi/kha-en.txt", "\n".join(sentences(9, 1)).upper())
        archive.writestr("Khasi/en-kha.txt", "\n".join(sentences(7, 2)))
    write("paper.pdf", "%PDF-1.4")


def test_the_participants_guide(cli):
    hand_out()
    follow("docs/participant.md")
    with zipfile.ZipFile("send/TEAM.zip") as archive:
        assert len(archive.namelist()) == 5 and "TEAM/system_description.pdf" in archive.namelist()
        assert archive.read("TEAM/TEAM_primary_kha_to_en.txt").count(b"\n") == 9
        assert archive.read("TEAM/TEAM_contrastive1_en_to_kha.txt").count(b"\n") == 7


def test_the_readmes_commands(cli):
    hand_out()
    follow("README.md")
    with zipfile.ZipFile("send/TEAM.zip") as archive:
        assert len(archive.namelist()) == 2
        assert archive.read("TEAM/TEAM_primary_kha_to_en.txt").count(b"\n") == 9
        assert archive.read("TEAM/TEAM_primary_en_to_kha.txt").count(b"\n") == 7


def test_the_organisers_guide(cli):
    references = lines_of(write("reference.en", sentences(60)))
    write("blind.txt", [line.upper() for line in references])
    Path("received").mkdir()
    for team, share in (("NORTH", 0.05), ("SOUTH", 0.4)):
        with zipfile.ZipFile(f"received/{team}.zip", "w") as archive:
            archive.writestr(f"{team}/{team}_primary_as_to_en.txt", "\n".join(spoiled(references, share)))
    write("competition.toml", *blocks("docs/organiser.md", "toml"))
    follow("docs/organiser.md")
    assert "NORTH" in Path("findings/teams.csv").read_text()
    assert [(row["team"], row["rank"]) for row in cli.json("leaderboard")] == [
        ("NORTH", [1, 1]),
        ("SOUTH", [2, 2]),
    ]
    assert "NORTH" in Path("site/index.html").read_text() and "NORTH" in Path("results.tex").read_text()
    assert "NORTH" not in Path("blind-site/index.html").read_text()


@pytest.mark.skipif(not shutil.which("fasttext"), reason="fastText is not installed")
def test_an_outside_toolkit_as_a_system(cli):
    topic_task()
    follow("docs/outside.md")
    assert cli.json("show", "fasttext")["tests"]["main"]["scores"]["accuracy"] > 55


def test_the_readmes_plugin(cli):
    (code,) = blocks("README.md", "python")
    assert cli.json("run", write("echo.py", code))["status"] == "finished"


def test_the_data_method_and_the_queries(cli):
    code, metric = blocks("docs/plugins.md", "python")
    record = cli.json(
        "run", write("drop.py", code), "--task", toy_task(), *sets(**TINY, max_steps=2, drop=0.2)
    )
    assert record["stats"]["train_pairs"] == 120
    (record,) = cli.json("rescore", "--task", "toy", "--metrics", write("gap.py", metric))
    assert record["tests"]["main"]["scores"]["gap"] > 0
    for query in blocks("docs/boards.md", "sql"):
        assert cli.json("sql", query.partition("\n")[2])
    for view, columns in re.findall(
        r"\| `(runs|scores|slices|curves)` \| (.*) \|", (ROOT / "docs/boards.md").read_text()
    ):
        assert list(cli.json("sql", f"FROM {view}")[0]) == re.findall(r"`(\w+)`", columns)


def test_the_python_page(cli, capsys):
    toy_task("as-en", "as")
    write("north.txt", lines_of("as-en.test.en"))
    exec(
        "".join(blocks("docs/python.md", "python")).replace('"max_minutes": 10', '"max_steps": 5'),
        {"__name__": "__main__"},
    )
    assert "north.txt" in capsys.readouterr().out
    assert [row["name"] for row in cli.json("leaderboard")] == ["Lower", "north.txt", "baseline"]


def test_the_task_files_keys(cli):
    example = blocks("docs/tasks.md", "toml")[0] + blocks("docs/formats.md", "toml")[0]
    assert list(load_task(write("task.toml", example)).test) == ["blind", "wmt"]
    keys = (ROOT / "docs/tasks.md").read_text().partition("## Keys")[2].partition("##")[0]
    assert set(
        re.findall(r"\w+", " ".join(re.findall(r"^\| (`.*?) \|", keys, re.MULTILINE)))
    ) == Task.model_fields.keys() - {"file"}


def test_every_option_is_documented_with_its_default(cli):
    page = "".join(
        (ROOT / f"docs/{name}.md").read_text()
        for name in ("systems", "methods", "decoding", "classification", "outside")
    )
    documented = set(re.findall(r"^\| `(\w+)` \| `(.*?)` \|", page, re.MULTILINE))
    actual = {
        (key, "none" if option["default"] in (None, "") else str(option["default"]).lower())
        for system in cli.json("systems")
        for key, option in cli.json("systems", system["name"])[0]["options"].items()
    }
    assert {(key, default.lower()) for key, default in documented} == actual


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub("[`,]", "", heading.lower()).replace(" ", "-") for heading in headings]
