"""Data methods: combining them, weights and phases, and `clean`."""

import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import Method, Pairs, Workspace
from systems.neural.tokens import repeated
from systems.translation.engines.base import row_weights
from systems.translation.phases import by_temperature
from tests.support import TINY, lines_of, plugin, sentences, sets, topic_task, toy_task, write
from tests.systems.test_augmenting import BRIEF, related_task

SUFFIX = """
from dataclasses import replace
from harness import Corpora, Method, Options

class Settings(Options):
    word: str = "{name}"
    dropout: float = 0.5

class Suffix(Method):
    Options = Settings

    def augment(self, data):
        self.context.stats["{name}"] = self.options.dropout
        pairs = data.train.pairs(*self.context.direction)
        longer = replace(pairs, targets=[f"{{line}} {{self.options.word}}" for line in pairs.targets])
        return replace(data, train=Corpora([longer]))
"""


def suffix(name):
    return write(f"{name}.py", SUFFIX.format(name=name))


def test_methods_apply_from_left_to_right(cli):
    cli(
        "augment",
        f"{suffix('one')}+{suffix('two')}",
        "--task",
        toy_task(),
        "-o",
        "out",
        "--set",
        "one.word=x",
    )
    assert lines_of("out/train.en") == [f"{line} x two" for line in lines_of("toy.train.en")]


def test_an_ambiguous_option_must_name_its_part(cli):
    both, task = f"{suffix('one')}+{suffix('two')}", toy_task()
    assert "Write one.word or two.word" in cli.fails("run", both, "--task", task, "--set", "word=x", status=2)
    record = cli.json(
        "run", "one.py", "--task", task, *BRIEF, *sets(**{"one.dropout": 0.9, "baseline.dropout": 0.1})
    )
    assert (record["stats"]["one"], record["options"]["dropout"]) == (0.9, 0.1)


def test_a_combination_outlives_its_files_and_takes_the_tasks_options(cli):
    task = toy_task(extra='[systems.two]\nword = "set"')
    record = cli.json("run", f"clean+{suffix('one')}+{suffix('two')}+memory", "--task", task)
    assert record["system"] == "clean+one+two+memory"
    Path("one.py").unlink()
    source = write("input", lines_of("toy.train.xx")[:1])
    assert cli.json("predict", record["id"], "--input", source) == [f"{lines_of('toy.train.en')[0]} one set"]


def test_what_cannot_combine_is_refused(cli):
    assert "must come last" in cli.fails("run", "baseline+clean", status=2)
    assert "named twice" in cli.fails("run", "clean+clean", status=2)
    assert "No kind of task" in cli.fails("run", "word-noise+cl-nbt", status=2)
    fresh = ("--task", related_task(), "--set", "fresh_noise=true")
    assert "must be the last method" in cli.fails("run", "charspan+clean", *fresh, status=2)


def test_a_method_class_runs_from_python_with_a_classifier(cli):
    class OnlyWet(Method):
        def augment(self, data):
            rows = data.train.labelled("en")
            return data.plus(type(rows)("en", rows.texts * 2, ["wet"] * 2 * len(rows), origin="synthetic"))

    run = Workspace().run(["clean", OnlyWet, "majority"], topic_task())
    assert run.name == "clean+OnlyWet+majority"
    assert Workspace().show(run.id).predict(["sun"]) == ["wet"]


def test_corpora_know_their_weight_and_origin(cli):
    task = related_task()
    write(
        task, task.read_text() + '[[train]]\nas = "text.as"\nen = "text.as"\nweight = 2\nsynthetic = true\n'
    )
    spy = plugin(train="self.context.stats['parts'] = [[p.weight, p.origin] for p in data.train.parts]")
    parts = cli.json("run", spy, "--task", task)["stats"]["parts"]
    assert parts == [[1, "real"], [1, "related"], [1, "real"], [2, "synthetic"]]
    write(task, task.read_text().replace("[[dev]]", "[[dev]]\nweight = 2"))
    assert "belong to [[train]]" in cli.fails("run", spy, "--task", task)


def test_a_weight_sets_how_often_a_corpus_is_trained_on(cli):
    def tokens(weight):
        task = related_task()
        write(task, task.read_text().replace('bn = "more.bn"', f'weight = {weight}\nbn = "more.bn"'))
        options = sets(**TINY, max_epochs=2, last_phase=0, subword_sampling=0, vocab_size=1, batch_tokens=100)
        return cli.json("run", "baseline", "--task", task, *options)["stats"]["train_tokens"]

    english = sum(len(line) + 2 for line in sentences(50, 7))
    assert tokens(3) - tokens(1) == pytest.approx(2 * 2 * english, rel=0.02)


@given(st.lists(st.floats(0.01, 4), min_size=1, max_size=9), st.integers(0, 9))
def test_rows_come_as_often_as_their_weights_say(weights, seed):
    weights = np.array([1.0, *weights])
    counts = Counter(
        row for epoch in range(50) for row in repeated(np.arange(len(weights)), weights, epoch, seed)
    )
    assert [counts[row] for row in range(len(weights))] == pytest.approx(50 * weights, abs=1)


def test_a_ramped_corpus_comes_in_by_degrees_and_every_epoch_is_as_long():
    real, new = (Pairs("a", "b", ["x"] * size, ["y"] * size) for size in (100, 2_000))
    weights = row_weights([real, replace(new, weight=0.1, ramp_epochs=2)])
    epochs = [repeated(np.arange(2_100), weights, epoch, 0) for epoch in range(5)]
    assert [np.sum(rows < 100) for rows in epochs] == pytest.approx([300, 150, 100, 100, 100], abs=15)
    assert list(map(len, epochs)) == pytest.approx([300] * 5, abs=40)


def test_temperature_evens_tasks_out_and_keeps_an_epochs_size():
    tasks = [[Pairs("a", "b", ["x"] * size, ["y"] * size)] for size in (100, 900)]
    assert [pairs.weight * len(pairs) for (pairs,) in by_temperature(tasks, 2)] == pytest.approx([250, 750])


def test_the_real_pairs_come_last_and_development_data_judges_that(cli):
    options = sets(**TINY, max_steps=100, batch_tokens=100)
    stats = cli.json("run", "baseline", "--task", related_task(), *options)["stats"]
    last = stats["last_phase"]
    assert (stats["train_steps"], last["steps"], last["pairs"]) == (100, 20, 20)
    chosen = last["after" if last["kept"] else "before"]
    assert stats["tuning"][0]["chrf"] == chosen["chrf"] and last["after"] != last["before"]
    assert "last_phase" not in cli.json("run", "baseline", "--task", toy_task(), *BRIEF)["stats"]


def test_noise_that_only_harms_is_left_out_and_that_is_said(cli):
    task = related_task()
    write("more.bn", [line.upper() for line in lines_of("more.en")])
    outcome = cli("run", "word-noise+memory", "--task", task, "--set", "ratio=1")
    assert "so it is left out" in outcome.err
    assert cli.json("show", "word-noise+memory")["stats"]["train_pairs"] == 70


def test_back_translation_starts_forward_where_no_pair_has_the_source_language(cli):
    task = related_task()
    write(task, task.read_text().replace('[[train]]\nas = "toy.train.as"\nen = "toy.train.en"\n', ""))
    options = sets(**TINY, max_steps=150, batch_tokens=100, rounds=2)
    stats = cli.json("run", "word-noise+back-translation", "--task", task, *options)["stats"]
    assert {"forward_model_0", "reverse_model", "forward_model_1", "reverse_model_2"} <= stats.keys()
    assert "last_phase" not in stats and stats["synthetic_pairs"] > 25


def test_clean_drops_and_counts_each_kind(cli):
    rng, task = random.Random(0), toy_task()
    words = ["".join(rng.choices("abcdefghiklmnop", k=5)) for _ in range(300)]
    english = [" ".join(rng.sample(words, rng.randint(8, 12))) for _ in range(1500)]
    good = [(line[::-1].upper(), line) for line in english]
    bad = [
        (good[0][0].lower(), good[0][1]),
        ("same text", "same text"),
        ("নমস্কাৰ বন্ধু সকল", "hello my friends"),
    ]
    bad.append((good[1][0], "yes"))
    bad += [(good[n][0], good[n + 1][1]) for n in range(2, 42)]
    for side, language in enumerate(("xx", "en")):
        write(f"toy.train.{language}", [pair[side] for pair in [*good, ("1999", "1999"), *bad]])
    stats = cli.json("augment", "clean", "--task", task, "-o", "out")["stats"]
    assert [stats[f"cleaned_{kind}"] for kind in ("duplicate", "copy", "wrong_script", "length")] == [1] * 4
    assert stats["cleaned_alignment"] >= 34
    assert lines_of("out/train.en")[:1501] == [*english, "1999"]


def test_a_subclass_of_the_translator_still_augments_its_own_data(cli):
    code = """
from systems import Translator

class Twice(Translator):
    def augment(self, data):
        return data.plus(data.train.pairs(*self.direction))
"""
    assert (
        cli.json("run", write("twice.py", code), "--task", toy_task(), *BRIEF)["stats"]["train_pairs"] == 120
    )
