import json
from pathlib import Path

import numpy as np
import pytest
import sacrebleu
import torch
from hypothesis import given
from hypothesis import strategies as st

from harness.core.data import Pairs
from harness.metrics.chrf import pairwise_chrf
from systems.neural.tokens import Tokens
from systems.translation import recipes
from systems.translation.decoding.mbr import consensus
from systems.translation.decoding.settings import Decoding
from systems.translation.options import TranslatorOptions
from systems.translation.tuning import Trial
from tests.support import TINY, lines_of, sentences, sets, toy_task, write

QUICK = 'metrics = ["chrf"]'
PLAIN = {"search": "beam", "memory": "off"}


def outputs(record):
    return lines_of(record["tests"]["main"]["submission"])


def chrf(record):
    return record["tests"]["main"]["scores"]["chrf"]


@given(st.lists(st.text("abé দ", max_size=14), min_size=1, max_size=5))
def test_the_utility_is_sacrebleus_chrf(lines):
    expected = [[sacrebleu.sentence_chrf(line, [other]).score for other in lines] for line in lines]
    assert pairwise_chrf(lines) == pytest.approx(np.array(expected))


def test_the_consensus_is_the_central_candidate_and_never_a_loop():
    candidates = ["the boat left", "the boat left at dawn", "a boat left at dawn", "rain fell"]
    assert consensus(candidates) == 1
    assert consensus(candidates, [1, 1, 1, 9]) == 3
    assert consensus([*["the boat " * 12] * 9, "", "rain fell"]) == 10


def test_a_trial_cannot_win_by_padding_or_at_bleus_cost():
    beam = Trial(Decoding(), score=40, bleu=20, length=0.9)
    assert Trial(Decoding(), 43, 19, 1.0).beats(beam)
    assert not Trial(Decoding(), 43, 20, 1.8).beats(beam)
    assert not Trial(Decoding(), 43, 10, 1.0).beats(beam)


@given(st.lists(st.lists(st.integers(5, 50), max_size=4), min_size=1, max_size=7))
def test_joined_sentences_keep_every_token_and_one_end(rows):
    tokens = (
        Tokens.pack([[*row, 2] for row in rows], 51)
        .take(np.arange(len(rows)))
        .joined(np.arange(0, len(rows) - 1, 2))
    )
    expected = [[token for row in rows[n : n + 2] for token in row] + [2] for n in range(0, len(rows), 2)]
    assert [tokens.sentence(row).tolist() for row in range(len(tokens))] == expected


def test_the_recipe_follows_the_corpus():
    def recipe(pairs, dev_line):
        train = Pairs("xx", "yy", ["a" * 100] * pairs, ["b" * 100] * pairs)
        corpus = recipes.Corpus.of([train], Pairs("xx", "yy", [dev_line], ["b"]))
        options = TranslatorOptions(**recipes.suited(TranslatorOptions(), corpus, "cpu"))
        return options.vocab_size, options.width, options.max_epochs, options.join_pairs

    assert recipe(3_000, "a" * 200) == (3_000, 128, 40, 0.5)
    assert recipe(100_000, "a" * 100) == (8_000, 192, 30, 0)


@pytest.mark.parametrize(
    ("budget", "steps"), [({}, 800), ({"max_minutes": 3}, 100), ({"max_steps": 300}, 100)]
)
def test_fairseq_warms_up_for_as_long_as_its_budget_allows(budget, steps):
    asked = TranslatorOptions(engine="fairseq", **budget)
    recipe = recipes.suited(asked, recipes.Corpus(20_000, 4_000_000, 1.0), "cpu")
    assert (recipe["warmup_steps"], recipe["aligned_embeddings"]) == (steps, False)


def test_our_beam_search_agrees_with_ctranslate2s(cli):
    options = {**TINY, **PLAIN, "max_steps": 150, "beam": 4, "length_penalty": 1, "precision": "fp32"}
    first = cli.json("run", "baseline", "--task", toy_task(extra=QUICK), *sets(**options))
    second = cli.json("run", "baseline", "--from", first["id"], *sets(decoder="torch"))
    assert sum(map(str.__eq__, outputs(first), outputs(second))) >= 36 and len(set(outputs(first))) > 20


def test_sampling_gives_a_line_the_same_answer_alone_and_later(cli):
    options = {**TINY, "max_steps": 60, "search": "mbr", "memory": "off", "samples": 6}
    record = cli.json("run", "baseline", "--task", toy_task(extra=QUICK), *sets(**options))
    assert record["stats"]["decoding"]["search"].startswith("mbr")
    assert cli.json("predict", "baseline", "--input", "toy.test.xx") == outputs(record)
    assert cli.json("predict", "baseline", "--input", write("one", lines_of("toy.test.xx")[3:4])) == [
        outputs(record)[3]
    ]


def repetitive_task():
    """Targets have nothing to do with their sources, so only looking a pair up can translate it."""
    task = toy_task(extra=QUICK)
    sources, targets = [line.upper() for line in dict.fromkeys(sentences(200, 3))], sentences(200, 4, 6)
    for part, rows in {"train": slice(150), "dev": slice(30), "test": slice(30, 70)}.items():
        ending = "" if part == "train" else " NOW"
        write(f"toy.{part}.xx", [line + ending for line in sources[rows]])
        write(f"toy.{part}.en", targets[rows])
    return task


def test_the_memory_turns_on_where_it_helps_and_holds_training_pairs_alone(cli):
    options = {**TINY, "max_steps": 60, "search": "beam"}
    on = cli.json("run", "baseline", "--task", repetitive_task(), *sets(**options))
    off = cli.json("run", "baseline", "--from", on["id"], *sets(memory="off"))
    assert on["stats"]["decoding"]["memory"] == "on" and chrf(on) > chrf(off) + 25
    assert cli.json("predict", on["id"], "--input", "toy.test.xx") == outputs(on)
    final = cli.json("run", "baseline", "--from", on["id"], *sets(train_on_dev=True, max_steps=2))
    for run in (on, final):
        kept = json.loads(Path("workspace/runs", run["id"], "model/memory/sources.json").read_text())
        assert kept == lines_of("toy.train.xx")
    assert not Path("workspace/runs", off["id"], "model/memory").exists()


def test_the_memory_stays_off_where_it_gains_nothing(cli):
    task = toy_task(extra=QUICK)
    write("toy.dev.xx", [f"QQ{n} ZZ{n}" for n in range(12)])
    record = cli.json("run", "baseline", "--task", task, *sets(**TINY, max_steps=20, search="beam"))
    assert [trial["memory"] for trial in record["stats"]["tuning"][:2]] == ["off", "on"]
    assert record["stats"]["decoding"]["memory"] == "off"


def test_the_memory_system_answers_with_the_nearest_pairs_target(cli):
    assert chrf(cli.json("run", "memory", "--task", repetitive_task())) > 90
    assert cli.json("predict", "memory", "--input", write("in", ["zebra", ""])) == ["zebra", ""]


def test_decoding_leaves_torch_its_threads(cli):
    torch.set_num_threads(2)
    try:
        cli("run", "baseline", "--task", toy_task(extra=QUICK), *sets(**TINY, max_steps=3, samples=200))
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(1)


def test_a_model_that_stops_too_soon_is_made_to_write_on(cli):
    task = toy_task(extra='metrics = ["chrf"]', train=300)
    write(
        "toy.train.en",
        [" ".join(line.split()[: 2 if n % 4 else 9]) for n, line in enumerate(lines_of("toy.train.en"))],
    )
    record = cli.json(
        "run", "baseline", "--task", task, *sets(**TINY, max_steps=150, search="beam", memory="off")
    )
    plain, *later = record["stats"]["tuning"]
    assert plain["length"] < 0.7 and later[-1]["length"] > plain["length"] and later[-1]["end_penalty"] >= 1
    assert cli.json("predict", "baseline", "--input", "toy.dev.xx") == lines_of(
        record["tests"]["dev"]["submission"]
    )
