"""TER (Snover et al., 2006), as `sacrebleu.corpus_ter` computes it."""

from collections.abc import Callable, Sequence

import numpy as np

from harness.core.text.scripts import Writing, spaced_out
from harness.metrics.aggregation import Array
from harness.metrics.base import SACREBLEU, Metric, Settings, Streams
from harness.metrics.symbols import WordNumbers

_SIGNATURES = {
    "spaced": "tok:tercom|norm:no|punct:yes|asian:no",
    "chinese": "tok:tercom|norm:yes|punct:yes|asian:yes",
    "unspaced": "tok:char|norm:no|punct:yes|asian:no",
}


class Ter(Metric):
    """Statistics: the fewest edits to any reference, and the references' mean length."""

    key, label, aggregation = "ter", "TER", "error-rate"
    divisible, higher_is_better = True, False

    def describe(self, references: Streams, settings: Settings) -> str:
        return f"case:lc|{_SIGNATURES[settings.writing]}|{SACREBLEU}"

    def statistics(
        self, outputs: Streams, references: Streams, sources: Sequence[str], settings: Settings
    ) -> list[Array]:
        from harness.metrics.ter_kernel import count_edits

        numbers, tokenize = WordNumbers(), _tokenizer(settings.writing)

        def segments(lines: Sequence[str]) -> list[Array]:
            return numbers(tokenize(line.lower()) for line in lines).segments

        prepared = list(zip(*map(segments, references), strict=True))
        lengths = [sum(map(len, row)) / len(row) for row in prepared]
        results = []
        for output in map(segments, outputs):
            edits = [
                min(count_edits(written, ref) for ref in row)
                for written, row in zip(output, prepared, strict=True)
            ]
            results.append(np.column_stack([edits, lengths]))
        return results


def _tokenizer(writing: Writing) -> Callable[[str], str]:
    if writing != "chinese":
        return str if writing == "spaced" else spaced_out
    from sacrebleu.tokenizers.tokenizer_ter import TercomTokenizer

    tercom = TercomTokenizer(normalized=True, asian_support=True)
    return lambda line: str(tercom(line.rstrip()))
