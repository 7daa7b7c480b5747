import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from harness.core.readers.lines import read_lines
from harness.core.text.languages import lower
from harness.core.text.loops import is_looping
from harness.core.text.spelling import Style, canonical

WHOLE, PARTS = "হ\u09df প\u09dcা হঠা\u09ce", "হ\u09af\u09bc প\u09a1\u09bcা হঠা\u09a4\u09cd\u200d"


@pytest.mark.parametrize("sample", [WHOLE, PARTS])
@pytest.mark.parametrize("text", [WHOLE, PARTS])
def test_output_is_spelled_as_the_sample_is(sample, text):
    assert Style.of([sample]).apply(text) == sample


def test_a_letter_missing_from_the_sample_follows_its_kind():
    assert Style.of([WHOLE]).apply("\u09a2\u09bc") == "\u09dd"


@pytest.mark.parametrize(
    ("apart", "joined"),
    [("সে এল ।", "সে এল।"), ("Yes , it 's ( about ) 3.5 , at 10:30 .", "Yes, it's (about) 3.5, at 10:30.")],
)
def test_output_is_spaced_as_the_sample_is(apart, joined):
    assert Style.of([apart]).apply(joined) == apart
    assert Style.of([joined]).apply(apart) == joined


@given(st.lists(st.text("ab ,.।()-'s\u09af\u09bc\u09df")), st.text("ab ,.।()-'s\u09af\u09bc\u09df"))
def test_a_style_changes_only_spaces_and_encodings(sample, text):
    assert canonical(Style.of(sample).apply(text)).replace(" ", "") == canonical(text).replace(" ", "")


@pytest.mark.parametrize(
    ("sample", "reference"),
    [
        ("wmt-mni/dev.mni", "wmt-mni/test.mni"),
        ("wmt-mni/dev.en", "wmt-mni/test.en"),
        ("flores200/style.mni", "flores200/devtest.mni"),
        ("flores200/style.en", "flores200/devtest.en"),
        ("bible/dev.as", "bible/test.as"),
    ],
)
def test_a_perfect_output_stays_nearly_perfect(shared, sample, reference):
    style, lines = Style.of(read_lines(shared / "data" / sample)), read_lines(shared / "data" / reference)
    # Not 100, since references vary: a quarter of the dandas in test.mni lack the usual space.
    assert sacrebleu.corpus_bleu([style.apply(line) for line in lines], [lines], force=True).score > 95


def test_turkic_case():
    assert (lower("İyi IŞIK", "az"), lower("IT", "en")) == ("iyi ışık", "it")


@pytest.mark.parametrize(
    ("text", "loops"),
    [
        ("of the of the of the", True),
        ("a a a a", True),
        ("la" * 9, True),
        ("so" + "," * 9, True),
        ("very very very good", False),
        ("1000000000", False),
    ],
)
def test_loops(text, loops):
    assert is_looping(text) is loops


def test_a_dash_among_hyphens_keeps_its_spaces():
    sample = ["Der Nord-Süd-Weg ist zu - das Ost-West-Tor-Haus nicht.", *["Ein Nord-Tor."] * 30]
    assert Style.of(sample).apply(sample[0]) == sample[0]


@given(st.lists(st.text("ab ,.!?।()“”%1-'s").map(canonical), max_size=30))
def test_styling_a_sample_by_its_own_style_changes_no_gap(sample):
    style = Style.of(sample)
    assert list(map(style.apply, sample)) == sample


def test_hyphens_are_joined_only_in_a_line_that_is_tokenised():
    style = Style.of(["A well-known road, and a dry one."])
    assert style.apply("He left - that was all.") == "He left - that was all."
    assert style.apply("A far - off hill .") == "A far-off hill."
