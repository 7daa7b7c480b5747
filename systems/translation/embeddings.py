"""Embeddings to start from, in which like tokens, and tokens that translate each other, already lie close.

Counting finds in seconds what would take the network its first epochs.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from systems.neural.tokens import Bitext, Ints, Tokens
from systems.translation.alignment import Model1

Vectors = NDArray[np.float32]
_LENGTH = 2.2
"""Adam's first steps would wash out a shorter vector."""
_SAMPLE_TOKENS, _LINKED_TOKENS = 2_000_000, 5_000
"""At most: those that are counted, and the distinct ones of a side in Model 1's table."""
_RANDOM, _TRANSLATED = 0.7, 0.6
"""The weights of a token's random vector, and of its translations' vectors."""


def aligned(random: Vectors, corpus: Bitext, rows: Ints) -> Vectors:
    """A table like `random`, [vocabulary, width], from these rows of the corpus."""
    tokens = (corpus.source.lengths + corpus.target.lengths)[rows].sum()
    pairs, (size, width) = corpus.take(rows[:: 1 + tokens // _SAMPLE_TOKENS]), random.shape
    vectors = normalize(_by_pairs(pairs, size, width) + _RANDOM * normalize(random))
    vectors = normalize(_by_neighbours(pairs, size, width) + vectors)
    sources, targets = (np.bincount(side.ids, minlength=size) for side in (pairs.source, pairs.target))
    as_source = (sources / np.maximum(sources + targets, 1))[:, None]
    moved = vectors * (1 - _TRANSLATED * as_source) + as_source * _translations(
        vectors, pairs, sources, targets
    )
    return np.asarray(_LENGTH * normalize(moved), np.float32)


def _by_pairs(pairs: Bitext, size: int, width: int) -> Vectors:
    """Latent semantic analysis with each pair as one document, so both languages share the space."""
    source, target = (
        sparse.csr_array((np.ones(len(side.ids), np.float32), side.ids, side.offsets), (len(side), size))
        for side in (pairs.source, pairs.target)
    )
    has = ((source + target) > 0).astype(np.float32)
    weights = has.multiply(has.sum(1)[:, None] ** -0.5).multiply((has.sum(0) + 10) ** -0.5)
    return _reduced(weights.T, width, power=0, skipped=1)  # The first direction is mere frequency.


def _by_neighbours(pairs: Bitext, size: int, width: int) -> Vectors:
    """From positive pointwise mutual information with the tokens before and after."""
    ids = np.concatenate([pairs.source.ids, pairs.target.ids])
    follows = sparse.coo_array((np.ones(len(ids) - 1, np.float32), (ids[:-1], ids[1:])), (size, size)).tocsr()
    counts = sparse.hstack([follows, follows.T]).tocoo()
    tokens, contexts = counts.sum(1), counts.sum(0) ** 0.75
    counts.data = np.log(counts.data * contexts.sum() / tokens[counts.row] / contexts[counts.col]).clip(0)
    return _reduced(counts, width, power=0.5)


def _reduced(matrix: sparse.coo_array, width: int, power: float, skipped: int = 0) -> Vectors:
    """A unit vector for each row. A small matrix leaves the last dimensions empty."""
    basis, scales, _ = randomized_svd(matrix.tocsr(), width + skipped, n_iter=3, random_state=0)
    vectors = (basis * scales**power)[:, skipped:]
    return np.asarray(normalize(np.pad(vectors, ((0, 0), (0, width - vectors.shape[1])))), np.float32)


def _translations(vectors: Vectors, pairs: Bitext, sources: Ints, targets: Ints) -> Vectors:
    """For each common source token, the mean of its translations' vectors. Frequent ones count for less."""
    (source, source_ids), (target, target_ids) = (
        _common(pairs.source, sources),
        _common(pairs.target, targets),
    )
    table = Model1(source, target, [len(source_ids) + 1, len(target_ids) + 1]).table[:-1, :-1]
    weighted = (vectors[target_ids] * (targets[target_ids, None] + 50) ** -0.25).astype(np.float32)
    translations = np.zeros_like(vectors)
    translations[source_ids] = normalize(table.T @ weighted)
    return translations


def _common(side: Tokens, counts: Ints) -> tuple[Tokens, Ints]:
    """The side with its commonest tokens numbered anew and one more number for all others, and their ids."""
    ids = np.argsort(-counts, kind="stable")[: min(_LINKED_TOKENS, np.count_nonzero(counts))]
    numbers = np.full(len(counts), len(ids))
    numbers[ids] = np.arange(len(ids))
    return Tokens(numbers[side.ids], side.offsets), ids
