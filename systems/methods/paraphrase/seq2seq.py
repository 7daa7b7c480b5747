"""A multilingual transformers model that translates, and rewrites from noised encoder states."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from harness.core.plugin.context import Context
from harness.core.spool import digest_lines
from systems.methods.paraphrase.translators import Noise
from systems.neural import hub
from systems.neural.machine import device_of
from systems.neural.tokens import like_lengths
from systems.translation.codec import Codec
from systems.translation.hub_codec import HubCodec

_MAX_TOKENS = 250
"""A longer text is not paraphrased: a part of it might not deserve its label."""
_BATCH_TOKENS = 3_000
_TOP_K = 10
_PLAIN = Noise("gaussian", sigma=0.0, layer=-1, temperature=0.0, seed=0)


def perturbed(states: Tensor, real: Tensor, noise: Noise, generator: torch.Generator) -> Tensor:
    """`states` is [sentences, tokens, width]. Padding, where `real` is false, is left alone."""
    if noise.kind == "gaussian":
        draw = torch.randn(states.shape, generator=generator).to(states)
        noised = states + noise.sigma * states.std(-1, keepdim=True) * draw
    else:
        kept = 1 / (1 + noise.sigma**2)  # Dropout at this rate adds as much variance.
        noised = states * (torch.rand(states.shape, generator=generator) < kept).to(states) / kept
    return torch.where(real[..., None], noised, states)


class Seq2Seq:
    """Every answer is a stage, found again by `key`, which must stand for the model and its codec."""

    def __init__(self, name: str, key: object, codec: Codec | HubCodec, context: Context) -> None:
        self._name, self._key, self._codec, self._context = name, key, codec, context

    @cached_property
    def _model(self) -> Any:
        self._context.progress.update("Loading the translation model")
        return hub.load_model(self._name).to(device_of(self._context)).eval()

    def translate(self, lines: Sequence[str], source: str, target: str) -> list[str]:
        return self._cached(lines, source, target, _PLAIN)

    def rewrite(self, lines: Sequence[str], language: str, noise: Noise) -> list[str]:
        return self._cached(lines, language, language, noise)

    def _cached(self, lines: Sequence[str], source: str, target: str, noise: Noise) -> list[str]:
        inputs = [self._key, digest_lines(lines), source, target, asdict(noise)]
        return self._context.cached("decoded", inputs, lambda: self._decoded(lines, source, target, noise))

    def _decoded(self, lines: Sequence[str], source: str, target: str, noise: Noise) -> list[str]:
        encoded, outputs = list(self._codec.encode(lines, source)), [""] * len(lines)
        rows = [row for row, ids in enumerate(encoded) if lines[row].strip() and len(ids) <= _MAX_TOKENS]
        groups = like_lengths([len(encoded[row]) for row in rows], _BATCH_TOKENS)
        model, generator = self._model, torch.Generator().manual_seed(noise.seed)
        torch.manual_seed(noise.seed + 1)
        sampling = {"temperature": noise.temperature, "top_k": _TOP_K} if noise.temperature else {}
        for done, group in enumerate(groups):
            self._context.progress.update(f"Decoding {source} to {target}", done / len(groups))
            batch = [torch.tensor(encoded[rows[index]], device=model.device) for index in group]
            ids = torch.nn.utils.rnn.pad_sequence(batch, True, model.config.pad_token_id)
            real = ids != model.config.pad_token_id
            with self._noising(real, noise, generator):
                generated = model.generate(
                    input_ids=ids,
                    attention_mask=real,
                    forced_bos_token_id=self._codec.prefix(target)[0],
                    max_length=2 * ids.shape[1] + 10,
                    num_beams=1,
                    do_sample=bool(sampling),
                    **sampling,
                )
            for index, output in zip(group, generated.tolist(), strict=True):
                outputs[rows[index]] = self._codec.decode(output[1:], target)
        return outputs

    @contextmanager
    def _noising(self, real: Tensor, noise: Noise, generator: torch.Generator) -> Iterator[None]:
        """A hook, since `generate` overwrites encoder states that are handed to it."""
        layer = self._model.get_encoder().layers[noise.layer]
        with layer.register_forward_hook(lambda _, __, states: perturbed(states, real, noise, generator)):
            yield
