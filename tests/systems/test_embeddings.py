import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoModelForSeq2SeqLM

from systems.neural.tokens import Bitext, Tokens
from systems.translation import embeddings, recipes
from systems.translation.options import TranslatorOptions
from systems.translation.vocabulary import EOS
from tests.support import TINY, sets, toy_task

SENTENCE = st.lists(st.integers(4, 19), max_size=6)


def aligned(sources, targets, size, width):
    sides = (Tokens.pack(([*ids, EOS] for ids in side), size) for side in (sources, targets))
    random = np.random.default_rng(0).normal(size=(size, width)).astype(np.float32)
    return embeddings.aligned(random, Bitext(*sides), np.arange(len(sources)))


def test_a_token_starts_nearest_to_its_translation(monkeypatch):
    monkeypatch.setattr(embeddings, "_SAMPLE_TOKENS", 10_000)
    monkeypatch.setattr(embeddings, "_LINKED_TOKENS", 90)
    rng = np.random.default_rng(0)
    sources = rng.integers(4, 104, (2_000, 6))
    table = aligned(sources.tolist(), rng.permuted(sources + 100, axis=1).tolist(), 204, 32)
    nearest = (table[4:104] @ table[104:].T).argmax(1)
    assert (nearest == np.arange(100)).sum() >= 85


@settings(max_examples=25)
@given(st.lists(st.tuples(SENTENCE, SENTENCE), min_size=1, max_size=8), st.sampled_from([4, 32]))
def test_any_corpus_gives_each_token_a_vector_of_its_own(pairs, width):
    table = aligned(*zip(*pairs, strict=True), 20, width)
    assert table.shape == (20, width) and len(np.unique(table, axis=0)) == 20
    assert np.allclose(np.linalg.norm(table, axis=1), 2.2)


@pytest.mark.parametrize(
    ("pairs", "minutes", "expected"), [(30_000, 5, True), (30_000, None, False), (5_000, 5, False)]
)
def test_they_are_the_default_for_a_short_budget_and_enough_pairs(pairs, minutes, expected):
    recipe = recipes.suited(
        TranslatorOptions(max_minutes=minutes), recipes.Corpus(pairs, 100 * pairs, 1), "cpu"
    )
    assert TranslatorOptions(**recipe).aligned_embeddings == expected


@pytest.mark.parametrize(("minutes", "layers", "dropout"), [(2, 2, 0.0), (5, 3, 0.2)])
def test_a_corpus_that_is_seen_only_a_few_times_gets_quicker_steps(minutes, layers, dropout):
    asked, corpus = TranslatorOptions(max_minutes=minutes), recipes.Corpus(30_000, 3_000_000, 1)
    options = TranslatorOptions(**recipes.suited(asked, corpus, "cpu"))
    assert (options.encoder_layers, options.dropout) == (layers, dropout)


def test_a_run_starts_from_them(cli):
    options = sets(**TINY, max_steps=1, learning_rate=1e-6, search="beam", aligned_embeddings=True)
    record = cli.json("run", "baseline", "--task", toy_task(extra='metrics = ["chrf"]'), *options)
    model = AutoModelForSeq2SeqLM.from_pretrained(f"workspace/runs/{record['id']}/model")
    assert np.allclose(model.get_input_embeddings().weight.detach().norm(dim=1), 2.2, atol=0.01)
