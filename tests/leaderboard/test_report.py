import os
import shutil
import subprocess
from pathlib import Path

import pytest
import typer
from lxml import html

from harness.cli.app import application
from tests.support import lines_of, plugin, spoiled, toy_task, write

MARKUP = "</script><img src=x onerror=\"document.title='broken'\">"


def site():
    return "".join(f"{path}\n{path.read_text()}" for path in Path("site").rglob("*.html"))


@pytest.fixture
def board(cli):
    task = toy_task(extra='metrics = ["chrf", "bleu"]')
    write("toy.test.en", [f"{line} REFERENCE" for line in lines_of("toy.test.en")])
    body = "class Options(Options):\n    by_tigers: str = 'Tigers'"
    path = plugin(
        "tigers_system", "return [line.lower() + ' OUTPUT আমি Tigers' for line in inputs]", body=body
    )
    cli("run", path, "--task", task, "--team", "Tigers", "--name", "tigers best")
    cli("submit", write("Lions_primary_xx_to_en.txt", [MARKUP] * 40), "--task", task, "--name", MARKUP)


def test_teams_whose_files_have_one_name_are_told_apart_in_the_plots(cli):
    task = toy_task(extra='metrics = ["chrf"]')
    for team, share in (("North", 0.1), ("South", 0.5)):
        cli(
            "submit",
            write("out.txt", spoiled(lines_of("toy.test.en"), share)),
            "--task",
            task,
            "--team",
            team,
        )
    cli("report", "-o", "site")
    page = html.parse("site/index.html")
    assert page.xpath("//div[contains(@class, 'interval')]/span/text()") == ["North out.txt", "South out.txt"]
    assert page.xpath("//table[@class='matrix']//th[@scope='row']/text()")[1] == "2. South out.txt"


def test_text_is_published_only_when_asked_and_leaves_when_not(cli, board):
    for flags, expected in [
        (["--references"], (True, True)),
        (["--outputs"], (True, False)),
        ([], (False, False)),
    ]:
        cli("report", "-o", "site", *flags)
        assert ("OUTPUT" in site(), "REFERENCE" in site()) == expected
    assert "http:" not in site() and "https:" not in site()


def test_anonymous_names_no_team_even_over_an_earlier_report(cli, board):
    cli("report", "-o", "site", "--options")
    assert "by_tigers" in site() and "Lions" in site()
    cli("report", "-o", "site", "--anonymous", "--outputs")
    assert "tigers" not in site().lower() and "lions" not in site().lower() and "System 2" in site()


def test_a_users_own_page_is_not_overwritten(cli, board):
    write("site/index.html", "mine")
    assert "left alone" in cli.fails("report", "-o", "site")
    assert Path("site/index.html").read_text() == "mine"


def rendered(page, script=""):
    """The page's elements once Chromium has run it, and then `script`."""
    if not (browser := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    write(page, page.read_text().replace("</body>", f"<script>{script}</script></body>"))
    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
    ]
    flags = [
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        f"--user-data-dir={Path('profile').resolve()}",
        *quiet,
    ]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    dump = subprocess.run(
        [browser, *flags, "--dump-dom", page.resolve().as_uri()], capture_output=True, check=True, timeout=120
    )
    return html.fromstring(dump.stdout.decode())


def test_in_a_browser_boards_sort_and_markup_stays_text(cli, board):
    cli("report", "-o", "site", "--outputs")
    index = rendered(Path("site/index.html"), "const h = document.querySelector('th'); h.click(); h.click();")
    assert index.xpath("//table[contains(@class, 'sortable')]//a/text()") == [MARKUP, "tigers best"]
    assert all(Path("site", link).exists() for link in index.xpath("//a/@href"))
    segments = rendered(Path("site/segments/1.html"))
    assert len(segments.find_class("segment")) == 40
    assert "আমি" in segments.xpath("//mark/text()")
    assert segments.find_class("second text")[0].text_content() == MARKUP
    assert index.xpath("//img") == segments.xpath("//img") == []


def test_masking_a_teams_name_reveals_nothing(cli):
    task = toy_task(extra='metrics = ["chrf"]')
    references = ["Welcome to South Africa", *lines_of("toy.test.en")[1:]]
    write("toy.test.en", references)
    write("SOUTH_primary_xx_to_en.txt", [references[0], "made by SOUTH in Leeds", *references[2:]])
    cli("submit", "SOUTH_primary_xx_to_en.txt", "--task", task)
    cli("report", "-o", "site", "--anonymous", "--references")
    assert site().count("Welcome to South Africa") == 2 and "SOUTH" not in site() and "Leeds" not in site()


def test_the_report_takes_every_filter_of_the_leaderboard(cli, board):
    commands = typer.main.get_command(application()).commands
    filters = {option.name for option in commands["leaderboard"].params} - {"overview", "form"}
    assert filters <= {option.name for option in commands["report"].params}
    cli("report", "-o", "site", "--role", "primary", "--metric", "bleu")
    assert "Lions" in site() and "tigers" not in site() and "Ranked by BLEU" in site()


def test_the_first_page_grows_with_the_rows_and_not_their_square(cli):
    task, references, sizes = toy_task(extra='metrics = ["chrf"]'), lines_of("toy.test.en"), []
    for first in (0, 50, 100):
        files = [write(f"{n}.txt", spoiled(references, 0.3, n)) for n in range(first, first + 50)]
        cli("submit", *files, "--task", task)
        cli("report", "-o", "site")
        sizes.append(Path("site/index.html").stat().st_size)
    assert sizes[2] - sizes[1] < 1.1 * (sizes[1] - sizes[0]) < 60_000
