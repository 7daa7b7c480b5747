"""Dropping bad paraphrases, and the paper's measures (its Table 1) of those that stay."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import regex

from harness.core.languages import lower
from harness.core.loops import is_looping
from harness.core.spelling import canonical
from systems.paraphrase.language_check import LanguageCheck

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
    seen = {_words(own.original, language) for own in made}
    kept, dropped = [], Counter[str]()
    for own in made:
        words = _words(own.text, language)
        faults = (
            not words,
            is_looping(own.text) and not is_looping(own.original),
            words in seen,
            not check.accepts(lower(own.text, language)),
            own.cosine < min_similarity,
        )
        if any(faults):
            dropped[REASONS[faults.index(True)]] += 1
        else:
            kept.append(own)
            seen.add(words)
    return kept, dropped


def measures(paraphrases: Sequence[Paraphrase], language: str) -> dict[str, float]:
    from sacrebleu.metrics.bleu import BLEU

    texts, originals = [own.text for own in paraphrases], [canonical(own.original) for own in paraphrases]
    sentences = [_words(text, language) for text in texts]
    return {
        "cosine": fmean(own.cosine for own in paraphrases),
        "bleu": BLEU(force=True).corpus_score(texts, [originals]).score,
        "distinct_1": _distinct(sentences, 1),
        "distinct_2": _distinct(sentences, 2),
    }


def _distinct(sentences: Sequence[tuple[str, ...]], n: int) -> float:
    ngrams = [words[at : at + n] for words in sentences for at in range(len(words) - n + 1)]
    return len(set(ngrams)) / max(len(ngrams), 1)


def _words(text: str, language: str) -> tuple[str, ...]:
    return tuple(regex.findall(r"[\p{L}\p{M}\p{N}]+", lower(canonical(text), language)))
