"""The phrases that translate each other in a corpus, each pair of them with a vector for where it is used."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from harness.core.data import Pairs
from harness.metrics.symbols import WordNumbers
from systems.translation.alignment import Aligner, Subwords

_WORD = regex.compile(r"(\p{Han}|[[\p{L}\p{M}\p{N}\u200c\u200d]--\p{Han}]+)", regex.VERSION1)
"""Unlike the noise methods' words, these include numbers, which translate each other."""
_LEAST_AGREEMENT = 0.3
"""The geometric mean of the two directions' probabilities that two words are linked."""
_SENTENCE_WORDS, _PHRASE_WORDS, _PHRASE_GAP = 200, 8, 3
"""At most. The gap is between the numbers of words on the two sides."""
_DIMENSIONS = 64


class Phrase(NamedTuple):
    left: slice
    right: slice
    """Where it lies among each sentence's `parts`."""
    entry: int


@dataclass(frozen=True)
class Lexicon:
    entries: Sequence[tuple[str, str]]
    vectors: NDArray[np.float32]
    """Of length 1, for each entry."""
    phrases: Sequence[Sequence[Phrase]]
    """For each pair of sentences. They may overlap."""

    @classmethod
    def of(cls, pairs: Pairs) -> "Lexicon":
        numbers: dict[tuple[str, str], int] = {}
        uses: dict[int, list[str]] = {}
        phrases: list[list[Phrase]] = []
        for (left, right), links in zip(pairs, _links(pairs), strict=True):
            a, b = parts(left), parts(right)
            phrases.append([])
            for i, j in consistent_spans(links):
                entry = numbers.setdefault(("".join(a[i]), "".join(b[j])), len(numbers))
                uses.setdefault(entry, []).extend([*_features("left", a, i), *_features("right", b, j)])
                phrases[-1].append(Phrase(i, j, entry))
        return cls(list(numbers), _vectors(list(uses.values())), phrases)


def parts(line: str) -> list[str]:
    """The words, at the odd places, and what lies around them."""
    return _WORD.split(line)


def consistent_spans(links: Sequence[tuple[int, int]]) -> Iterator[tuple[slice, slice]]:
    """Spans of `parts` that begin and end with linked words, and that no link leaves (Koehn et al., 2003).

    `links` are pairs of word numbers, in the left side's order.
    """
    for first, (start, _) in enumerate(links):
        for last in range(first, len(links)):
            end, inside = links[last][0], [j for _, j in links[first : last + 1]]
            low, high = min(inside), max(inside)
            if max(end - start, high - low) >= _PHRASE_WORDS:
                break
            is_closed = sum(low <= j <= high for _, j in links) == len(inside)
            if is_closed and abs(end - start - high + low) <= _PHRASE_GAP:
                yield slice(2 * start + 1, 2 * end + 2), slice(2 * low + 1, 2 * high + 2)


def _links(pairs: Pairs) -> Iterator[list[tuple[int, int]]]:
    """For each pair, the words that are each other's likeliest link."""
    subwords = Subwords(pairs.sources, pairs.targets)
    aligner = Aligner(subwords.encode(pairs.sources, pairs.targets), subwords.sizes)
    lefts, rights = WordNumbers(_WORD.findall), WordNumbers(_WORD.findall)
    left_rows, right_rows = lefts(pairs.sources).segments, rights(pairs.targets).segments
    left, right = subwords.words(list(lefts.numbers), list(rights.numbers))
    for a, b in zip(left_rows, right_rows, strict=True):
        if not (0 < len(a) <= _SENTENCE_WORDS and 0 < len(b) <= _SENTENCE_WORDS):
            yield []
            continue
        agreement = aligner.agreement(left.take(a), right.take(b))
        rows, columns = np.arange(len(a)), agreement.argmax(1)
        is_linked = (agreement.argmax(0)[columns] == rows) & (agreement[rows, columns] >= _LEAST_AGREEMENT)
        yield list(zip(rows[is_linked].tolist(), columns[is_linked].tolist(), strict=True))


def _features(side: str, sentence: Sequence[str], span: slice) -> list[str]:
    """A phrase's neighbours, ending and first letter, which tell what could stand in its place."""
    before = "".join(sentence[max(0, span.start - 2) : span.start]).strip()
    after, first = "".join(sentence[span.stop : span.stop + 2]).strip(), sentence[span.start][0]
    return [
        f"{side} before {before[-3:]}",
        f"{side} after {after[:4]}",
        f"{side} ending {sentence[span.stop - 1][-2:]}",
        f"{side} {'number' if first.isnumeric() else 'capital' if first.isupper() else 'plain'}",
    ]


def _vectors(uses: Sequence[list[str]]) -> NDArray[np.float32]:
    """Latent semantic analysis of each entry's features."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    if not uses:
        return np.empty((0, _DIMENSIONS), np.float32)
    weights = TfidfVectorizer(analyzer=list, sublinear_tf=True, dtype=np.float32).fit_transform(uses)
    basis, scales, _ = randomized_svd(weights, min(_DIMENSIONS, *weights.shape), random_state=0)
    return np.asarray(normalize(basis * scales), np.float32)
