"""ROUGE-L's F-measure (Lin, 2004), as rouge-score computes it when given a tokeniser for any script."""

from collections.abc import Sequence

from harness.core.languages import base_language, lower
from harness.metrics.base import Array, MeanMetric, Settings, Streams, with_counts
from harness.metrics.ngrams import WordNumbers

# rouge-score's own tokeniser drops all but ASCII, and \w drops vowel signs.
_WORD = r"[\p{L}\p{M}\p{N}\u200c\u200d]+"


class RougeL(MeanMetric):
    key, label = "rouge-l", "ROUGE-L"

    def describe(self, settings: Settings) -> str:
        return f"case:lc|lang:{base_language(settings.language)}|tok:unicode-words|stem:no|measure:f1"

    def statistics(self, outputs: Streams, references: Streams, settings: Settings) -> list[Array]:
        import regex
        from rapidfuzz.distance import LCSseq

        numbers, find_words = WordNumbers(), regex.compile(_WORD).findall

        def segments(lines: Sequence[str]) -> list[list[int]]:
            symbols = numbers(find_words(lower(line, settings.language)) for line in lines)
            return [ids.tolist() for ids in symbols.segments()]

        def best(words: list[int], row: Sequence[list[int]]) -> float:
            return max(2 * LCSseq.similarity(words, ref) / max(len(words) + len(ref), 1) for ref in row)

        prepared = list(zip(*map(segments, references), strict=True))
        return [
            with_counts([best(*pair) for pair in zip(segments(out), prepared, strict=True)])
            for out in outputs
        ]
