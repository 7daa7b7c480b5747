"""Sentences as one flat array of token ids, and their grouping into batches."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.core.files import blocks
from harness.core.spans import spans

Ints = NDArray[np.integer[Any]]
Weights = NDArray[np.float64]
as_ids = partial(array, "I")
"""A sentence in a form that is packed far faster than a list."""


def positions(lengths: Ints) -> Ints:
    """Each token's place in its sentence: lengths [2, 3] give [0, 1, 0, 1, 2]."""
    return spans(np.zeros_like(lengths), lengths)


def repeated(rows: Ints, weights: Weights | None, epoch: int, seed: int) -> Ints:
    """An epoch's rows. One of weight 0.25 comes in every fourth epoch, and one of weight 2 twice in each.

    `weights` may be [epochs, rows]. The last epoch's then hold for all later ones.
    """
    if weights is None:
        return rows
    shares = np.atleast_2d(weights)[:, rows]
    shares /= min(1.0, shares[-1].max())
    starts, last = np.random.default_rng(seed).random(len(rows)), len(shares) - 1

    def uses(epochs: int) -> Ints:
        return np.asarray(
            starts + shares[: min(epochs, last)].sum(0) + shares[last] * max(0, epochs - last), int
        )

    return np.repeat(rows, uses(epoch + 1) - uses(epoch))


def like_lengths(lengths: Sequence[int], tokens: int) -> list[list[int]]:
    """Line numbers in groups of about `tokens` tokens with padding. A group's first line is its longest."""
    groups: list[list[int]] = []
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        if not groups or (len(groups[-1]) + 1) * lengths[groups[-1][0]] > tokens:
            groups.append([])
        groups[-1].append(index)
    return groups


@dataclass(frozen=True)
class Tokens:
    """Sentence `i` is `ids[offsets[i]:offsets[i + 1]]`."""

    ids: Ints
    offsets: Ints

    @classmethod
    def pack(cls, sentences: Iterable[Sequence[int]], vocabulary_size: int) -> "Tokens":
        """Consume a stream, holding only a block of it as Python objects."""
        kind = np.min_scalar_type(vocabulary_size)
        ids, lengths = bytearray(), [np.zeros(1, np.int64)]
        for block in blocks(sentences, 10_000):
            ids += np.frombuffer(b"".join(map(as_ids, block)), np.uintc).astype(kind).tobytes()
            lengths.append(np.fromiter(map(len, block), np.int64))
        return cls(np.frombuffer(ids, kind), np.concatenate(lengths).cumsum())

    @classmethod
    def load(cls, stem: Path) -> "Tokens":
        return cls(np.load(f"{stem}.ids.npy", mmap_mode="r"), np.load(f"{stem}.offsets.npy"))

    def save(self, stem: Path) -> None:
        np.save(f"{stem}.ids.npy", self.ids)
        np.save(f"{stem}.offsets.npy", self.offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def sentence(self, row: int) -> Ints:
        return self.ids[self.offsets[row] : self.offsets[row + 1]]

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    def take(self, rows: Ints) -> "Tokens":
        lengths = self.offsets[rows + 1] - self.offsets[rows]
        ids = self.ids[spans(self.offsets[rows], lengths)]
        return Tokens(np.asarray(ids, np.int64), np.concatenate([[0], np.cumsum(lengths)]))

    def unless(self, rows: NDArray[np.bool_], other: "Tokens") -> "Tokens":
        """These sentences, but `other`'s in the marked rows."""
        if not rows.any():
            return self
        sentences = ((other if marked else self).sentence(row).tolist() for row, marked in enumerate(rows))
        return Tokens.pack(sentences, np.iinfo(self.ids.dtype).max)

    def split(self, halves: Ints, probability: float, rng: np.random.Generator) -> "Tokens":
        """Subword sampling: undo merges at random. `halves` is [vocabulary, 2], -1 for a whole token."""
        parts = halves[self.ids]
        chosen = (parts[:, 0] >= 0) & (rng.random(len(self.ids)) < probability)
        parts[~chosen, 0], parts[~chosen, 1] = self.ids[~chosen], -1
        ends = np.concatenate([[0], np.cumsum(1 + chosen)])
        return Tokens(parts[parts >= 0], ends[self.offsets])

    def joined(self, firsts: Ints, tagged: bool = False) -> "Tokens":
        """Each of `firsts` as one with the next sentence, less the end token and any tag between them."""
        seams = self.offsets[firsts + 1]
        dropped = np.sort(np.concatenate([seams - 1, seams])) if tagged else seams - 1
        bounds = np.delete(self.offsets, firsts + 1)
        return Tokens(np.delete(self.ids, dropped), bounds - np.searchsorted(dropped, bounds))

    def padded(self, pad: int) -> Ints:
        """[sentences, longest]"""
        lengths = self.lengths
        grid = np.full((len(self), lengths.max()), pad, np.int64)
        grid[np.arange(lengths.max()) < lengths[:, None]] = self.ids
        return grid


@dataclass(frozen=True)
class Bitext:
    """Aligned token arrays: a whole corpus, or one batch of it."""

    source: Tokens
    target: Tokens

    @classmethod
    def load(cls, stem: Path) -> "Bitext":
        return cls(Tokens.load(Path(f"{stem}.source")), Tokens.load(Path(f"{stem}.target")))

    def save(self, stem: Path) -> None:
        self.source.save(Path(f"{stem}.source"))
        self.target.save(Path(f"{stem}.target"))

    def __len__(self) -> int:
        return len(self.source)

    def arrays(self) -> list[Ints]:
        return [self.source.ids, self.source.offsets, self.target.ids, self.target.offsets]

    def take(self, rows: Ints) -> "Bitext":
        return Bitext(self.source.take(rows), self.target.take(rows))

    def rows_within(self, max_tokens: int) -> Ints:
        return np.flatnonzero(np.maximum(self.source.lengths, self.target.lengths) <= max_tokens)

    def joined(self, tagged: bool) -> "Bitext":
        """The pairs joined two by two. If targets are `tagged`, only those of one language are."""
        tags = self.target.ids[self.target.offsets[:-1]] if tagged else np.zeros(len(self), int)
        order, firsts = np.argsort(tags, kind="stable"), np.arange(0, len(self) - 1, 2)
        batch, firsts = self.take(order), firsts[tags[order[firsts]] == tags[order[firsts + 1]]]
        return Bitext(batch.source.joined(firsts), batch.target.joined(firsts, tagged))

    def parts(self, count: int, rng: np.random.Generator) -> list["Bitext"]:
        """Of like length within, and with about as many tokens as each other."""
        if count == 1:
            return [self]
        return [self.take(rows) for rows in self.batches(np.arange(len(self)), count, False, rng)]

    def batch_count(self, rows: Ints, tokens: int, sentences: int | None) -> int:
        """How many batches `rows` fill, with that many sentences in each, or else target tokens."""
        count = (
            -(-len(rows) // sentences) if sentences else -(-int(self.target.lengths[rows].sum()) // tokens)
        )
        return min(count, len(rows))

    def batches(self, rows: Ints, count: int, by_sentences: bool, rng: np.random.Generator) -> list[Ints]:
        """`rows` in `count` shuffled batches of roughly like length, even in sentences or else in tokens."""
        source, target, count = self.source.lengths[rows], self.target.lengths[rows], min(count, len(rows))
        order = np.argsort(np.maximum(source, target) * rng.uniform(0.9, 1.1, len(rows)))
        load = np.cumsum(np.ones_like(order) if by_sentences else (source + target)[order])
        cuts = np.searchsorted(load, load[-1] * np.arange(1, count) / count, side="right")
        # No batch may be empty, even where one sentence outweighs a batch.
        slack = np.maximum.accumulate(np.clip(cuts - np.arange(1, count), 0, len(rows) - count))
        groups = np.split(rows[order], slack + np.arange(1, count))
        return [groups[index] for index in rng.permutation(count)]
