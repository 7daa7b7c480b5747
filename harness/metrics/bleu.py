"""BLEU (Papineni et al., 2002), as `sacrebleu.corpus_bleu` computes it."""

from collections.abc import Sequence

import numpy as np

from harness.metrics.base import Array, Metric, Settings, Streams, ratio, sacrebleu_version
from harness.metrics.ngrams import NgramIndex, Symbols, WordNumbers
from harness.metrics.tokenizers import tokenizer

_ORDER = 4


class Bleu(Metric):
    """Statistics: output length, reference length, four counts of matches, four of n-grams."""

    key, label = "bleu", "BLEU"

    def describe(self, settings: Settings) -> str:
        return f"case:mixed|eff:no|tok:{settings.tokenize}|smooth:exp|version:{sacrebleu_version()}"

    def statistics(self, outputs: Streams, references: Streams, settings: Settings) -> list[Array]:
        numbers, tokenize = WordNumbers(), tokenizer(settings.tokenize)

        def symbols(lines: Sequence[str]) -> Symbols:
            return numbers(tokenize(line.rstrip()) for line in lines)

        prepared = [symbols(lines) for lines in references]
        index = NgramIndex(prepared, _ORDER)
        lengths = np.sort([reference.lengths for reference in prepared], axis=0)  # A tie goes to the shorter.
        results = []
        for output in map(symbols, outputs):
            closest = np.take_along_axis(lengths, np.abs(lengths - output.lengths).argmin(0)[None], 0)[0]
            results.append(
                np.column_stack([output.lengths, closest, index.matches(output), output.totals(_ORDER)])
            )
        return results

    def score(self, totals: Array) -> Array:
        length, wanted = totals[..., 0], totals[..., 1]
        matches, ngrams = totals[..., 2 : 2 + _ORDER], totals[..., 2 + _ORDER :]
        smoothed = np.where(matches > 0, matches, 0.5 ** np.cumsum(matches == 0, axis=-1))
        precision = np.prod(ratio(smoothed, ngrams), axis=-1) ** (1 / _ORDER)
        brevity = np.exp(np.minimum(0, 1 - ratio(wanted, length)))
        return np.where(matches.any(axis=-1), 100 * brevity * precision, 0.0)
