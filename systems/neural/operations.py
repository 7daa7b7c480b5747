"""Dropout and the output layer, in the forms that are quickest on a CPU."""

from functools import lru_cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

_NOISE_POOL = 1 << 22


@lru_cache(maxsize=2)
def _mask_pool(probability: float, dtype: torch.dtype) -> Tensor:
    noise = torch.rand(_NOISE_POOL, generator=torch.Generator().manual_seed(0))
    return ((noise >= probability) / (1 - probability)).to(dtype)


def dropout(x: Tensor, probability: float) -> Tensor:
    """Drawing random numbers is slow on a CPU, so masks there are random windows on one long draw."""
    if not probability:
        return x
    if x.is_cuda or x.numel() > _NOISE_POOL // 2:
        return functional.dropout(x, probability)
    start = int(torch.randint(_NOISE_POOL - x.numel(), ()))
    return x * _mask_pool(probability, x.dtype)[start : start + x.numel()].view(x.shape)


class _OutputLoss(torch.autograd.Function):
    """The probabilities become the gradient in place, so [tokens, outputs] is walked only a few times."""

    @staticmethod
    def forward(ctx: Any, states: Tensor, table: Tensor, labels: Tensor, smoothing: float) -> Tensor:
        logits = states @ table.T
        p = logits.softmax(-1, dtype=logits.dtype)
        log_p = p.gather(1, labels[:, None]).float().clamp_(min=torch.finfo().tiny).log_().sum()
        # Smoothing needs the mean log-probability, which lies this far below the label's.
        mean_logit = (states.sum(0, dtype=torch.float32) * table.mean(0, dtype=torch.float32)).sum()
        ctx.buffers = (states, table, p, labels, smoothing)
        return smoothing * (logits.gather(1, labels[:, None]).float().sum() - mean_logit) - log_p

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor, Tensor, None, None]:
        states, table, p, labels, smoothing = ctx.buffers
        error = p.sub_(smoothing / p.shape[1])
        error[torch.arange(len(labels), device=labels.device), labels] -= 1 - smoothing
        return (error @ table).mul_(outer[0]), (error.T @ states).mul_(outer[0]), None, None


def output_loss(states: Tensor, table: Tensor, labels: Tensor, smoothing: float) -> Tensor:
    """Summed, label-smoothed cross-entropy of the logits `states @ table.T`."""
    loss: Tensor = _OutputLoss.apply(states, table.to(states.dtype), labels, smoothing)
    return loss
