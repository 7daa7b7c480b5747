"""Minimum Bayes risk (Eikema and Aziz, 2020): of many candidates, the one that the others agree with most."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from harness.core.text.loops import is_looping
from harness.metrics.chrf import pairwise_chrf


def consensus(candidates: Sequence[str], weights: Sequence[float] | None = None) -> int:
    """The index of the candidate with the highest expected chrF against all of them.

    chrF rewards recall, and so length. A candidate that loops is therefore neither chosen nor counted, unless
    all of them do.
    """
    totals: dict[str, float] = defaultdict(float)
    for text, weight in zip(candidates, weights or [1.0] * len(candidates), strict=True):
        totals[text] += weight
    texts = [text for text in totals if text.strip() and not is_looping(text)] or list(totals)
    if len(texts) == 1:
        return candidates.index(texts[0])
    expected = pairwise_chrf(texts) @ np.array([totals[text] for text in texts])
    return candidates.index(texts[int(expected.argmax())])
