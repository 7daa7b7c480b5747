"""Held-out development data, and test text that a system has seen."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.core.data import text_columns
from harness.core.task import load_task
from harness.core.text.spelling import match_key
from harness.tasks.load import load_data
from tests.support import lines_of, plugin, sentences, sets, toy_task, write

PAIRS = '[[train]]\nxx = "a.xx"\nen = "a.en"\n'


def task(source, target, corpora=PAIRS):
    name = f"{source}-{target}"
    return write(
        f"{name}.toml",
        f'name = "{name}"\nsource = "{source}"\ntarget = "{target}"\nrelated = "yy"\n{corpora}',
    )


def corpus(stem, english):
    write(f"{stem}.en", english)
    write(f"{stem}.xx", [f"{line.upper()} X" for line in english])


@given(
    st.lists(
        st.text("abc ", min_size=1, max_size=6).map(lambda text: f"w{text}."),
        min_size=2,
        max_size=60,
        unique_by=match_key,
    )
)
def test_one_slice_serves_both_directions_and_is_in_no_training_corpus(cli, english):
    corpus("a", english)
    write("spaced.en", [line.replace(".", " .").title() for line in english])
    more = '[[train]]\nen = "spaced.en"\n[[train]]\nxx = "a.xx"\n[[train]]\nyy = "a.xx"\nen = "a.en"\n'
    there, back = (
        load_data(load_task(task(*pair, PAIRS + more))).data for pair in (("xx", "en"), ("en", "xx"))
    )
    held = list(there.dev.pairs("xx", "en"))
    assert held and held == list(back.dev.pairs("xx", "en"))
    for data in (there, back):
        trained = {
            match_key(line) for part in data.train.parts for lines in text_columns(part) for line in lines
        }
        assert trained.isdisjoint(match_key(line) for pair in held for line in pair)
        assert len(data.train.pairs("xx", "en")) == len(english) - len(held)


@pytest.mark.parametrize("before", [False, True])
def test_runs_stay_comparable_when_a_corpus_is_added(cli, before):
    corpus("a", sentences(100))
    corpus("b", sentences(300, 1))
    cli("run", "copy", "--task", task("xx", "en"), "--name", "less")
    more = PAIRS.replace("a.", "b.")
    cli(
        "run",
        plugin(),
        "--task",
        task("xx", "en", more + PAIRS if before else PAIRS + more),
        "--name",
        "more",
    )
    assert cli.json("compare", "more", "less")["dev"]["chrf"]["delta"] > 50
    assert len({row["board"] for row in cli.json("leaderboard")}) == 1


def test_a_reverse_run_that_trained_on_the_slice_is_refused(cli):
    corpus("a", sentences(100))
    corpus("d", sentences(10, 1))
    write("text.en", sentences(20, 2))
    forward = task("xx", "en", PAIRS + '[[train]]\nen = "text.en"')
    cli("run", "copy", "--task", task("en", "xx"), "--name", "fair")
    cli(
        "run",
        "copy",
        "--task",
        task("en", "xx", PAIRS + '[[dev]]\nxx = "d.xx"\nen = "d.en"'),
        "--name",
        "unfair",
    )
    command = ("augment", "back-translation", "--task", forward, "-o", "out")
    assert "trained on 10 of the 10 pairs of dev" in cli.fails(*command, *sets(reverse_run="unfair"))
    cli(*command, *sets(reverse_run="fair"))


def test_a_slice_of_the_related_language_says_so(cli):
    corpus("a", sentences(50))
    cli("run", "copy", "--task", task("xx", "en", '[[train]]\nyy = "a.xx"\nen = "a.en"'))
    assert "xx-en / dev (yy-en)" in cli("leaderboard").out and "dev is yy-en" in cli("show", "copy").out


def test_test_text_is_counted_wherever_it_is(cli):
    path = toy_task(extra='related = "yy"')
    write("some.en", lines_of("toy.test.en")[:7])
    write("some.yy", ["other words"] * 7)
    write("toy.test.xx", [f"{line} X" for line in lines_of("toy.test.xx")])
    write("some.xx", lines_of("toy.test.xx")[-3:])
    for side in ("xx", "en"):
        write(f"toy.dev.{side}", lines_of(f"toy.test.{side}")[10:15])
    write(
        path,
        Path(path).read_text() + '[[train]]\nyy = "some.yy"\nen = "some.en"\n[[train]]\nxx = "some.xx"\n',
    )
    report, result = cli.json("task", "check", path), cli.json("run", "copy", "--task", path)["tests"]["main"]
    for key, count in {"overlap": 3, "reference_overlap": 7, "dev_overlap": 5}.items():
        assert report[key]["main"] == result[key] == count
    assert "7 of 40 references are in the training data" in cli("show", "copy").out


def test_the_real_references_that_are_in_the_related_pairs(cli, shared):
    assert cli.json("task", "check", shared / "tasks/as-en-zero.toml")["reference_overlap"]["bible"] == 20
