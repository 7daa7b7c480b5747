"""METEOR (Banerjee and Lavie, 2005), as nltk's `meteor_score` computes it.

Stems and synonyms know English alone, so other languages match exact words only.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from harness.core.text.languages import base_language, lower
from harness.core.text.scripts import spaced_out
from harness.metrics.aggregation import Array, ratio
from harness.metrics.base import Metric, Settings, Streams, with_counts
from harness.metrics.porter import stem
from harness.metrics.symbols import Symbols
from harness.metrics.tokenizers import Tokenizer
from harness.metrics.wordnet import synonyms

_ALPHA, _BETA, _GAMMA = 0.9, 3.0, 0.5


class Meteor(Metric):
    key, label, aggregation = "meteor", "METEOR", "mean"
    divisible = True

    def describe(self, references: Streams, settings: Settings) -> str:
        language = base_language(settings.language)
        stages = "exact+porter+wordnet3.0" if language == "en" else "exact"
        tokens = "intl" if settings.writing == "spaced" else "intl+char"
        return f"case:lc|lang:{language}|tok:{tokens}|match:{stages}"

    def statistics(
        self, outputs: Streams, references: Streams, sources: Sequence[str], settings: Settings
    ) -> list[Array]:
        tokenize = Tokenizer("intl")

        def words(lines: Sequence[str]) -> Symbols:
            lines = [lower(line, settings.language) for line in lines]
            return tokenize(
                map(str.rstrip, lines if settings.writing == "spaced" else map(spaced_out, lines))
            )

        wanted, written = list(map(words, references)), list(map(words, outputs))
        english = _English(tokenize.words.numbers) if base_language(settings.language) == "en" else None
        return [
            with_counts(np.max([_scores(output, reference, english) for reference in wanted], axis=0))
            for output in written
        ]


class _English:
    """Stems by number. As in nltk, the synonym stage sees stems, not the words themselves."""

    def __init__(self, words: Mapping[str, int]) -> None:
        numbers: dict[str, int] = {}
        self.stems = np.array([numbers.setdefault(stem(word), len(numbers)) for word in words], np.int64)
        known = [[other for other in synonyms(own) if other in numbers and other != own] for own in numbers]
        self.synonyms = Symbols.of(known, numbers.__getitem__)


class _Alignment:
    """Each stage goes from the right, and pairs a word with the last free one that fits."""

    def __init__(self, output: Symbols, reference: Symbols) -> None:
        self._output, self._reference = output, reference
        self.partners, self._is_free = np.full(len(output.ids), -1), np.ones(len(reference.ids), bool)

    def pair_equal(self, written: Array, wanted: Array) -> None:
        """The k-th last use of a word in an output's segment meets its k-th last in the reference's."""
        places, keys = _by_key(np.flatnonzero(self.partners < 0), self._output.owners << 32 | written)
        others, other_keys = _by_key(np.flatnonzero(self._is_free), self._reference.owners << 32 | wanted)
        met = np.searchsorted(other_keys, keys) + np.arange(len(keys)) - np.searchsorted(keys, keys)
        fits = np.append(other_keys, -1).take(met, mode="clip") == keys
        self.partners[places[fits]] = others[met[fits]]
        self._is_free[others[met[fits]]] = False

    def pair_synonyms(self, written: Array, wanted: Array, alike: Symbols) -> None:
        """`alike` has a segment for each stem: its synonyms."""
        others, offered = _by_key(np.flatnonzero(self._is_free), self._reference.owners << 32 | wanted)
        places = np.flatnonzero(self.partners < 0)[::-1]
        synonyms = alike.take(written[places])
        askers = places[synonyms.owners]
        asked = self._output.owners[askers] << 32 | synonyms.ids
        starts, ends = np.searchsorted(offered, [asked, asked + 1])
        free: dict[int, list[int]] = {}
        options: dict[int, list[list[int]]] = defaultdict(list)
        for place, start, end in np.column_stack([askers, starts, ends])[starts < ends].tolist():
            if start not in free:
                free[start] = others[start:end][::-1].tolist()
            options[place].append(free[start])
        for place, choices in options.items():
            if any(choices):
                self.partners[place] = max(filter(None, choices), key=lambda found: found[-1]).pop()


def _by_key(places: Array, keys: Array) -> tuple[Array, Array]:
    """The places in the order of their keys, and among equal ones from the right. Then those keys."""
    places = places[::-1][np.argsort(keys[places][::-1], kind="stable")]
    return places, keys[places]


def _scores(output: Symbols, reference: Symbols, english: _English | None) -> Array:
    alignment = _Alignment(output, reference)
    alignment.pair_equal(output.ids, reference.ids)
    if english:
        stems = english.stems[output.ids], english.stems[reference.ids]
        alignment.pair_equal(*stems)
        alignment.pair_synonyms(*stems, english.synonyms)
    partners, owners, size = alignment.partners, output.owners, len(output.lengths)
    goes_on = (partners[:-1] >= 0) & (partners[1:] == partners[:-1] + 1) & (owners[1:] == owners[:-1])
    matches = np.bincount(owners[partners >= 0], minlength=size)
    chunks = matches - np.bincount(owners[1:][goes_on], minlength=size)
    precision, recall = ratio(matches, output.lengths), ratio(matches, reference.lengths)
    mean = ratio(precision * recall, _ALPHA * precision + (1 - _ALPHA) * recall)
    return np.asarray((1 - _GAMMA * ratio(chunks, matches) ** _BETA) * mean)
