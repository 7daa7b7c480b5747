"""Dropout, attention and the output layer, in the forms that are quickest on a CPU."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from systems.neural.products import product, spare_rows

_NOISE_POOL = 1 << 22
_thread = threading.local()


def generator() -> torch.Generator | None:
    """The source of this thread's random numbers. None stands for torch's own."""
    return getattr(_thread, "generator", None)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Threads that shared torch's generator would draw in another order each time."""
    _thread.generator = torch.Generator().manual_seed(seed)
    try:
        yield
    finally:
        _thread.generator = None


@lru_cache(maxsize=2)
def _mask_pool(probability: float, dtype: torch.dtype) -> Tensor:
    noise = torch.rand(_NOISE_POOL, generator=torch.Generator().manual_seed(0))
    return ((noise >= probability) / (1 - probability)).to(dtype)


def dropout(x: Tensor, probability: float) -> Tensor:
    """Drawing random numbers is slow on a CPU, so masks there are random windows on one long draw."""
    if not probability:
        return x
    if not x.is_cpu:
        return functional.dropout(x, probability)
    if x.numel() > _NOISE_POOL // 2:
        return x * torch.empty_like(x).bernoulli_(1 - probability, generator=generator()).div_(
            1 - probability
        )
    start = int(torch.randint(_NOISE_POOL - x.numel(), (), generator=generator()))
    return x * _mask_pool(probability, x.dtype)[start : start + x.numel()].view(x.shape)


def attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, drop: float, fused: bool) -> Tensor:
    """Each is [sentences * heads, longest, size]. On a CPU the fused kernel has a slow backward pass."""
    if fused:
        return functional.scaled_dot_product_attention(query[None], key[None], value[None], mask[None], drop)[
            0
        ]
    scores = torch.add(mask, query @ key.mT, alpha=query.shape[-1] ** -0.5)
    # Over rows as short as these, softmax in bf16 takes several times longer than in fp32.
    return dropout(scores.softmax(-1, dtype=torch.float32).to(value.dtype), drop) @ value


class _OutputLoss(torch.autograd.Function):
    """The logits turn into the gradient in place. What can be is done on [tokens, width] instead."""

    @staticmethod
    def forward(ctx: Any, states: Tensor, table: Tensor, labels: Tensor, smoothing: float) -> Tensor:
        """Rows of `states` past the labels are zero, so they add nothing to the table's gradient."""
        logits, places = product(states, table.T), (torch.arange(len(labels), device=labels.device), labels)
        right, top = logits[places].float(), logits.amax(1)
        odds = logits.sub_(top[:, None]).exp_()
        # A large vocabulary's sum overflows fp16. On a CPU, asking for another type would copy the logits.
        total = odds.sum(1, dtype=torch.float32 if odds.dtype == torch.float16 else odds.dtype).float()
        sums = (states.sum(0, dtype=torch.float32), table.mean(0, dtype=torch.float32))
        ctx.buffers = (states, table, odds, total, places, sums, smoothing)
        normalisers = (total.log() + top)[: len(labels)]
        return (normalisers - (1 - smoothing) * right).sum() - smoothing * (sums[0] * sums[1]).sum()

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor, Tensor | None, None, None]:
        (states, table, error, total, places, sums, smoothing), ctx.buffers = ctx.buffers, None
        factors = (outer[0] / total)[:, None].to(error)
        if error.dtype == torch.float16:  # Its range is too small for the division to wait.
            error, total = error.mul_((1 / total)[:, None].to(error)), torch.ones_like(total)
            factors = outer[0].to(error)
        error[places] = (error[places] - (1 - smoothing) * total[places[0]]).to(error)
        to_states = product(error, table).mul_(factors).sub_((outer[0] * smoothing * sums[1]).to(error))
        if not ctx.needs_input_grad[1]:
            return to_states, None, None, None
        spread = (outer[0] * smoothing / len(table) * sums[0]).to(error)
        return to_states, product(error.T, states * factors).sub_(spread), None, None


def output_loss(states: Tensor, table: Tensor, labels: Tensor, smoothing: float) -> Tensor:
    """Summed, label-smoothed cross-entropy of the logits `states @ table.T`."""
    table, states = table.to(states.dtype), functional.pad(states, (0, 0, 0, spare_rows(len(states))))
    loss: Tensor = _OutputLoss.apply(states, table, labels, smoothing)  # type: ignore[no-untyped-call]
    return loss
