"""Running the network's decoder one token at a time, over several hypotheses for each sentence."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from systems.neural.products import linear
from systems.neural.tokens import Tokens
from systems.translation.network import Network

_FIRST_CAPACITY = 24


class Stepper:
    """One network's state for a batch. Rows go by sentence, then by hypothesis, the same number for each."""

    def __init__(self, network: Network, sources: Tokens, hypotheses: int) -> None:
        self._network, self._heads, self._step = network, network.options.heads, 0
        self._layers: Sequence[Any] = list(network.decoder.layers)
        self._table = network.shared.weight[network.outputs]
        memory, layout = network.encode(sources)
        shape = (len(sources), self._heads, layout.mask.shape[-1], -1)
        self._mask = layout.mask.view(len(sources), self._heads, 1, -1)
        # For each layer, [key or value, sentences, heads, source tokens, size].
        self._source = [
            torch.stack(
                [layout.grid(project(memory)).view(shape) for project in (cross.k_proj, cross.v_proj)]
            )
            for cross in (layer.encoder_attn for layer in self._layers)
        ]
        size = network.options.width // self._heads
        # [layers, key or value, rows, heads, capacity, size]
        self._past = memory.new_empty(
            len(self._layers), 2, len(sources) * hypotheses, self._heads, _FIRST_CAPACITY, size
        )

    def step(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """[rows] last tokens -> logits over the network's outputs, and the states that gave them."""
        network, now, rows = self._network, self._step, len(tokens)
        if now == self._past.shape[4]:
            self._past = torch.cat([self._past, torch.empty_like(self._past)], dim=4)
        x = torch.add(network.sinusoids[now], network.shared.weight[tokens], alpha=network.options.width**0.5)
        for layer, past, source in zip(self._layers, self._past, self._source, strict=True):
            attention, normed = layer.self_attn, layer.self_attn_layer_norm(x)
            past[0, :, :, now] = attention.k_proj(normed).view(rows, self._heads, -1)
            past[1, :, :, now] = attention.v_proj(normed).view(rows, self._heads, -1)
            query = attention.q_proj(normed).view(rows, self._heads, 1, -1)
            mixed = functional.scaled_dot_product_attention(
                query, past[0, :, :, : now + 1], past[1, :, :, : now + 1]
            )
            x = x + attention.out_proj(mixed.view(rows, -1))
            # A sentence's hypotheses read its source together, as if they were its tokens.
            query = layer.encoder_attn.q_proj(layer.encoder_attn_layer_norm(x))
            query = query.view(source.shape[1], -1, self._heads, source.shape[-1]).transpose(1, 2)
            mixed = functional.scaled_dot_product_attention(query, source[0], source[1], self._mask)
            x = x + layer.encoder_attn.out_proj(mixed.transpose(1, 2).reshape(rows, -1))
            x = x + layer.fc2(layer.fc1(layer.final_layer_norm(x)).relu_())
        self._step += 1
        states = network.decoder.layer_norm(x)
        return linear(states, self._table), states

    def keep(self, rows: Tensor, sentences: Tensor | None) -> None:
        """Go on with these rows, which belong to these sentences, or to all that there were."""
        used = self._past[:, :, :, :, : self._step]
        past = used.new_empty(*used.shape[:2], len(rows), *self._past.shape[3:])
        past[:, :, :, :, : self._step] = used[:, :, rows]
        self._past = past
        if sentences is not None:
            self._source, self._mask = (
                [source[:, sentences] for source in self._source],
                self._mask[sentences],
            )
