import signal
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from harness.core.data import Corpora, Pairs, TrainingData
from harness.core.progress import Progress
from systems.methods.end_sentence import analogy, filtering
from systems.methods.end_sentence.flow import fit_flow
from systems.methods.end_sentence.lexicon import consistent_spans
from systems.methods.end_sentence.neighbours import nearest, starts_and_middles
from systems.methods.end_sentence.options import EndSentenceOptions, FlowOptions
from systems.methods.end_sentence.system import EndSentence
from systems.translation.options import TranslatorOptions
from tests.support import TINY, lines_of, sentences, sets, spawn, toy_task, wait_for, write
from tests.tiny_models import tiny_encoder

SMALL = {"flow_steps": 20, "flow_hidden": 16, "vec2seq_width": 32, "vec2seq_layers": 1}
VECTORS = arrays(np.float32, (3, 4), elements=st.integers(-9, 9))


def test_equation_1_and_its_degenerate_cases():
    s, m = np.array([[3, 0], [0, 9], [2, 4]], np.float32), np.array([[0, 2], [0, 1], [1, 2]], np.float32)
    assert analogy.plain(s, m).tolist() == [[-3, 4], [0, -7], [0, 0]]
    assert analogy.renormalised(s, m) == pytest.approx(np.array([[-0.6, 0.8], [0, -1], [1, 2]]))


@given(VECTORS, VECTORS)
def test_renormalising_is_finite_and_never_turns_a_vector_round(s, m):
    e = analogy.renormalised(s, m)
    assert np.isfinite(e).all() and ((e * analogy.plain(s, m)).sum(1) >= 0).all()


@pytest.mark.parametrize("cells", [1, 500, 10_000])
def test_blocked_search_equals_brute_force_and_skips_duplicates(cells):
    rng = np.random.default_rng(0)
    sides, texts = rng.normal(size=(2, 60, 5)).astype(np.float32), rng.integers(20, size=(2, 60)).astype(str)
    units = sides / np.linalg.norm(sides, axis=2, keepdims=True)
    others = [[j for j in range(60) if (texts[:, i] != texts[:, j]).all()] for i in range(60)]
    expected = [
        max(own, key=lambda j, i=i: (units[:, i] * units[:, j]).sum()) for i, own in enumerate(others)
    ]
    assert nearest(sides, texts, cells).tolist() == expected


def test_each_row_with_a_neighbour_is_extrapolated_both_ways():
    assert nearest([np.ones((2, 3), np.float32)], [["same", "same"]]).tolist() == [-1, -1]
    assert [own.tolist() for own in starts_and_middles(np.array([2, -1, 1]))] == [[0, 2, 2, 1], [2, 1, 0, 2]]


def test_the_flow_inverts_and_makes_held_out_embeddings_more_gaussian():
    a, b, c = np.random.default_rng(0).normal(size=(3, 3000))
    x = np.stack([5 + a, a**2 + 0.3 * b, 2 * a + c], axis=1).astype(np.float32)
    held_out = torch.from_numpy(x[2000:])
    linear, flow = (
        fit_flow(
            x[:2000],
            FlowOptions(flow_steps=steps, flow_hidden=32, flow_layers=6, flow_learning_rate=0.01),
            0,
            Progress(),
        )
        for steps in (0, 400)
    )
    z = flow(held_out)
    assert torch.allclose(flow.inverse(z), held_out, atol=1e-3)
    assert flow.loss(held_out) < linear.loss(held_out) - 0.2

    def skew(x):
        return (((x - x.mean(0)) / x.std(0)) ** 3).mean(0).abs().max()

    assert skew(z) < skew(held_out) / 2 and torch.allclose(z.T.cov(), torch.eye(3), atol=0.35)


def test_each_kind_of_malformed_pair_is_dropped_and_counted():
    made = [
        ("a c", "C"),
        ("a c", "C"),
        ("", "D"),
        ("d d d d", "D"),
        ("a", "B"),
        ("same", "same"),
        ("a", "NEW"),
    ]
    dropped = Counter()
    assert filtering.well_formed(made, Pairs("x", "y", "ab", "AB"), dropped) == [("a c", "C"), ("a", "NEW")]
    assert dropped == {"duplicate": 1, "empty": 1, "looping": 1, "copied": 2}


def test_adequacy_tells_real_translations_from_mismatched_ones(shared):
    en, mni = (lines_of(shared / f"data/wmt-mni/train.{code}")[::4] for code in ("en", "mni"))
    real, held_out = (Pairs("en", "mni", en[rows], mni[rows]) for rows in (slice(600, None), slice(300)))
    right, wrong = ([*zip(en[300:600], mni[300 + shift : 600 + shift], strict=True)] for shift in (0, -7))
    kept = set(filtering.adequate(right + wrong, real, held_out, 0.2))
    assert len(kept.intersection(right)) > 200 and len(kept.intersection(wrong)) < 30


def test_the_corpus_triples_and_the_reverse_direction_and_other_seeds_reuse_every_stage(cli):
    def augmented(source, target, *more):
        options = sets(**SMALL, encoder="encoder", vec2seq_epochs=40, filter="none")
        task = toy_task("toy", source, target, train=600)
        stats = cli.json("augment", "end-sentence", "--task", task, *options, "-o", "out", *more)["stats"]
        return (
            stats,
            lines_of("out/train.en"),
            lines_of("out/train.xx"),
            set(Path("workspace/cache").iterdir()),
        )

    tiny_encoder()
    stats, english, other, stages = forward = augmented("xx", "en")
    assert len(english) == 3 * 600 and english[:600] == lines_of("toy.train.en")
    assert min(stats["reconstruction_chrf_en"], stats["reconstruction_chrf_xx"]) > 60
    shared = [
        len(set(a.split()) & set(b.lower().split())) / len(a.split())
        for a, b in zip(english, other, strict=True)
    ]
    assert np.mean(shared[600:]) > 0.6
    assert augmented("en", "xx", "--seed", 2) == forward
    tiny_encoder(seed=1)
    assert augmented("xx", "en")[3] > stages


def test_a_killed_run_resumes_after_its_finished_stages_and_tags_what_it_keeps(cli):
    options = sets(
        **SMALL, **TINY, encoder=tiny_encoder(), vec2seq_epochs=100, max_steps=5, adequacy_quantile=0
    )
    process = spawn("run", "end-sentence", "--task", toy_task(), *options)
    wait_for(lambda: any(Path("workspace/cache").glob("decoder*.partial/tokenizer.json")), process)
    process.send_signal(signal.SIGKILL)
    process.communicate()
    (flow,) = Path("workspace/cache").glob("flow*/vectors.npy")
    made = flow.stat().st_mtime_ns
    stats = cli.json("resume", "end-sentence")["stats"]
    assert flow.stat().st_mtime_ns == made and "flow_held_out_loss_en" in stats
    assert sum(stats[f"generated_{key}"] for key in ("kept", *filtering.REASONS)) == 120
    assert stats["train_pairs"] == 60 + stats["generated_kept"] > 60
    cli("augment", "end-sentence", "--task", "toy.toml", *options, "-o", "out")
    assert [line.startswith("※ ") for line in lines_of("out/train.xx")] == [False] * 60 + [True] * stats[
        "generated_kept"
    ]


def test_the_real_encoder_reads_bengali_script_but_refuses_meetei_mayek(cli):
    task = toy_task(source="mni", train=30)
    write("toy.train.mni", [f"ꯃꯤꯇꯩ ꯃꯌꯦꯛ {'ꯑ' * n}" for n in range(30)])
    assert "--set encoder=" in cli.fails("run", "end-sentence", "--task", task, *sets(writer="vec2seq"))
    assert not Path("workspace/runs").exists()
    write("toy.train.mni", [f"মণিপুর {line}" for line in sentences(30)])
    stats = cli.json("augment", "end-sentence", "--task", task, *sets(**SMALL), "-o", "out")["stats"]
    assert (stats["encoder_unknown_rate_mni"], stats["generated_pairs"]) == (0, 60)


@given(st.permutations(range(12)), st.sets(st.integers(0, 11)))
def test_no_link_leaves_a_phrase_and_every_link_is_one(order, linked):
    links = [(word, order[word]) for word in sorted(linked)]
    spans = list(consistent_spans(links))
    for left, right in spans:
        assert all(
            (left.start <= 2 * i + 1 < left.stop) == (right.start <= 2 * j + 1 < right.stop) for i, j in links
        )
    assert sum(left.stop - left.start == 1 for left, _ in spans) == len(links)


def test_edited_ends_are_new_true_translations_in_any_script_and_either_direction(cli):
    def augmented(source, target):
        task = toy_task("toy", source, target, train=300)
        meetei = str.maketrans("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "".join(map(chr, range(0xABC0, 0xABDA))))
        backwards = [" ".join(line.split()[::-1]) for line in lines_of("toy.train.xx")]
        write("toy.train.xx", [line.translate(meetei) for line in backwards])
        cli("augment", "end-sentence", "--task", task, *sets(ends=3), "-o", "out")
        english, other = lines_of("out/train.en"), lines_of("out/train.xx")
        return english, [
            b.split()[::-1] == a.upper().translate(meetei).split()
            for a, b in zip(english, other, strict=True)
        ]

    english, is_true = forward = augmented("xx", "en")
    assert len(set(english[300:]) - set(english[:300])) > 700 and np.mean(is_true[300:]) > 0.95
    assert augmented("en", "xx") == forward


def defaults_for(pairs, system, **options):
    method = EndSentence()
    method.context = SimpleNamespace(direction=("xx", "en"))
    method.system_options, method.options = TranslatorOptions(**system), EndSentenceOptions(**options)
    return method.defaults(TrainingData(Corpora([Pairs("xx", "en", ["a"] * pairs, ["b"] * pairs)])))


def test_the_translator_gets_less_noise_only_where_edits_replace_it():
    assert defaults_for(4_000, {})["dropout"] == 0.1
    assert defaults_for(4_000, {"engine": "fairseq"}) == defaults_for(300_000, {}) == {}


def test_the_papers_preset_and_its_options_choose_its_writer():
    def chosen(preset=None, **options):
        settled = EndSentenceOptions(**options).model_copy(
            update=defaults_for(9, {"preset": preset}, **options)
        )
        return settled.writer, settled.filter

    assert chosen() == ("edit", "form")
    assert chosen(preset="end-sentence") == chosen(filter="none") == ("vec2seq", "none")
    assert chosen(flow_steps=5) == chosen(writer="vec2seq") == ("vec2seq", "adequacy")


def test_a_corpus_without_words_is_left_as_it_is(cli):
    task = toy_task(train=4)
    write("toy.train.xx", ["!", "?", "!!", "??"])
    assert cli.json("augment", "end-sentence", "--task", task, "-o", "out")["stats"]["generated_kept"] == 0
