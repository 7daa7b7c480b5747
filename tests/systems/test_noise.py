import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance.Levenshtein import distance

from harness.core.readers.lines import read_lines
from harness.core.text.spelling import canonical
from systems.methods.noise import neighbours, replacements
from systems.methods.noise.charspan import CharSpanOptions, add_span_noise
from systems.methods.noise.word_noise import WordNoiseOptions, add_word_noise
from systems.methods.noise.words import WORD, alphabet, word_counts

VOCABULARY = Counter(
    {"cot": 9, "car": 3, "cat": 50, "coat": 1, "cold": 6, "dog": 2, "category": 4, "elephants": 7}
)
SPELLINGS = st.lists(st.text("abৰ\U0001e900", min_size=1, max_size=32), min_size=1, max_size=20)


def by_words(lines, vocabulary=VOCABULARY, seed=0, workers=1, **options):
    return [line for line, _ in add_word_noise(lines, vocabulary, WordNoiseOptions(**options), seed, workers)]


def by_spans(lines, letters="XY", seed=0, **options):
    return [line for line, _ in add_span_noise(lines, letters, CharSpanOptions(**options), seed)]


@given(SPELLINGS, SPELLINGS, st.integers(1, 15))
def test_distances_equal_rapidfuzz(words, vocabulary, farthest):
    vocabulary, words = sorted(vocabulary * 70, key=len), [*words, words[0] + "a" * 9]
    letters = np.unique(neighbours.code_points([*words, *vocabulary]))
    spelled = (neighbours.Spelled.of(own, letters) for own in (words, vocabulary))
    table = np.zeros((len(words), len(vocabulary)), np.uint8)
    neighbours.distances(*spelled, len(letters), farthest, table)
    expected = [[distance(word, other, score_cutoff=farthest) for other in vocabulary] for word in words]
    assert np.minimum(table, farthest + 1).tolist() == expected


@pytest.mark.parametrize(("word", "p", "farthest"), [("cat", 0.5, 5), ("cats", 0.2, 3), ("colt", 0.7, 5)])
def test_replacements_follow_the_papers_equations(word, p, farthest):
    near = {d: [w for w in VOCABULARY if distance(w, word) == d] for d in range(1, farthest + 1)}
    odds = {d: p * (1 - p) ** (d - 1) for d in near if near[d]}
    expected = {
        (w, d): odds[d] / sum(odds.values()) * VOCABULARY[w] / sum(VOCABULARY[v] for v in near[d])
        for d in odds
        for w in near[d]
    }
    size, options = 50_000, WordNoiseOptions(p=p, max_distance=farthest)
    noised = add_word_noise([word] * size, VOCABULARY, options, seed=0, workers=1)
    seen = Counter(noised)
    assert seen.keys() == expected.keys()
    chi_squared = sum((seen[key] - size * share) ** 2 / (size * share) for key, share in expected.items())
    assert len(expected) <= 8 and chi_squared < 24.3  # p = 0.001 at 7 degrees of freedom


def test_blank_lines_punctuation_numbers_and_lonely_words_stay():
    lines = ["", "... 12 ।", "10th 3cat", "zzzzzzzzzzzzzzzzzzzz"]
    assert by_words(lines, ratio=1) == lines
    assert by_spans(lines[:3], ratio=1) == lines[:3]
    assert by_words(["(dot), 7"], Counter(["dog"]), ratio=1) == ["(dog), 7"]
    assert word_counts(["ল'ৰা, ১০টা 5 -- বই।"]) == Counter(["ল'ৰা", "বই"])


def test_a_distance_can_be_bounded_by_the_words_length():
    assert set(by_words(["at cats"] * 200, ratio=1, distance_per_letter=0.34)) == {"at cat"}


@given(st.lists(st.text("ab ,1ি", max_size=30), max_size=5), st.floats(0, 1))
def test_noise_touches_only_words(lines, ratio):
    lines = [canonical(line) for line in lines]
    for clean, noisy in zip(lines, by_words(lines, ratio=ratio), strict=True):
        assert WORD.sub("w", clean) == WORD.sub("w", noisy)
    for clean, noisy in zip(lines, by_spans(lines, ratio=ratio), strict=True):
        assert [c for c in clean if c in ",1"] == [c for c in noisy if c in ",1"] and bool(clean) == bool(
            noisy
        )


def test_spans_are_deleted_or_replaced_with_equal_odds():
    noisy = "".join(by_spans(["a" * 1000] * 50, max_span=1))
    assert (noisy.count("X") + noisy.count("Y"), 50_000 - len(noisy)) == pytest.approx((2500, 2500), rel=0.07)


def test_a_seed_repeats_whatever_the_workers(monkeypatch):
    monkeypatch.setattr(replacements, "_SEARCH_CELLS", 1 << 17)
    rng = random.Random(0)
    lines = [" ".join("".join(rng.choices("acdgot", k=4)) for _ in range(9)) for _ in range(200)]
    assert by_words(lines, workers=1) == by_words(lines, workers=3) != by_words(lines, seed=1)
    assert by_spans(lines) == by_spans(lines) != by_spans(lines, seed=1)


def test_both_reach_the_ratio_on_real_text(shared):
    bengali = [canonical(line) for line in read_lines(shared / "data/bible/test.bn")]
    assamese = read_lines(shared / "data/leipzig/wikipedia.as")
    letters = alphabet(assamese)
    assert {"ৰ", "ৱ", "ি"} <= set(letters) and not {"e", "।", "১"} & set(letters)
    for noisy, most in (
        (by_words(bengali, word_counts(assamese)), 0.115),
        (by_spans(bengali, letters), 0.102),
    ):
        assert 0.095 < sum(map(distance, bengali, noisy)) / sum(map(len, bengali)) < most
