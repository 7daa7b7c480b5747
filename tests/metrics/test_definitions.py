"""The fast metrics against the libraries that define them."""

import importlib.util
import json
import random

import numpy as np
import pytest
import regex
import sacrebleu
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from nltk import PorterStemmer
from nltk.translate.meteor_score import meteor_score
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics.lib_ter import translation_edit_rate

import harness
from harness.core.errors import HarnessError
from harness.core.readers.lines import read_lines
from harness.metrics import scoring
from harness.metrics.base import Settings
from harness.metrics.porter import stem
from harness.metrics.registry import METRICS
from harness.metrics.symbols import Symbols
from harness.metrics.ter_kernel import count_edits
from harness.metrics.tokenizers import Tokenizer
from harness.metrics.wordnet import synonyms

WORDS = [
    "a",
    "b",
    "The",
    "the",
    "cat,",
    "(cats)",
    "3.5",
    "x-1",
    "1.",
    "&amp;",
    "।",
    "হয়",
    "İ",
    "'",
    "\u2028",
    "😀",
    "",
]
LINES = st.lists(st.sampled_from(WORDS), max_size=12).map(" ".join)
CORPORA = st.integers(2, 4).flatmap(lambda n: st.lists(st.tuples(*[LINES] * n), min_size=1, max_size=5))


def scores(output, references, keys=None, language="en", **options):
    return harness.score(output, references, language, metrics=keys, **options).scores


def with_references(rows):
    """(output, references), less the segments that have no reference. A blank one is None."""
    rows = [(output, *(line if line.strip() else None for line in lines)) for output, *lines in rows]
    rows = [row for row in rows if any(row[1:])]
    assume(rows)
    output, *references = map(list, zip(*rows, strict=True))
    return output, [lines for lines in references if any(lines)]


@pytest.fixture(scope="module")
def oracle(shared):
    spec = importlib.util.spec_from_file_location("reference_scores", shared / "tools/reference_scores.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@settings(max_examples=200)
@given(CORPORA, st.sampled_from(["13a", "intl", "char", "zh", "none"]))
def test_bleu_chrf_and_ter_equal_sacrebleu(rows, tokenize):
    output, references = with_references(rows)
    peers = {
        "bleu": sacrebleu.BLEU(tokenize=tokenize),
        "chrf": sacrebleu.CHRF(),
        "chrf++": sacrebleu.CHRF(word_order=2),
        "ter": sacrebleu.TER(),
    }
    expected = {key: peer.corpus_score(output, references).score for key, peer in peers.items()}
    ours = harness.score(output, references, "en", metrics=peers, tokenize=tokenize)
    assert ours.scores == pytest.approx(expected, abs=1e-9)
    for key, peer in peers.items():
        assert ours.signatures[key] == str(peer.get_signature())


@settings(max_examples=1000)
@given(
    st.lists(st.text("a1.,-&;$।'(ক়", min_size=1, max_size=4), max_size=5).map(" ".join),
    st.sampled_from(["13a", "intl"]),
)
def test_tokenising_word_by_word_equals_tokenising_the_line(line, name):
    tokenize = Tokenizer(name)
    ids = tokenize([line]).ids
    assert [list(tokenize.words.numbers)[n] for n in ids] == sacrebleu.BLEU(tokenize=name).tokenizer(
        line
    ).split()


@pytest.mark.parametrize(
    ("output", "reference", "vocabulary", "cases"),
    [(12, 12, 4, 300), (40, 40, 3, 6), (70, 70, 40, 6), (3, 300, 10, 30), (200, 4, 10, 10), (30, 110, 40, 8)],
)
def test_ter_keeps_sacrebleus_beam_limits_and_ties(output, reference, vocabulary, cases):
    rng = random.Random(output)
    for _ in range(cases):
        a, b = (
            rng.choices(range(vocabulary), k=rng.randint(size // 2, size)) for size in (output, reference)
        )
        assert count_edits(np.array(a), np.array(b)) == translation_edit_rate(a, b)[0]


def test_ter_skips_no_shift_that_brings_the_rest_into_the_beam():
    rng = random.Random(0)
    for gap in range(22, 30):
        reference = rng.sample(range(1_000), 70)
        output = [*reference[-2:], *range(1_000, 998 + gap), *reference[: -gap - 2]]
        assert (
            count_edits(np.array(output), np.array(reference)) == translation_edit_rate(output, reference)[0]
        )


def test_ter_of_a_long_shift_that_leaves_the_beam():
    reference = list(range(90))
    output = reference[35:] + reference[:35]
    assert count_edits(np.array(output), np.array(reference)) == translation_edit_rate(output, reference)[0]


class Nothing:
    def stem(self, word):
        return word

    def synsets(self, word):
        return []

    def tokenize(self, text):
        return regex.findall(r"[\p{L}\p{M}\p{N}]+", text.lower()) or list("".join(text.split()))


@given(CORPORA)
def test_meteor_and_rouge_equal_nltk_and_rouge_score(rows):
    def words(line):
        return sacrebleu.BLEU(tokenize="intl").tokenizer(line.lower().rstrip()).split()

    output, references = with_references(rows)
    rows = [(out, *filter(None, refs)) for out, *refs in zip(output, *references, strict=True)]
    rouge = RougeScorer(["rougeL"], tokenizer=Nothing())
    expected = {
        "meteor": [
            meteor_score(map(words, refs), words(out), stemmer=Nothing(), wordnet=Nothing())
            for out, *refs in rows
        ],
        "rouge-l": [rouge.score_multi(refs, out)["rougeL"].fmeasure for out, *refs in rows],
    }
    assert scores(output, references, expected, "bn") == pytest.approx(
        {k: 100 * np.mean(v) for k, v in expected.items()}
    )


def test_meteor_knows_synonyms_with_no_download():
    assert scores(["the cars"], [["the auto"]], ["meteor"])["meteor"] == pytest.approx(93.75)


def test_rouge_reads_every_script():
    assert scores(["আমি ভাত খাই"], [["আমি ভাত খাই"]], ["rouge-l"], "bn") == {"rouge-l": 100}
    assert scores(["göl"], [["gül"]], ["rouge-l"], "tr") == {"rouge-l": 0}


def test_normalising_is_a_setting_that_enters_the_signature():
    output, references, bleu = ["a b c \u09df"], [["a b c \u09af\u09bc"]], METRICS["bleu"]
    assert scores(output, references)["bleu"] < 60
    assert scores(output, references, normalize="nfc")["bleu"] == pytest.approx(100)
    assert bleu.signature(references, Settings("bn", "13a", "nfc")).endswith("|normalize:nfc")
    assert scoring.spelling_cost(output, references, Settings("bn"))["BLEU"] > 40


def test_unequal_lengths_are_an_error():
    with pytest.raises(HarnessError, match="1 lines against 2"):
        scores(["a"], [["a", "b"]])


@pytest.mark.parametrize("direction", ["ha-en", "hi-bn"])
def test_the_real_submissions_get_the_published_scores(cli, shared, direction):
    folder = shared / "data/wmt21" / direction
    expected = json.loads((folder / "expected-scores.json").read_text())
    (reference,) = (folder / "references").iterdir()
    rows = cli.json(
        "score", *(folder / row["file"] for row in expected), "--ref", reference, "--lang", direction[3:]
    )
    assert len(rows) == len(expected) > 0
    for row, wanted in zip(rows, expected, strict=True):
        assert row["scores"] == pytest.approx(wanted["scores"], abs=1e-6)


@pytest.mark.parametrize("case", ["references", "blanks", "paragraphs", "repetitive"])
def test_awkward_input_equals_the_reference_script(shared, oracle, case):
    output, *references = (read_lines(shared / f"data/joshua/test.en{n}")[:120] for n in ("", 1, 2, 3))
    if case == "blanks":
        output[::3] = [""] * 40
    elif case == "paragraphs":
        output, *references = (
            [" ".join(lines[n : n + 6]) for n in (0, 6)] for lines in (output, references[0])
        )
    elif case == "repetitive":
        output, references = ["of the state " * 60, output[1]], [references[0][:2]]
    expected = {key: metric(output, references, "en") for key, metric in oracle.METRICS.items()}
    assert scores(output, references) == pytest.approx(expected, abs=1e-9)


def test_the_synonym_table_equals_wordnet(shared, oracle):
    from nltk.corpus import wordnet

    words = {
        word for word in (shared / "data/flores200/devtest.en").read_text().lower().split() if word.isalpha()
    }
    for word in words | {"geese", "better", "axes", "is", "s"}:
        names = {lemma.name() for synset in wordnet.synsets(word) for lemma in synset.lemmas()}
        assert synonyms(word) == {name for name in names if "_" not in name and name == name.lower()}, word


def test_ter_of_a_phrase_said_500_times_equals_sacrebleu():
    output, reference = "of the state " * 500, "the head of state said"
    assert scores([output], [[reference]])["ter"] == sacrebleu.corpus_ter([output], [[reference]]).score


@pytest.mark.parametrize(("output", "reference"), [("", "."), ("", "a"), ("a", "।"), ("।", "।")])
def test_no_score_is_ever_nan(output, reference):
    assert np.isfinite(list(scores([output], [[reference]]).values())).all()


ENDINGS = "a e i o y l s t n g d b w ll ion ing ed ies ied eed alli logi ent at iz ational ful ness ement"


@settings(max_examples=3000)
@given(
    st.lists(st.sampled_from(ENDINGS.split()), max_size=5).map("".join) | st.sampled_from(["skies", "news"])
)
def test_stems_equal_nltks(word):
    assert stem(word) == PorterStemmer().stem(word)


def test_characters_leave_out_all_that_python_splits_at():
    text = "".join(map(chr, [*range(0xD800), *range(0xE000, 0x110000)]))
    symbols = Symbols.of_characters(["", text, " ", "a b"])
    assert symbols.ids[:-2].tolist() == list(map(ord, "".join(text.split())))
    assert symbols.lengths.tolist() == [0, len(symbols.ids) - 2, 0, 2]
