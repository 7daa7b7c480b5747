"""TER (Snover et al., 2006), as `sacrebleu.corpus_ter` computes it."""

from collections.abc import Sequence

import numpy as np

from harness.metrics.base import Array, Metric, Settings, Streams, ratio, sacrebleu_version
from harness.metrics.ngrams import WordNumbers


class Ter(Metric):
    """Statistics: the fewest edits to any reference, and the references' mean length."""

    key, label = "ter", "TER"
    higher_is_better = False

    def describe(self, settings: Settings) -> str:
        return f"case:lc|tok:tercom|norm:no|punct:yes|asian:no|version:{sacrebleu_version()}"

    def statistics(self, outputs: Streams, references: Streams, settings: Settings) -> list[Array]:
        from harness.metrics.ter_kernel import count_edits

        numbers = WordNumbers()

        def segments(lines: Sequence[str]) -> list[Array]:
            return numbers(line.lower().split() for line in lines).segments()

        prepared = list(zip(*map(segments, references), strict=True))
        lengths = [sum(map(len, row)) / len(row) for row in prepared]
        results = []
        for output in map(segments, outputs):
            edits = [
                min(count_edits(words, ref) for ref in row)
                for words, row in zip(output, prepared, strict=True)
            ]
            results.append(np.column_stack([edits, lengths]))
        return results

    def score(self, totals: Array) -> Array:
        edits, length = totals[..., 0], totals[..., 1]
        return 100 * np.where(length > 0, ratio(edits, length), edits > 0)
