import io
import tomllib
from pathlib import Path

from tests.support import lines_of, toy_task, write

NEW = ("task", "new", "--source", "xx", "--target", "en")


def test_a_task_from_flags_runs(cli):
    toy_task()
    write("blind set.txt", ["A"])
    cli(
        *NEW,
        "--train",
        "toy.train.en,toy.train.xx",
        "--train",
        "xx=toy.dev.xx",
        "--test",
        "blind set.txt",
        "-o",
        "sub/t.toml",
    )
    task = tomllib.loads(Path("sub/t.toml").read_text())
    assert task["train"] == [{"en": "../toy.train.en", "xx": "../toy.train.xx"}, {"xx": "../toy.dev.xx"}]
    assert list(cli.json("run", "copy", "--task", "sub/t.toml")["tests"]) == ["blind set", "dev"]
    assert "exists already" in cli.fails(*NEW, "--test", "blind set.txt", "-o", "sub/t.toml")


def test_a_task_from_prompts(cli, monkeypatch):
    write("data.csv", ["Sentence;ENGLISH", "A;a", "B;b"])
    monkeypatch.setattr("sys.stdin", io.StringIO("xx\nen\ndata.csv\n\n\n\nSentence\n"))
    cli("task", "new")
    assert tomllib.loads(Path("xx-en.toml").read_text())["train"] == [
        {"file": "data.csv", "en": "English", "xx": "Sentence"}
    ]


def test_no_task_file_is_left_when_the_data_is_bad(cli):
    assert "has 1 lines" in cli.fails(*NEW, "--train", f"{write('a', ['1', '2'])},{write('b', ['1'])}")
    assert not list(Path().glob("*.toml"))


def test_check_reports_what_is_wrong(cli):
    task = toy_task(source="as", train=400)
    english = lines_of("toy.train.en")
    write("toy.train.en", [*english[:200], *english[201:], english[0]])
    write("toy.dev.en", ["হ\u09df", "হ\u09af\u09bc", ""] * 4)
    write("toy.dev.as", lines_of("toy.train.as")[:3] * 4)
    report = cli.json("task", "check", task)
    found = {(finding["code"], finding["where"].split(",")[0]) for finding in report["findings"]}
    assert found >= {("misaligned", "[[train]] 1"), ("overlap", "[[dev]]")}
    assert found >= {(code, "[[dev]] 1") for code in ("script", "spelling", "half-empty")}
    assert [(c["rows"], c["duplicates"]) for c in report["columns"] if c["corpus"] == "[[dev]] 1"] == [
        (8, 6)
    ] * 2
    assert "Are the columns swapped?" in cli("task", "check", task).out


def test_the_real_overlap(cli, shared):
    assert cli.json("task", "check", shared / "tasks/mni-en.toml")["overlap"] == {
        "wmt23": 67,
        "flores": 0,
        "dev": 58,
    }
