"""BERTScore (Zhang et al., 2020): F1 without idf or rescaling, as the `bert-score` package computes it."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from harness.core.errors import HarnessError
from harness.core.files import blocks
from harness.core.heap import keeping_freed_memory
from harness.metrics.aggregation import Array
from harness.metrics.base import Settings, Streams, with_counts
from systems.metrics.base import NeuralMetric, NeuralOptions
from systems.neural import hub
from systems.neural.tokens import like_lengths

if TYPE_CHECKING:
    from torch import Tensor

_LAYERS = {
    "bert-base-multilingual-cased": 9,
    "bert-base-uncased": 9,
    "distilbert-base-uncased": 5,
    "roberta-base": 10,
    "roberta-large": 17,
    "xlm-roberta-base": 9,
    "xlm-roberta-large": 17,
}
"""Those that the paper's authors chose."""
_PLAIN_LINEAR = ("bert", "distilbert", "roberta", "xlm-roberta")
"""Families that only ever call their linear layers."""
_BLOCK_LINES, _BATCH_TOKENS = 2_000, {"cpu": 1_000, "cuda": 16_000, "mps": 4_000}


class BertScoreOptions(NeuralOptions):
    model: str = "google-bert/bert-base-multilingual-cased"
    """The encoder: a hub name or a folder."""
    layer: int | None = Field(None, ge=1)
    """The layer whose states are compared. By default the authors' choice for the model."""


class BertScore(NeuralMetric):
    label, version = "BERTScore", 1
    Options = BertScoreOptions
    options: BertScoreOptions

    @cached_property
    def _layer(self) -> int:
        name = self.options.model
        depth = hub.load_config(name, seq2seq=False).num_hidden_layers
        if not 0 < (layer := self.options.layer or _LAYERS.get(name.rpartition("/")[2], 0)) <= depth:
            raise HarnessError(f"Set bertscore's option `layer` for {name}, from 1 to {depth}.")
        return layer

    def check(self, references: Streams, sources: Sequence[str], settings: Settings) -> None:
        self.describe(references, settings)
        super().check(references, sources, settings)

    def describe(self, references: Streams, settings: Settings) -> str:
        return f"{super().describe(references, settings)}|layer:{self._layer}|idf:no|rescale:no"

    def statistics(
        self, outputs: Streams, references: Streams, sources: Sequence[str], settings: Settings
    ) -> list[Array]:
        """Segments go in blocks, in which each distinct line is embedded once."""
        scores = np.zeros((len(outputs), len(sources)))
        for rows in blocks(range(len(sources)), max(1, _BLOCK_LINES // (len(outputs) + len(references)))):
            states = self._embedded({lines[row].strip() for lines in (*outputs, *references) for row in rows})
            for row in rows:
                wanted = [states[lines[row].strip()] for lines in references]
                for number, lines in enumerate(outputs):
                    scores[number, row] = max(_f1(states[lines[row].strip()], other) for other in wanted)
        return list(map(with_counts, scores))

    @cached_property
    def _model(self) -> Any:
        """Without the layers above the one that is read."""
        from systems.neural.products import use_onednn

        model = hub.load_model(self.options.model, seq2seq=False, num_hidden_layers=self._layer)
        if self.device == "cpu" and model.config.model_type in _PLAIN_LINEAR:
            use_onednn(model)
        return model.to(self.device).eval()

    def _embedded(self, texts: set[str]) -> dict[str, "Tensor"]:
        """Each line's states, [tokens, width], at length 1."""
        import torch

        from systems.neural.threads import side_by_side

        model, lines, tokenizer = self._model, sorted(texts), self.tokenizer
        # RoBERTa's pieces hold the space before a word, so the first word needs one too.
        space = " " if model.config.model_type in ("roberta", "deberta", "longformer") else ""
        limit = min(tokenizer.model_max_length, model.config.max_position_embeddings)
        ids = tokenizer(
            [line and space + line for line in lines], truncation=True, max_length=limit
        ).input_ids

        @torch.inference_mode()
        def embed(rows: list[int]) -> list["Tensor"]:
            batch = tokenizer.pad({"input_ids": [ids[row] for row in rows]}, return_tensors="pt").to(
                model.device
            )
            states = torch.nn.functional.normalize(model(**batch).last_hidden_state, dim=2).cpu()
            return [state[: len(ids[row])] for row, state in zip(rows, states, strict=True)]

        groups = like_lengths(list(map(len, ids)), _BATCH_TOKENS[model.device.type])
        with keeping_freed_memory(), hub.quiet():
            found = zip(groups, side_by_side(embed, groups, model.device), strict=True)
            return {
                lines[row]: state for rows, states in found for row, state in zip(rows, states, strict=True)
            }


def _f1(output: "Tensor", reference: "Tensor") -> float:
    """The first and the last token are the model's own. They can be matched, but are not scored."""
    if min(len(output), len(reference)) <= 2:
        return 0.0
    cosines = (output @ reference.T).numpy()
    precision, recall = cosines[1:-1].max(1).mean(), cosines[:, 1:-1].max(0).mean()
    return float(2 * precision * recall / (precision + recall))
