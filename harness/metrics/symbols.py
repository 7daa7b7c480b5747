"""A whole file's words or characters as numbers, so that metrics can work on all segments at once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count, islice
from typing import TypeVar

import numpy as np

from harness.core.spans import spans
from harness.metrics.aggregation import Array

T = TypeVar("T")
_IS_VISIBLE = ~np.strings.isspace(np.arange(0x3002, dtype=np.int32).view("U1"))
"""By code point, to one past the last white space."""


@dataclass(frozen=True)
class Symbols:
    """All segments end to end."""

    ids: Array
    lengths: Array

    @classmethod
    def of_characters(cls, lines: Sequence[str]) -> "Symbols":
        """White space is left out."""
        codes = np.frombuffer("".join(lines).encode("utf-32-le"), np.int32)
        kept = np.flatnonzero(_IS_VISIBLE.take(codes, mode="clip"))
        ends = np.fromiter(map(len, lines), np.int64, len(lines)).cumsum()
        return cls(codes[kept].astype(np.int64), np.diff(np.searchsorted(kept, ends), prepend=0))

    @classmethod
    def of(cls, segments: Sequence[Sequence[T]], number: Callable[[T], int]) -> "Symbols":
        lengths = np.fromiter(map(len, segments), np.int64, len(segments))
        return cls(np.fromiter(map(number, chain.from_iterable(segments)), np.int64, lengths.sum()), lengths)

    def take(self, segments: Array) -> "Symbols":
        lengths = self.lengths[segments]
        return Symbols(self.ids[spans(np.cumsum(self.lengths)[segments] - lengths, lengths)], lengths)

    @cached_property
    def owners(self) -> Array:
        """Each symbol's segment."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @cached_property
    def bounds(self) -> list[tuple[int, int]]:
        ends = np.cumsum(self.lengths)
        return list(zip((ends - self.lengths).tolist(), ends.tolist(), strict=True))

    @property
    def segments(self) -> list[Array]:
        return [self.ids[start:end] for start, end in self.bounds]

    def totals(self, order: int) -> Array:
        """[segments, order]: how many n-grams of each length a segment has."""
        return np.maximum(self.lengths[:, None] - np.arange(order), 0)


class WordNumbers:
    """Gives equal tokens equal numbers, across files.

    `split` makes tokens of what lies between spaces. It is asked once about each distinct word.
    """

    def __init__(self, split: Callable[[str], Sequence[str]] | None = None) -> None:
        self._split = split
        self._words: defaultdict[str, int] = defaultdict(count().__next__)
        self.numbers = defaultdict[str, int](count().__next__) if split else self._words
        self._tokens = Symbols(np.empty(0, np.int64), np.empty(0, np.int64))  # A segment for each word.

    def __call__(self, lines: Iterable[str]) -> Symbols:
        words = Symbols.of([line.split() for line in lines], self._words.__getitem__)
        if not self._split:
            return words
        old = self._tokens
        new = Symbols.of(
            [*map(self._split, islice(self._words, len(old.lengths), None))], self.numbers.__getitem__
        )
        self._tokens = Symbols(np.append(old.ids, new.ids), np.append(old.lengths, new.lengths))
        tokens = self._tokens.take(words.ids)
        ends = np.append(0, tokens.lengths.cumsum())[words.lengths.cumsum()]
        return Symbols(tokens.ids, np.diff(ends, prepend=0))
