"""Sentence vectors from a pretrained encoder."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.core.errors import HarnessError
from harness.core.heap import keeping_freed_memory
from harness.core.text.spelling import canonical
from systems.neural import hub

Vectors = NDArray[np.float32]
_SAMPLE_LINES = 3_000
_UNREADABLE = 0.2


def unknown_rate(name: str, option: str, language: str, lines: Sequence[str]) -> float:
    """The share of unknown tokens in an even sample. Refuses a script that the model cannot read."""
    tokenizer = hub.load_tokenizer(name)
    sample = [canonical(line) for line in lines[:: -(-len(lines) // _SAMPLE_LINES)]]
    ids = [n for line in tokenizer(sample, add_special_tokens=False, verbose=False).input_ids for n in line]
    rate = ids.count(tokenizer.unk_token_id) / max(len(ids), 1)
    if rate > _UNREADABLE:
        raise HarnessError(
            f"{name} cannot read the script of {language}: {rate:.0%} of the tokens are unknown to it. "
            f"Choose a model that can, with --set {option}=NAME_OR_FOLDER."
        )
    return rate


class SentenceEncoder:
    """A sentence-transformers model, or any other encoder with its states averaged."""

    def __init__(self, name: str, device: str, exact: bool = False) -> None:
        """If `exact`, it computes in fp32 on every machine, and reads text as it is spelled."""
        self._name, self._device, self._exact = name, device, exact

    @cached_property
    def _model(self) -> Any:
        from sentence_transformers import SentenceTransformer

        from systems.neural import machine

        with hub.loading(self._name):
            model = SentenceTransformer(self._name, device=str(machine.named_device(self._device)))
        return model.to(
            machine.compute_type(model.device, "fp32" if self._exact else "auto", fits_fp16=False)
        )

    def embed(self, lines: Sequence[str]) -> Vectors:
        """[lines, size]. A line is cut at the model's own limit."""
        model = self._model
        with keeping_freed_memory():
            vectors = model.encode(
                list(lines if self._exact else map(canonical, lines)),
                convert_to_tensor=True,
                show_progress_bar=False,
            )
        return np.asarray(vectors.float().cpu())

    def count_cut(self, lines: Sequence[str]) -> int:
        encoded = self._model.tokenizer([*map(canonical, lines)], verbose=False).input_ids
        return sum(len(ids) > self._model.max_seq_length for ids in encoded)


def unit(vectors: Vectors) -> Vectors:
    """Each row at length 1, so that a dot product is a cosine."""
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12), np.float32)
