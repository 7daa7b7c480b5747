import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from subword_nmt.apply_bpe import BPE
from subword_nmt.learn_bpe import learn_bpe

from harness.core.text.spelling import canonical
from systems.neural import schedule
from systems.neural.hub import load_model
from systems.neural.muon import Muon, orthogonalise
from systems.neural.operations import attend, dropout
from systems.neural.options import TrainingOptions
from systems.neural.threads import Workers
from systems.neural.tokens import Bitext, Tokens
from systems.translation.engines.export import export
from systems.translation.layout import Layout
from systems.translation.network import Network
from systems.translation.options import TranslatorOptions
from systems.translation.vocabulary import EOS, PAD, Vocabulary
from tests.support import TINY, sentences, sets, toy_task, write


@pytest.fixture(scope="module", params=["bpe", "unigram"])
def vocabulary(request):
    return Vocabulary.learn(sentences(20), request.param, 8_000, ["__as__"])


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\u2581"))
    | st.sampled_from(["x² ৰৱ ক\u200cষ", "</s> __as__"])
)
def test_text_survives_the_vocabulary(vocabulary, text):
    (ids,) = vocabulary.encode([canonical(text)])
    assert vocabulary.decode(ids) == canonical(text)


def test_subword_sampling_changes_the_pieces_but_not_the_text():
    lines = sentences(50)
    vocabulary = Vocabulary.learn(lines, "bpe", 400, [])
    tokens = Tokens.pack(vocabulary.encode(lines), len(vocabulary)).take(np.arange(50))
    split = tokens.split(vocabulary.halves(), 0.5, np.random.default_rng(0))
    assert len(split.ids) > 1.3 * len(tokens.ids)
    assert [vocabulary.decode(split.sentence(row).tolist()) for row in range(50)] == lines


def test_moses_bpe_segments_as_subword_nmt_does(tmp_path):
    lines, unseen = sentences(100), "moonstone rainbird seeds hillroad"
    with write(tmp_path / "text", lines).open() as text, (tmp_path / "codes").open("w+") as codes:
        learn_bpe(text, codes, 30)
        expected = BPE(codes).process_line(unseen).split()
    vocabulary = Vocabulary.learn(lines, "moses-bpe", 30, [])
    pieces = [vocabulary.pieces[index] for index in next(vocabulary.encode([unseen]))[:-1]]
    assert [
        piece.removesuffix("</w>") if piece.endswith("</w>") else f"{piece}@@" for piece in pieces
    ] == expected


@given(
    st.lists(st.integers(1, 60), min_size=1, max_size=80), st.integers(1, 200), st.none() | st.integers(1, 9)
)
def test_batches_hold_every_pair_once_and_their_number_is_fixed(lengths, tokens, sentences):
    side = Tokens.pack([[5] * length for length in lengths], 10)
    rows = np.arange(len(lengths))
    first, second = (
        Bitext(side, side).batches(rows, tokens, sentences, np.random.default_rng(n)) for n in (0, 1)
    )
    assert sorted(np.concatenate(first)) == list(rows)
    assert len(first) == len(second) and all(map(len, first))
    assert side.ids.itemsize == 1


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
def test_loss_and_gradients_equal_transformers_m2m100(vocabulary, tmp_path, smoothing):
    torch.manual_seed(0)
    network = Network(TranslatorOptions(**TINY), vocabulary.halves(), np.arange(len(vocabulary))).eval()
    export(network, vocabulary, [], tmp_path)
    theirs = load_model(str(tmp_path))
    sides = (Tokens.pack(vocabulary.encode(sentences(6, seed)), len(vocabulary)) for seed in (1, 2))
    batch = Bitext(*sides).take(np.arange(6))
    source, labels = torch.tensor(batch.source.padded(PAD)), torch.tensor(batch.target.padded(PAD))
    previous = torch.cat([torch.full((6, 1), EOS), labels[:, :-1]], dim=1)
    logits = theirs(input_ids=source, attention_mask=source != PAD, decoder_input_ids=previous).logits
    expected = torch.nn.functional.cross_entropy(
        logits.mT, labels, ignore_index=PAD, reduction="sum", label_smoothing=smoothing
    )
    loss = network(batch, smoothing)
    torch.testing.assert_close(loss, expected)
    (loss + expected).backward()
    for name, weight in network.named_parameters():
        torch.testing.assert_close(weight.grad, theirs.model.get_parameter(name).grad, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("causal", [False, True])
def test_the_gpus_attention_equals_the_cpus(causal):
    torch.manual_seed(0)
    layout = Layout.of(Tokens.pack([[5] * 3, [5] * 7], 10), 2, torch.empty(0), causal)
    grids = [layout.grid(torch.randn(10, 8)) for _ in range(3)]
    torch.testing.assert_close(*(attend(*grids, layout.mask, 0, fused) for fused in (True, False)))


def test_pooled_dropout_is_unbiased_and_varies():
    torch.manual_seed(0)
    first, second = (dropout(torch.ones(300, 300), 0.3) for _ in range(2))
    assert (first.mean(), (first == 0).float().mean()) == pytest.approx((1, 0.3), abs=0.01)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.09, abs=0.01)


def test_muon_evens_out_singular_values():
    torch.manual_seed(0)
    values = torch.linalg.svdvals(orthogonalise(torch.randn(2, 16, 64) * torch.logspace(0, -1, 16)[:, None]))
    assert values.min() > 0.6 and values.max() < 1.3


@pytest.mark.parametrize(("seconds", "share"), [(3, 0.5 * 0.95), (30, 0.5), (60, 0)])
def test_the_rate_fits_itself_to_the_minutes(seconds, share):
    options = TrainingOptions(max_minutes=1, warmup_steps=10_000, learning_rate=1)
    assert schedule.learning_rate(options, 5, schedule.spent(options, 5, 0.1, seconds)) == pytest.approx(
        share
    )


def test_denormals_are_flushed_on_every_thread_while_training_and_on_none_afterwards():
    code = """
import torch
from systems.neural.machine import flushing_denormals

torch.set_num_threads(4)
tiny = torch.full((1_000_000,), 1e-37)
share = lambda: float((tiny * 1e-3).view(torch.int32).ne(0).float().mean())
before = share()
with flushing_denormals():
    within = share()
print(before, within, share())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["1.0", "0.0", "1.0"]


def test_training_flushes_denormals(cli):
    code = """from systems import Translator

class Looking(Translator):
    def renewed(self, data, epoch):
        self.context.stats["flushing"] = float("1e-300") * 1e-10 == 0
"""
    options = sets(**TINY, max_epochs=2)
    assert cli.json("run", write("looking.py", code), "--task", toy_task(), *options)["stats"]["flushing"]
    assert float("1e-300") * 1e-10 > 0


def test_muon_evens_out_each_half_of_a_large_matrix():
    torch.manual_seed(0)
    weight = torch.zeros(512, 192, requires_grad=True)
    weight.grad = torch.randn(512, 192) * torch.logspace(0, -1, 192)
    muon = Muon([weight], 0.0, torch.float32, Workers())
    muon.param_groups[0]["lr"] = 1.0
    muon.step()
    values = torch.linalg.svdvals(weight.detach().T.reshape(2, 96, 512)) / (0.2 * 512**0.5)
    assert values.min() > 0.6 and values.max() < 1.3
