"""Dropping bad paraphrases, and the paper's measures (its Table 1) of those that stay."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import regex

from harness.core.text.languages import lower
from harness.core.text.loops import is_looping
from harness.core.text.spelling import canonical
from harness.metrics import scoring
from harness.metrics.base import Settings
from harness.metrics.registry import choose
from systems.methods.paraphrase.language_check import LanguageCheck

REASONS = ("empty", "looping", "duplicate", "wrong_language", "too_far")


class Paraphrase(NamedTuple):
    row: int
    original: str
    text: str
    cosine: float


def screened(
    made: Sequence[Paraphrase], language: str, check: LanguageCheck, min_similarity: float
) -> tuple[list[Paraphrase], Counter[str]]:
    """Those worth training on, and how many fell to each of `REASONS`."""
    seen = {_words(paraphrase.original, language) for paraphrase in made}
    kept, dropped = [], Counter[str]()
    for paraphrase in made:
        words = _words(paraphrase.text, language)
        faults = (
            not words,
            is_looping(paraphrase.text) and not is_looping(paraphrase.original),
            words in seen,
            not check.accepts(lower(paraphrase.text, language)),
            paraphrase.cosine < min_similarity,
        )
        if any(faults):
            dropped[REASONS[faults.index(True)]] += 1
        else:
            kept.append(paraphrase)
            seen.add(words)
    return kept, dropped


def measures(paraphrases: Sequence[Paraphrase], language: str) -> dict[str, float]:
    texts, originals = (
        [paraphrase.text for paraphrase in paraphrases],
        [canonical(paraphrase.original) for paraphrase in paraphrases],
    )
    sentences = [_words(text, language) for text in texts]
    return {
        "cosine": fmean(paraphrase.cosine for paraphrase in paraphrases),
        "bleu": scoring.score([texts], [originals], choose(["bleu"]), Settings(language))[0].scores["bleu"],
        "distinct_1": _distinct(sentences, 1),
        "distinct_2": _distinct(sentences, 2),
    }


def _distinct(sentences: Sequence[tuple[str, ...]], n: int) -> float:
    ngrams = [words[at : at + n] for words in sentences for at in range(len(words) - n + 1)]
    return len(set(ngrams)) / max(len(ngrams), 1)


def _words(text: str, language: str) -> tuple[str, ...]:
    return tuple(regex.findall(r"[\p{L}\p{M}\p{N}]+", lower(canonical(text), language)))
