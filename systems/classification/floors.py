"""The floors that a neural classifier must beat. They need no torch."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from pydantic import Field

from harness.core.data import TrainingData
from harness.core.errors import HarnessError
from harness.core.files import write_json
from harness.core.plugin.system import Options
from harness.core.text.languages import lower
from harness.core.text.spelling import canonical
from systems.classification.base import LabelSystem


class Majority(LabelSystem):
    """Gives every text the commonest training label."""

    version = 1

    def train(self, data: TrainingData) -> None:
        counts = Counter(data.train.labelled(self.context.source).labels)
        write_json(self.context.model_dir / "label.json", max(sorted(counts), key=counts.__getitem__))

    def predict(self, inputs: list[str]) -> list[str]:
        return [json.loads((self.context.model_dir / "label.json").read_bytes())] * len(inputs)


class LinearOptions(Options):
    max_ngram: int = Field(5, ge=2, le=10)
    """The longest character n-gram. They start at 2, and lie within words."""
    c: float = Field(1.0, gt=0)
    """The support vector machine's C: the higher, the less regularisation."""


class Linear(LabelSystem):
    """A linear classifier over character n-grams."""

    version = 1
    Options = LinearOptions
    options: LinearOptions

    def check(self, data: TrainingData) -> None:
        super().check(data)
        if len(labels := set(data.train.labelled(self.context.source).labels)) == 1:
            raise HarnessError(f"Every training row has the label '{labels.pop()}'. Check the label column.")

    def train(self, data: TrainingData) -> None:
        from sklearn.svm import LinearSVC

        rows, features = data.train.labelled(self.context.source), self._features()
        model = LinearSVC(C=self.options.c, random_state=self.context.seed)
        model.fit(features.fit_transform(map(self._folded, rows.texts)), rows.labels)
        weights = np.column_stack([model.coef_, model.intercept_])
        if len(weights) == 1:  # Two classes share one score.
            weights = np.vstack([-weights, weights])
        names = {"labels": model.classes_.tolist(), "ngrams": features.get_feature_names_out().tolist()}
        write_json(self.context.model_dir / "names.json", names)
        np.savez(self.context.model_dir / "weights.npz", weights=weights, idf=features.idf_)

    def predict(self, inputs: list[str]) -> list[str]:
        names = json.loads((self.context.model_dir / "names.json").read_bytes())
        features = self._features(names["ngrams"])
        with np.load(self.context.model_dir / "weights.npz") as saved:
            features.idf_, weights = saved["idf"], saved["weights"]
        scores = features.transform(map(self._folded, inputs)) @ weights[:, :-1].T + weights[:, -1]
        return [names["labels"][index] for index in scores.argmax(1)]

    def _features(self, ngrams: Iterable[str] | None = None) -> Any:
        from sklearn.feature_extraction.text import TfidfVectorizer

        sizes = (2, self.options.max_ngram)
        return TfidfVectorizer(analyzer="char_wb", ngram_range=sizes, sublinear_tf=True, vocabulary=ngrams)

    def _folded(self, text: str) -> str:
        return lower(canonical(text), self.context.source)
