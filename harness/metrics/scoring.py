"""Scoring many outputs against the same references, on every core."""

import multiprocessing
import os
import sys
import threading
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

import numpy as np

from harness.core.errors import HarnessError, UsageError
from harness.core.heap import keeping_freed_memory
from harness.core.machine import usable_cores
from harness.core.plugin.failures import plugin_errors
from harness.core.text.spelling import canonical
from harness.metrics.aggregation import Array, Scale
from harness.metrics.base import Metric, Settings, Streams
from harness.metrics.registry import METRICS

_SLICE_CHARACTERS = 1_000_000
"""Work is cut into slices of segments of about this size, which also bounds memory."""
_PARALLEL_CHARACTERS = 50_000
_SLOWEST_FIRST = ("ter", "meteor")
_FORMS: dict[str, Literal["NFC", "NFKC"]] = {"nfc": "NFC", "nfkc": "NFKC"}
_Job = tuple[Metric, Streams, Streams, Sequence[str], Settings]
_inherited: list[_Job] = []
"""In a forked worker, all jobs. So no text is sent to it."""


@dataclass(frozen=True)
class Scores:
    """One output's scores, by metric key. Those of the built-in metrics go from 0 to 100."""

    scores: dict[str, float]
    signatures: dict[str, str]
    unscored: int = 0
    """Segments that were left out because they have no reference."""
    scales: dict[str, Scale] = field(default_factory=dict, repr=False)
    statistics: dict[str, Array] = field(default_factory=dict, repr=False, compare=False)


def score(
    outputs: Streams,
    references: Streams,
    metrics: Sequence[Metric],
    settings: Settings,
    unscored: int = 0,
    sources: Sequence[str] | None = None,
) -> list[Scores]:
    """Score each output. If there are references, every segment has one: `unscored` counts the others."""
    size = len((references or outputs)[0])
    for lines in (*outputs, *references, *filter(None, [sources])):
        if len(lines) != size or not size:
            raise HarnessError(f"Cannot score {len(lines):,} lines against {size:,} reference lines.")
    check(references, sources, metrics, settings)
    signed, settings = signatures(references, metrics, settings, unscored), settings.fitted(references)
    sources, divisible = sources or [""] * size, [metric for metric in metrics if metric.divisible]
    characters = sum(sum(map(len, lines)) for lines in (*outputs, *references))
    cores = usable_cores() if characters > _PARALLEL_CHARACTERS and _can_fork() else 1
    slices = max(-(-characters // _SLICE_CHARACTERS), cores // max(len(divisible), 1), 1)
    jobs: list[_Job] = [
        (
            metric,
            [lines[a:b] for lines in outputs],
            [lines[a:b] for lines in references],
            sources[a:b],
            settings,
        )
        for metric in sorted(divisible, key=lambda metric: metric.key not in _SLOWEST_FIRST)
        for a, b in _cuts(size, slices)
    ]
    # One worker loads or compiles TER's kernel at once; the other TER slices wait until that is done.
    jobs[1:] = sorted(jobs[1:], key=lambda job: job[0].key == "ter")
    whole: list[_Job] = [(m, outputs, references, sources, settings) for m in metrics if not m.divisible]
    with keeping_freed_memory() if characters > _PARALLEL_CHARACTERS else nullcontext():
        done = _run(jobs, cores)
    done += _run(whole, 1)
    scales, results = {m.key: m.scale for m in metrics}, []
    for number in range(len(outputs)):
        parts = [(job[0], arrays[number]) for job, arrays in zip([*jobs, *whole], done, strict=True)]
        statistics = {m.key: np.concatenate([array for of, array in parts if of is m]) for m in metrics}
        scores = {key: scale.corpus_score(statistics[key]) for key, scale in scales.items()}
        results.append(Scores(scores, signed, unscored, scales, statistics))
    return results


def check(
    references: Streams, sources: Sequence[str] | None, metrics: Sequence[Metric], settings: Settings
) -> None:
    """Raise `HarnessError` if a metric lacks a text that it needs, or cannot read it."""
    for metric in metrics:
        if metric.needs_reference and not references:
            raise UsageError(f"{metric.key} needs references.")
        if metric.needs_source and sources is None:
            raise UsageError(f"{metric.key} needs the sources. Pass --source FILE, or sources= in Python.")
        with plugin_errors(f"The metric {metric.key} failed"):
            metric.check(references, sources or (), settings)


def signatures(
    references: Streams, metrics: Sequence[Metric], settings: Settings, unscored: int = 0
) -> dict[str, str]:
    fitted, left_out = settings.fitted(references), f"|unscored:{unscored}" if unscored else ""
    return {metric.key: metric.signature(references, fitted) + left_out for metric in metrics}


def spelling_cost(output: Sequence[str], references: Streams, settings: Settings) -> dict[str, float]:
    """What BLEU and chrF would gain if output and references used one Unicode spelling, by label."""
    metrics = [METRICS["bleu"], METRICS["chrf"]]
    respelled = [[canonical(line) for line in lines] for lines in (output, *references)]
    (written,) = score([output], references, metrics, settings)
    (unified,) = score(respelled[:1], respelled[1:], metrics, settings)
    return {m.scale.label: unified.scores[m.key] - written.scores[m.key] for m in metrics}


def _cuts(size: int, slices: int) -> list[tuple[int, int]]:
    return list(pairwise(np.linspace(0, size, min(slices, size) + 1).astype(int).tolist()))


def _can_fork() -> bool:
    """Forking is quick, but safe only with no other thread: so not in a notebook, nor beside a model."""
    return threading.active_count() == 1 and sys.modules.keys().isdisjoint(("torch", "tokenizers"))


def _run(jobs: Sequence[_Job], cores: int) -> list[list[Array]]:
    if (workers := min(cores, len(jobs))) <= 1:
        return [_statistics(*job) for job in jobs]
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _begin, (jobs,)) as pool:
        return list(pool.map(_do_job, range(len(jobs))))


def _do_job(number: int) -> list[Array]:
    return _statistics(*_inherited[number])


def _begin(jobs: Sequence[_Job]) -> None:
    """A forked worker shares its parent's locks, so it must not outlive a parent that is killed."""
    _inherited.extend(jobs)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _statistics(
    metric: Metric, outputs: Streams, references: Streams, sources: Sequence[str], settings: Settings
) -> list[Array]:
    """Segments are grouped by how many references they have, so that no metric meets a missing one."""
    if form := _FORMS.get(settings.normalize):
        outputs, references, (sources,) = (
            [[unicodedata.normalize(form, line) for line in lines] for lines in streams]
            for streams in (outputs, references, [sources])
        )
    given = references if metric.needs_reference else []
    present = [[lines[index] for lines in given if lines[index].strip()] for index in range(len(sources))]
    groups: dict[int, list[int]] = defaultdict(list)
    for index, row in enumerate(present):
        groups[len(row)].append(index)
    with plugin_errors(f"The metric {metric.key} failed"):
        parts = [
            metric.statistics(
                [[lines[index] for index in rows] for lines in outputs],
                list(zip(*(present[index] for index in rows), strict=True)),
                [sources[index] for index in rows],
                settings,
            )
            for rows in groups.values()
        ]
        order = np.argsort(np.concatenate(list(groups.values())))
        results = [np.concatenate(arrays) for arrays in zip(*parts, strict=True)]
        if [len(segments) for segments in results] != [len(order)] * len(outputs):
            raise ValueError("it must give a row of statistics for each segment of each output")
        if not all(np.isfinite(segments).all() for segments in results):
            raise ValueError("a segment's score is missing or not a finite number")
    return [segments[order] for segments in results]
