"""Scoring many outputs against the same references, on every core."""

import multiprocessing
import unicodedata
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from harness.core.cores import usable_cores
from harness.core.errors import HarnessError
from harness.core.spelling import canonical
from harness.metrics import METRICS
from harness.metrics.base import Array, Metric, Settings, Streams

_SLICE_CHARACTERS = 1_000_000
"""Work is cut into slices of segments of about this size, which also bounds memory."""
_PARALLEL_CHARACTERS = 50_000
_SLOWEST_FIRST = ("ter", "meteor")
_FORMS: dict[str, Literal["NFC", "NFKC"]] = {"nfc": "NFC", "nfkc": "NFKC"}


@dataclass(frozen=True)
class Scored:
    scores: dict[str, float]
    signatures: dict[str, str]
    statistics: dict[str, Array]


def score(
    outputs: Streams,
    references: Streams,
    metrics: Sequence[Metric],
    settings: Settings,
    parallel: bool = False,
) -> list[Scored]:
    """Score each output. `parallel` forks, so it is for processes that have started no threads."""
    size = len(references[0])
    for lines in (*outputs, *references):
        if len(lines) != size or not size:
            raise HarnessError(f"Cannot score {len(lines):,} lines against {size:,} reference lines.")
    characters = sum(len(line) for lines in (*outputs, *references) for line in lines)
    cores = usable_cores() if parallel and characters > _PARALLEL_CHARACTERS else 1
    slices = max(-(-characters // _SLICE_CHARACTERS), cores // len(metrics), 1)
    jobs = [
        (metric.key, [lines[a:b] for lines in outputs], [lines[a:b] for lines in references], settings)
        for metric in sorted(metrics, key=lambda metric: metric.key not in _SLOWEST_FIRST)
        for a, b in _cuts(size, slices if metric.kind == "translation" else 1)
    ]
    # One worker loads or compiles TER's kernel at once; the other TER slices wait until that is done.
    jobs[1:] = sorted(jobs[1:], key=lambda job: job[0] == "ter")
    if min(cores, len(jobs)) > 1:
        with ProcessPoolExecutor(min(cores, len(jobs)), multiprocessing.get_context("fork")) as pool:
            pending = pool.map(_statistics, *zip(*jobs, strict=True))
            signatures = {metric.key: metric.signature(len(references), settings) for metric in metrics}
            done = list(pending)
    else:
        done = [_statistics(*job) for job in jobs]
        signatures = {metric.key: metric.signature(len(references), settings) for metric in metrics}
    results = []
    for number in range(len(outputs)):
        parts = [(job[0], arrays[number]) for job, arrays in zip(jobs, done, strict=True)]
        statistics = {m.key: np.concatenate([array for key, array in parts if key == m.key]) for m in metrics}
        scores = {m.key: float(m.score(statistics[m.key].sum(0, dtype=float))) for m in metrics}
        results.append(Scored(scores, signatures, statistics))
    return results


def spelling_cost(output: Sequence[str], references: Streams, settings: Settings) -> dict[str, float]:
    """What BLEU and chrF would gain if output and references used one Unicode spelling."""
    metrics = [METRICS["bleu"], METRICS["chrf"]]
    respelled = [[canonical(line) for line in lines] for lines in (output, *references)]
    (written,) = score([output], references, metrics, settings)
    (unified,) = score(respelled[:1], respelled[1:], metrics, settings)
    return {key: unified.scores[key] - written.scores[key] for key in written.scores}


def _cuts(size: int, slices: int) -> list[tuple[int, int]]:
    return list(pairwise(np.linspace(0, size, min(slices, size) + 1).astype(int).tolist()))


def _statistics(key: str, outputs: Streams, references: Streams, settings: Settings) -> list[Array]:
    if form := _FORMS.get(settings.normalize):
        outputs, references = (
            [[unicodedata.normalize(form, line) for line in lines] for lines in streams]
            for streams in (outputs, references)
        )
    return METRICS[key].statistics(outputs, references, settings)
