"""How well two sentences translate each other, by IBM Model 1 in both directions.

It trains in seconds and treats both languages alike. Unlike a neural model's probability, its score is
measured against the words' own frequencies, so fluent, generic sentences gain nothing.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from systems.neural.tokens import Ints, Tokens, positions
from systems.translation.vocabulary import Vocabulary

Floats = NDArray[np.float64]
_VOCABULARY, _ITERATIONS, _BLOCK_LINKS, _MAX_TOKENS = 3_000, 4, 2_000_000, 256
_UNEXPLAINED = 0.1
"""The weight of a word's own frequency in its probability, which bounds the cost of one stray word."""


class Adequacy:
    def __init__(self, left: Sequence[str], right: Sequence[str]) -> None:
        self._vocabularies = [Vocabulary.learn(lines, "bpe", _VOCABULARY, tags=[]) for lines in (left, right)]
        sizes, sides = [*map(len, self._vocabularies)], self._encoded(left, right)
        self._models = [_Model1(*sides, *sizes), _Model1(*sides[::-1], *sizes[::-1])]

    def scores(self, left: Sequence[str], right: Sequence[str]) -> Floats:
        """Each pair's worse direction, so that neither side may say more than the other."""
        sides = self._encoded(left, right)
        return np.minimum(self._models[0].scores(*sides), self._models[1].scores(*sides[::-1]))

    def _encoded(self, *sides: Sequence[str]) -> tuple[Tokens, Tokens]:
        left, right = (
            Tokens.pack((ids[:_MAX_TOKENS] for ids in vocabulary.encode(lines)), len(vocabulary))
            for vocabulary, lines in zip(self._vocabularies, sides, strict=True)
        )
        return left, right


class _Model1:
    """P(target token | source token). A sentence's EOS serves as the empty word."""

    def __init__(self, source: Tokens, target: Tokens, source_size: int, target_size: int) -> None:
        counts = np.bincount(target.ids, minlength=target_size) + 1
        self._frequency, self._table = counts / counts.sum(), np.ones((source_size, target_size))
        for _ in range(_ITERATIONS):
            expected = np.zeros(self._table.size)
            for _, cells, tokens in self._links(source, target):
                odds = self._table.ravel()[cells]
                expected += np.bincount(cells, odds / np.bincount(tokens, odds)[tokens], len(expected))
            table = expected.reshape(self._table.shape) + 1e-9
            self._table = table / table.sum(1, keepdims=True)

    def scores(self, source: Tokens, target: Tokens) -> Floats:
        """The mean log of how much likelier the source makes each target token."""
        scores = np.zeros(len(source))
        for rows, cells, tokens in self._links(source, target):
            written = target.take(rows)
            given = np.bincount(tokens, self._table.ravel()[cells]) / np.bincount(tokens)
            gains = np.log(_UNEXPLAINED + (1 - _UNEXPLAINED) * given / self._frequency[written.ids])
            scores[rows] = np.add.reduceat(gains, written.offsets[:-1]) / written.lengths
        return scores

    def _links(self, source: Tokens, target: Tokens) -> Iterator[tuple[Ints, Ints, Ints]]:
        """Blocks of rows. For each pair of tokens in a row: its cell in the table, and its target token."""
        block = np.cumsum(source.lengths * target.lengths) // _BLOCK_LINKS
        for rows in np.split(np.arange(len(source)), np.flatnonzero(np.diff(block)) + 1):
            left, right = source.take(rows), target.take(rows)
            fan = np.repeat(left.lengths, right.lengths)  # Source tokens for each target token.
            tokens = np.repeat(np.arange(len(fan)), fan)
            sources = np.repeat(left.offsets[:-1], right.lengths)[tokens] + positions(fan)
            yield rows, left.ids[sources] * self._table.shape[1] + right.ids[tokens], tokens
