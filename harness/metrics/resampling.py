"""Paired bootstrap resampling (Koehn, 2004) over stored segment statistics."""

import io
from collections.abc import Sequence

import numpy as np

from harness.metrics.base import Array, Metric

RESAMPLES = 1_000
_SEED = 12345
_BLOCK_CELLS = 4_000_000


def resample(statistics: Sequence[tuple[Metric, Array]]) -> Array:
    """[len(statistics), RESAMPLES] scores. All see the same samples of segments, which pairs them."""
    size = len(statistics[0][1])
    rng = np.random.default_rng(_SEED)
    block = max(1, _BLOCK_CELLS // size)
    scores = np.empty((len(statistics), RESAMPLES))
    for start in range(0, RESAMPLES, block):
        draws = rng.integers(size, size=(min(block, RESAMPLES - start), size))
        weights = np.array([np.bincount(row, minlength=size) for row in draws], np.float32)
        for index, (metric, segments) in enumerate(statistics):
            totals = weights @ segments.astype(np.float32)
            scores[index, start : start + block] = metric.score(totals.astype(float))
    return scores


def interval(samples: Array) -> tuple[float, float]:
    """The central 95% of resampled scores."""
    ordered, tail = np.sort(samples), len(samples) // 40
    return float(ordered[tail]), float(ordered[-tail - 1])


def p_values(scores: Array, samples: Array) -> Array:
    """[n, n] two-sided p-values: how often a resample's difference strays by as much as the real one.

    Equal outputs differ by 0 and always stray by 0, so they get p = 1.
    """
    noise = samples - scores[:, None]
    strays = [
        (np.abs(noise - own) >= np.abs(scores - score)[:, None] - 1e-9).sum(1)
        for score, own in zip(scores, noise, strict=True)
    ]
    return np.asarray((np.array(strays) + 1) / (samples.shape[1] + 1))


def pack(segments: Array) -> bytes:
    """Statistics in NumPy's `.npy` format, with counts in the smallest type that holds them."""
    if segments.dtype.kind in "iu":
        segments = segments.astype(np.min_scalar_type(segments.max()))
    buffer = io.BytesIO()
    np.save(buffer, segments)
    return buffer.getvalue()


def unpack(data: bytes) -> Array:
    segments: Array = np.load(io.BytesIO(data))
    return segments
