"""Whether a text is in the task's language, judged by the character trigrams of the task's own text."""

import math
from collections import Counter
from collections.abc import Iterable

import regex

_SAMPLE_CHARACTERS = 2_000_000
_FAMILIAR = 0.6


class LanguageCheck:
    """Catches a close relative by naive Bayes, and any other language by its unseen trigrams."""

    def __init__(self, native: Iterable[str], related: Iterable[str]) -> None:
        self._native, self._related = (
            _trigrams(" ".join(lines)[:_SAMPLE_CHARACTERS]) for lines in (native, related)
        )
        self._sizes = (self._native.total(), self._related.total())

    def accepts(self, text: str) -> bool:
        trigrams = list(_trigrams(text).elements())
        if sum(trigram in self._native for trigram in trigrams) < _FAMILIAR * len(trigrams):
            return False
        return not all(self._sizes) or sum(map(self._log_odds, trigrams)) >= 0

    def _log_odds(self, trigram: str) -> float:
        unseen = 0.5 / min(self._sizes)
        native, related = self._native[trigram] / self._sizes[0], self._related[trigram] / self._sizes[1]
        return math.log((native + unseen) / (related + unseen))


def _trigrams(text: str) -> Counter[str]:
    words = (f" {word} " for word in regex.findall(r"[\p{L}\p{M}]+", text))
    return Counter(word[at : at + 3] for word in words for at in range(len(word) - 2))
