"""A model together with all that changes as it learns: optimisers, averaged weights, the best so far."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from systems.neural.machine import uses_bf16
from systems.neural.muon import Muon
from systems.neural.options import TrainingOptions
from systems.neural.tokens import Bitext

_ADAM_BETAS = (0.9, 0.98)


class Model(nn.Module):
    """What the loop can train. `forward(batch, smoothing)` returns the loss summed over target tokens."""

    unit = "tokens"
    """What a target token is, to a user."""

    def judge(self, batch: Bitext) -> Tensor:
        """The summed loss by which checkpoints are compared."""
        loss: Tensor = self(batch, 0.0)
        return loss

    def perturb(self, batch: Bitext, epochs: float, rng: np.random.Generator) -> Bitext:
        """The batch as it is to be learned, after `epochs` passes over the data."""
        return batch


class Learner:
    def __init__(self, model: Model, options: TrainingOptions, device: torch.device, processes: int) -> None:
        self.model, self.options, self.processes = model.to(device), options, processes
        self.weights: list[Tensor] = [weight for weight in model.parameters() if weight.requires_grad]
        bf16 = uses_bf16(device, options.precision)
        self.autocast = torch.autocast(device.type, torch.bfloat16, enabled=bf16)
        self.optimizers = self._optimizers(torch.bfloat16 if bf16 else torch.float32)
        self.averaged = [weight.detach().clone() for weight in self.weights] if options.average else []
        self.best: list[Tensor] = []
        self.replica = DistributedDataParallel(model) if processes > 1 else model

    def _optimizers(self, dtype: torch.dtype) -> list[torch.optim.Optimizer]:
        linear = [module.weight for module in self.model.modules() if isinstance(module, nn.Linear)]
        tables = [module.weight for module in self.model.modules() if isinstance(module, nn.Embedding)]
        hidden = set(linear) - set(tables) if self.options.optimizer == "muon" else set()
        rest = [weight for weight in self.weights if weight not in hidden]
        groups = [
            {"params": [w for w in rest if w.ndim > 1], "weight_decay": self.options.weight_decay},
            {"params": [w for w in rest if w.ndim <= 1], "weight_decay": 0.0},
        ]
        adam = torch.optim.AdamW(groups, betas=_ADAM_BETAS, fused=True)
        matrices = [weight for weight in self.weights if weight in hidden]
        return [adam, Muon(matrices, self.options.weight_decay, dtype)] if matrices else [adam]

    def learn(self, batch: Bitext, tokens: float, rate: float, step: int) -> float:
        """One update, where all processes together hold `tokens`. Returns this batch's summed loss."""
        self.model.train()
        self.model.zero_grad()
        with self.autocast:
            loss = self.replica(batch, self.options.label_smoothing)
        (loss * (self.processes / tokens)).backward()
        if self.options.clip_norm:
            nn.utils.clip_grad_norm_(self.weights, self.options.clip_norm, foreach=True)
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = rate
            optimizer.step()
        if self.averaged:
            with torch.no_grad():
                torch._foreach_lerp_(self.averaged, self.weights, 1 / max(1.0, self.options.average * step))
        return float(loss.detach())

    @contextmanager
    def judged(self) -> Iterator[None]:
        """Within this, the model is the one that would be kept: averaged, and without dropout."""
        self.model.eval()
        self._swap_average()
        try:
            with torch.no_grad(), self.autocast:
                yield
        finally:
            self._swap_average()

    def _swap_average(self) -> None:
        for weight, other in zip(self.weights, self.averaged, strict=False):
            raw = weight.detach().clone()
            weight.data.copy_(other)
            other.copy_(raw)

    def keep_as_best(self) -> None:
        self.best = [weight.detach().to("cpu", copy=True) for weight in self.averaged or self.weights]

    def become_best(self) -> None:
        _copy(self.weights, self.best)
        self.model.eval()

    def state(self) -> dict[str, Any]:
        return {
            "weights": [weight.detach() for weight in self.weights],
            "averaged": self.averaged,
            "best": self.best,
            "optimizers": [optimizer.state_dict() for optimizer in self.optimizers],
        }

    def restore(self, state: dict[str, Any]) -> None:
        _copy(self.weights, state["weights"])
        _copy(self.averaged, state["averaged"])
        self.best = state["best"]
        for optimizer, saved in zip(self.optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(saved)


def _copy(targets: list[Tensor], sources: list[Tensor]) -> None:
    for target, source in zip(targets, sources, strict=True):
        target.data.copy_(source)
