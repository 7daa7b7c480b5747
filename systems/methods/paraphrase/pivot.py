"""A small stand-in for mBART, trained on the task's own pivot pairs and text.

It translates both ways, and rebuilds sentences of either language from damaged copies. A tag at the
start of the output says which language it writes.
"""

import random
from collections.abc import Mapping

from harness.core.data import Corpora, Corpus, Pairs, Text, TrainingData
from systems.translation import recipes
from systems.translation.translator import Translator

_WORD_DROP = 0.05
_SHUFFLE_REACH = 1.3
_DEV_PAIRS = 100
"""At most, from each corpus."""


class Pivot(Translator):
    """Translates both ways and reconstructs."""

    version = 1

    def defaults(self, data: TrainingData) -> Mapping[str, object]:
        return recipes.for_pivot(
            self.options,
            recipes.Corpus.of([data.train.pairs(*self.direction)], data.dev.pairs(*self.direction)),
            self.context.device,
        )

    def training_pairs(self, data: TrainingData) -> list[Pairs]:
        """A corpus comes more often the smaller it is, so that one large domain does not drown the rest."""
        corpora = [found for part in data.train.parts if (found := Corpora([part]).pairs(*self.direction))]
        largest, rng, pairs = max(map(len, corpora)), random.Random(0), []
        for corpus in corpora:
            back = Pairs(corpus.target, corpus.source, corpus.targets, corpus.sources)
            pairs += [corpus, back] * min(5, round((largest / len(corpus)) ** 0.5))
        for language in self.direction:
            lines = data.train.lines(language)
            pairs.append(Pairs(language, language, [_damaged(line, rng) for line in lines], lines))
        return pairs


def pivot_data(data: TrainingData, source: str, related: str) -> TrainingData:
    """The training corpora without their labels, and a slice of each corpus of pairs to validate on."""
    train: list[Corpus] = []
    dev: list[Corpus] = []
    for part in data.train.parts:
        if pairs := Corpora([part]).pairs(source, related):
            rows = list(pairs)
            held = rows[:: max(20, len(rows) // _DEV_PAIRS)]
            taken = set(held)
            for corpora, chosen in ((train, [row for row in rows if row not in taken] or held), (dev, held)):
                corpora.append(Pairs(source, related, *map(list, zip(*chosen, strict=True))))
        else:
            train += [Text(key, lines) for key, lines in part.columns().items() if key in (source, related)]
    return TrainingData(Corpora(train), Corpora(dev))


def _damaged(line: str, rng: random.Random) -> str:
    """A few words left out and a few neighbours swapped, so that rebuilding is more than copying."""
    words = [word for word in line.split() if rng.random() >= _WORD_DROP]
    places = [place + rng.uniform(0, _SHUFFLE_REACH) for place in range(len(words))]
    return " ".join(word for _, word in sorted(zip(places, words, strict=True))) or line
