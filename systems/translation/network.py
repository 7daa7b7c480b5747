"""A pre-norm Transformer with M2M-100's arithmetic, arranged for training speed.

States are packed, [tokens, width], so that no matrix product is spent on padding; only attention
sees a padded grid. The output layer covers only tokens that occur in targets.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from systems.neural.learner import Model
from systems.neural.tokens import Bitext, Ints, Tokens, positions
from systems.translation.options import TranslatorOptions
from systems.translation.vocabulary import EOS, PAD

_NOISE_POOL = 1 << 22


def sinusoids(count: int, width: int) -> Tensor:
    """[count, width]. M2M-100 numbers positions from one past its padding id."""
    rates = torch.exp(torch.arange(width // 2) * (-math.log(10_000) / (width // 2 - 1)))
    angles = torch.arange(PAD + 1, PAD + 1 + count)[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], dim=1)


@lru_cache(maxsize=2)
def _mask_pool(probability: float) -> Tensor:
    noise = torch.rand(_NOISE_POOL, generator=torch.Generator().manual_seed(0))
    return (noise >= probability) / (1 - probability)


def dropout(x: Tensor, probability: float) -> Tensor:
    """Drawing random numbers is slow on a CPU, so masks there are random windows on one long draw."""
    if not probability:
        return x
    if x.is_cuda or x.numel() > _NOISE_POOL // 2:
        return functional.dropout(x, probability)
    start = int(torch.randint(_NOISE_POOL - x.numel(), ()))
    return x * _mask_pool(probability)[start : start + x.numel()].view(x.shape)


@dataclass(frozen=True)
class Layout:
    """Where the packed tokens of a batch lie in its padded grid."""

    positions: Tensor  # [tokens]
    slots: Tensor  # [tokens], into the flattened grid
    fillers: Tensor  # [sentences * longest], a token for every slot; any will do for padding
    mask: Tensor  # [sentences, 1, 1 or longest, longest], added to attention scores

    @classmethod
    def of(cls, tokens: Tokens, device: torch.device, causal: bool) -> "Layout":
        lengths = tokens.lengths
        columns = np.arange(lengths.max())
        real = columns < lengths[:, None]
        fillers = tokens.offsets[:-1, None] + np.where(real, columns, 0)
        visible = (columns <= columns[:, None])[None, None] if causal else real[:, None, None]
        mask = np.where(visible, np.float32(0), np.float32(-np.inf))
        arrays = (positions(lengths), np.flatnonzero(real), fillers.ravel(), mask)
        return cls(*(torch.from_numpy(array).to(device) for array in arrays))

    def grid(self, x: Tensor, heads: int) -> Tensor:
        """[tokens, width] -> [sentences, heads, longest, width / heads]"""
        longest = self.mask.shape[-1]
        return x.index_select(0, self.fillers).view(-1, longest, heads, x.shape[1] // heads).transpose(1, 2)

    def packed(self, x: Tensor) -> Tensor:
        """The inverse of `grid`."""
        return x.transpose(1, 2).flatten(2).flatten(0, 1).index_select(0, self.slots)


class Attention(nn.Module):
    def __init__(self, options: TranslatorOptions) -> None:
        super().__init__()
        self.heads, self.dropout = options.heads, options.attention_dropout
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (
            nn.Linear(options.width, options.width) for _ in range(4)
        )

    def forward(self, x: Tensor, layout: Layout, memory: Tensor, memory_layout: Layout) -> Tensor:
        query = layout.grid(self.q_proj(x), self.heads)
        key = memory_layout.grid(self.k_proj(memory), self.heads)
        value = memory_layout.grid(self.v_proj(memory), self.heads)
        mask, drop = memory_layout.mask.to(query.dtype), self.dropout * self.training
        if x.is_cuda:
            mixed = functional.scaled_dot_product_attention(query, key, value, mask, drop)
        else:  # The fused CPU kernel has a slow backward pass at sentence lengths.
            scores = torch.add(mask, query @ key.mT, alpha=query.shape[-1] ** -0.5)
            mixed = dropout(scores.softmax(-1), drop) @ value
        output: Tensor = self.out_proj(layout.packed(mixed))
        return output


class Layer(nn.Module):
    def __init__(self, options: TranslatorOptions, reads_source: bool) -> None:
        super().__init__()
        self.self_attn_layer_norm, self.self_attn = nn.LayerNorm(options.width), Attention(options)
        if reads_source:
            self.encoder_attn_layer_norm, self.encoder_attn = nn.LayerNorm(options.width), Attention(options)
        self.final_layer_norm = nn.LayerNorm(options.width)
        self.fc1 = nn.Linear(options.width, options.feed_forward)
        self.fc2 = nn.Linear(options.feed_forward, options.width)

    def forward(self, x: Tensor, layout: Layout, source: tuple[Tensor, Layout] | None, drop: float) -> Tensor:
        normed = self.self_attn_layer_norm(x)
        x = x + dropout(self.self_attn(normed, layout, normed, layout), drop)
        if source:
            x = x + dropout(self.encoder_attn(self.encoder_attn_layer_norm(x), layout, *source), drop)
        return x + dropout(self.fc2(self.fc1(self.final_layer_norm(x)).relu_()), drop)


class Stack(nn.Module):
    def __init__(self, options: TranslatorOptions, depth: int, reads_source: bool) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Layer(options, reads_source) for _ in range(depth))
        self.layer_norm = nn.LayerNorm(options.width)

    def forward(self, x: Tensor, layout: Layout, source: tuple[Tensor, Layout] | None, drop: float) -> Tensor:
        x = dropout(x, drop)
        for layer in self.layers:
            x = layer(x, layout, source, drop)
        output: Tensor = self.layer_norm(x)
        return output


class SmoothedCrossEntropy(torch.autograd.Function):
    """Summed cross-entropy that turns its one [tokens, outputs] buffer into the gradient in place."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, labels: Tensor, smoothing: float) -> Tensor:
        log_p = logits.log_softmax(-1, dtype=torch.float32)
        ctx.buffers = (log_p, labels, smoothing)
        return -(1 - smoothing) * log_p.gather(1, labels[:, None]).sum() - smoothing * log_p.mean(1).sum()

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor, None, None]:
        log_p, labels, smoothing = ctx.buffers
        gradient = log_p.exp_().sub_(smoothing / log_p.shape[1])
        gradient[torch.arange(len(labels), device=labels.device), labels] -= 1 - smoothing
        return gradient.mul_(outer[0]), None, None


class Network(Model):
    """Parameter names are those of transformers' `M2M100Model`."""

    sinusoids: Tensor
    outputs: Tensor
    output_index: Tensor

    def __init__(self, options: TranslatorOptions, halves: Ints, outputs: Ints) -> None:
        super().__init__()
        self.options, self.halves, self.dropout = options, halves, 0.0
        self.shared = nn.Embedding(len(halves), options.width)
        self.encoder = Stack(options, options.encoder_layers, reads_source=False)
        self.decoder = Stack(options, options.decoder_layers, reads_source=True)
        # Subword sampling can double a sentence.
        self.register_buffer("sinusoids", sinusoids(2 * options.max_tokens + 4, options.width), False)
        self.register_buffer("outputs", torch.from_numpy(outputs), False)
        self.register_buffer(
            "output_index", torch.searchsorted(self.outputs, torch.arange(len(halves))), False
        )
        nn.init.normal_(self.shared.weight, std=0.5 * options.width**-0.5)
        for name, module in self.named_modules():
            if isinstance(module, nn.Linear):
                nn.init.xavier_uniform_(module.weight, gain=0.5 if name.endswith(("out_proj", "fc2")) else 1)
                nn.init.zeros_(module.bias)

    def perturb(self, batch: Bitext, epochs: float, rng: np.random.Generator) -> Bitext:
        """Noise only slows a model that has not yet seen its data often, so it grows with the epochs."""
        ramp = self.options.noise_ramp_epochs
        strength = min(1.0, int(epochs) / ramp) if ramp else 1.0
        self.dropout = strength * self.options.dropout
        if not (sampling := strength * self.options.subword_sampling):
            return batch
        return Bitext(*(side.split(self.halves, sampling, rng) for side in (batch.source, batch.target)))

    def forward(self, batch: Bitext, smoothing: float) -> Tensor:
        device, drop = self.outputs.device, self.dropout * self.training
        source, target = Layout.of(batch.source, device, False), Layout.of(batch.target, device, True)
        labels = torch.from_numpy(batch.target.ids).to(device)
        # Every sentence ends with EOS, which is also the decoder's first input.
        previous = torch.cat([labels.new_full((1,), EOS), labels[:-1]])
        embedded = self._embed(torch.from_numpy(batch.source.ids).to(device), source)
        memory = self.encoder(embedded, source, None, drop)
        states = self.decoder(self._embed(previous, target), target, (memory, source), drop)
        logits = functional.linear(states, self.shared(self.outputs))
        labels = self.output_index[labels]
        loss: Tensor = SmoothedCrossEntropy.apply(logits, labels, smoothing)  # type: ignore[no-untyped-call]
        return loss

    def _embed(self, ids: Tensor, layout: Layout) -> Tensor:
        return torch.add(self.sinusoids[layout.positions], self.shared(ids), alpha=self.options.width**0.5)
