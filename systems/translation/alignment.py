"""How well two sentences translate each other, by IBM Model 1 in both directions.

It trains in seconds and treats both languages alike. Unlike a neural model's probability, its score is
measured against the words' own frequencies, so fluent, generic sentences gain nothing.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from harness.core.compiled import compiled
from harness.core.text.scripts import even_sample
from systems.neural.tokens import Bitext, Ints, Tokens
from systems.translation.vocabulary import EOS, Vocabulary

Floats = NDArray[np.float64]
_VOCABULARY, _VOCABULARY_LINES, _ITERATIONS, _MAX_TOKENS = 3_000, 50_000, 4, 256
_UNEXPLAINED = 0.1
"""The weight of a word's own frequency in its probability, which bounds the cost of one stray word."""


class Subwords:
    """A vocabulary for each side."""

    def __init__(self, left: Sequence[str], right: Sequence[str]) -> None:
        samples = (even_sample(lines, _VOCABULARY_LINES) for lines in (left, right))
        self._vocabularies = [
            Vocabulary.learn([*map(str.lower, s)], "bpe", _VOCABULARY, tags=[]) for s in samples
        ]
        self.sizes = [len(vocabulary) for vocabulary in self._vocabularies]

    def encode(self, left: Sequence[str], right: Sequence[str]) -> Bitext:
        source, target = (
            Tokens.pack((ids[:_MAX_TOKENS] for ids in vocabulary.encode(map(str.lower, lines))), 1 << 16)
            for vocabulary, lines in zip(self._vocabularies, (left, right), strict=True)
        )
        return Bitext(source, target)

    def words(self, left: Sequence[str], right: Sequence[str]) -> tuple[Tokens, Tokens]:
        """Each word as a row of its subwords."""
        source, target = (
            Tokens.pack((ids[:-1] for ids in vocabulary.encode(map(str.lower, words))), 1 << 16)
            for vocabulary, words in zip(self._vocabularies, (left, right), strict=True)
        )
        return source, target


class Aligner:
    def __init__(self, pairs: Bitext, sizes: Sequence[int]) -> None:
        self._forward = Model1(pairs.source, pairs.target, sizes)
        self._backward = Model1(pairs.target, pairs.source, sizes[::-1])

    def scores(self, pairs: Bitext) -> Floats:
        """Each pair's worse direction, so that neither side may say more than the other."""
        return np.minimum(
            self._forward.scores(pairs.source, pairs.target),
            self._backward.scores(pairs.target, pairs.source),
        )

    def agreement(self, left: Tokens, right: Tokens) -> Floats:
        """[left word, right word]: the geometric mean of both directions' probabilities of a link."""
        return np.sqrt(self._forward.links(left, right).T * self._backward.links(right, left))


class Model1:
    """P(target token | source token). A sentence's EOS serves as the empty word."""

    def __init__(
        self, source: Tokens, target: Tokens, sizes: Sequence[int], weights: Floats | None = None
    ) -> None:
        source_size, target_size = sizes
        weights = np.ones(len(source)) if weights is None else weights
        counts = np.bincount(target.ids, minlength=target_size) + 1
        self._frequency, self.table = counts / counts.sum(), np.ones((target_size, source_size), np.float32)
        for _ in range(_ITERATIONS):
            expected = np.full_like(self.table, 1e-9)
            _count(self.table, *_arrays(source, target), weights, expected)
            self.table = expected / expected.sum(0, keepdims=True)

    def scores(self, source: Tokens, target: Tokens) -> Floats:
        """The mean log of how much likelier the source makes each target token."""
        scores = np.empty(len(source))
        _gains(self.table, self._frequency, *_arrays(source, target), scores)
        return scores

    def links(self, source: Tokens, target: Tokens) -> Floats:
        """[target word, source word]: how much of the one comes from the other. Rows are one pair's words."""
        odds = self.table[np.ix_(target.ids, np.append(source.ids, EOS))]
        odds = (odds / odds.sum(1, keepdims=True))[:, :-1]
        summed = np.add.reduceat(np.add.reduceat(odds, source.offsets[:-1], 1), target.offsets[:-1], 0)
        return np.asarray(summed / target.lengths[:, None])


def _arrays(source: Tokens, target: Tokens) -> tuple[Ints, Ints, Ints, Ints]:
    return source.ids.astype(np.uint32), source.offsets, target.ids.astype(np.uint32), target.offsets


@compiled
def _count(
    table: NDArray[np.float32],
    left: Ints,
    starts: Ints,
    right: Ints,
    ends: Ints,
    weights: Floats,
    out: NDArray[np.float32],
) -> None:
    """Add the expected count of each link to `out`. Both are [target token, source token]."""
    for row in range(len(starts) - 1):
        sources = left[starts[row] : starts[row + 1]]
        for target in right[ends[row] : ends[row + 1]]:
            odds, total = table[target], 1e-30
            for source in sources:
                total += odds[source]
            for source in sources:
                out[target, source] += weights[row] * odds[source] / total


@compiled
def _gains(
    table: NDArray[np.float32],
    frequency: Floats,
    left: Ints,
    starts: Ints,
    right: Ints,
    ends: Ints,
    out: Floats,
) -> None:
    for row in range(len(out)):
        sources, gain = left[starts[row] : starts[row + 1]], 0.0
        for target in right[ends[row] : ends[row + 1]]:
            total = 0.0
            for source in sources:
                total += table[target, source]
            gain += np.log(_UNEXPLAINED + (1 - _UNEXPLAINED) * total / len(sources) / frequency[target])
        out[row] = gain / (ends[row + 1] - ends[row])
