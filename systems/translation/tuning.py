"""Settling `search`, `memory` and `length_penalty` on development data, by the task's own metric."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from harness.core.data import Pairs
from harness.core.text.spelling import Style
from harness.metrics import scoring
from harness.metrics.base import Settings
from harness.metrics.registry import choose
from systems.translation.decoding.settings import Decoding, Translation
from systems.translation.engines.base import Engine
from systems.translation.translating import translate

SEARCH_PAIRS, MEMORY_PAIRS = 400, 1_000
"""At most this many development pairs are decoded for each trial, and read to fit the memory."""
_PENALTIES = (1.0, 0.6, 1.4, 2.0, 3.0)
_LONGEST = 1.1
"""Outputs that are longer than this, beside the references, win by padding."""
_LEAST_GAIN = 0.3
"""A slower way of decoding must gain this much, in the metric and BLEU together."""


@dataclass(frozen=True)
class Trial:
    decoding: Decoding
    score: float
    """The task's metric, with its sign turned if lower is better."""
    bleu: float
    length: float
    """Characters, as a share of the references'."""

    @property
    def worth(self) -> float:
        """A gain in the metric counts only as far as BLEU does not pay for it."""
        return self.score + self.bleu

    def beats(self, other: "Trial", margin: float = 0.0) -> bool:
        if max(self.length, other.length) > _LONGEST and self.length > other.length * 1.02:
            return False
        return self.worth > other.worth + margin and self.score > other.score - margin


def needs_tuning(engine: Engine) -> bool:
    options = engine.options
    return (
        _tries_mbr(engine)
        or _tries_memory(engine)
        or (options.length_penalty is None and engine.gives_n_best)
    )


def tune(engine: Engine, dev: Pairs) -> Decoding:
    """The memory is tried with beam search, and then sampling with whichever of the two is better."""
    options, context, pairs = engine.options, engine.context, _sample(dev, SEARCH_PAIRS, engine)
    style, trials = Style.of(dev.targets), list[Trial]()

    def judged(decoding: Decoding, outputs: Sequence[str]) -> Trial:
        metrics, lines = choose([context.metric, "bleu"]), list(map(style.apply, outputs))
        (scored,) = scoring.score([lines], [pairs.targets], metrics, Settings(pairs.target))
        sign = 1 if metrics[0].scale.higher_is_better else -1
        length = sum(map(len, lines)) / sum(map(len, pairs.targets))
        return Trial(decoding, sign * scored.scores[context.metric], scored.scores["bleu"], length)

    def by_beam(decoding: Decoding) -> Trial:
        context.progress.update("Tuning the search")
        found = engine.translate(pairs.sources, replace(decoding, search="beam"))
        penalties = (
            _PENALTIES
            if options.length_penalty is None and engine.gives_n_best
            else [decoding.length_penalty]
        )
        best, *others = (
            judged(
                replace(decoding, search="beam", length_penalty=penalty),
                [_best(n_best, penalty) for n_best in found],
            )
            for penalty in penalties
        )
        for trial in others:
            best = trial if trial.beats(best) else best
        trials.append(best)
        return best

    def by_sampling(decoding: Decoding) -> Trial:
        decoding = replace(decoding, search="mbr")
        trials.append(judged(decoding, translate(engine, pairs.sources, decoding)))
        return trials[-1]

    if not pairs:
        return Decoding.untuned(options)
    best = by_beam(Decoding.untuned(options))
    if _tries_memory(engine):
        context.progress.update("Fitting the memory")
        with_memory = by_beam(
            replace(best.decoding, memory=engine.fit_memory(_sample(dev, MEMORY_PAIRS, engine)))
        )
        if options.memory == "on" or with_memory.beats(best, _LEAST_GAIN):
            best = with_memory
    if _tries_mbr(engine):
        alone, with_beam = (by_sampling(replace(best.decoding, with_beam=both)) for both in (False, True))
        sampled = alone if alone.beats(with_beam) else with_beam
        if options.search == "mbr" or sampled.beats(best, _LEAST_GAIN):
            best = sampled
    elif options.search == "mbr":
        return replace(best.decoding, search="mbr")
    context.stats["tuning"] = [_described(trial, context.metric) for trial in trials]
    return best.decoding


def _tries_memory(engine: Engine) -> bool:
    return engine.options.memory != "off" and engine.has_memory


def _tries_mbr(engine: Engine) -> bool:
    return engine.options.search != "beam" and engine.samples_cheaply


def _sample(dev: Pairs, most: int, engine: Engine) -> Pairs:
    """Evenly spread pairs that fit the model."""
    sizes = zip(engine.lengths(dev.sources), engine.lengths(dev.targets), strict=True)
    rows = [row for row, lengths in enumerate(sizes) if max(lengths) <= engine.options.max_tokens]
    rows = [rows[n * len(rows) // min(most, len(rows))] for n in range(min(most, len(rows)))]
    return replace(
        dev, sources=[dev.sources[row] for row in rows], targets=[dev.targets[row] for row in rows]
    )


def _best(n_best: Sequence[Translation], length_penalty: float) -> str:
    return max(n_best, key=lambda translation: translation.score(length_penalty)).text


def _described(trial: Trial, metric: str) -> dict[str, object]:
    return trial.decoding.described | {
        "bleu": round(trial.bleu, 2),
        metric: round(abs(trial.score), 2),
        "length": round(trial.length, 3),
    }
