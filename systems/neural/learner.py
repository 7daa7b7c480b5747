"""A model together with all that changes as it learns: optimisers, averaged weights, the best so far."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from harness.core.plugin.context import Context
from systems.neural import machine
from systems.neural.micro_batches import MicroBatches
from systems.neural.model import Model
from systems.neural.muon import Muon
from systems.neural.options import TrainingOptions
from systems.neural.threads import Workers
from systems.neural.tokens import Bitext

_ADAM_BETAS = (0.9, 0.98)


class Learner:
    def __init__(self, model: Model, options: TrainingOptions, workers: Workers, context: Context) -> None:
        self.model, self.options = model.to(machine.device_of(context)), options
        self.parts = parts = MicroBatches(model, options, workers, context)
        self.weights = parts.weights
        self.scaler = torch.GradScaler(parts.device.type, enabled=parts.dtype == torch.float16)
        self.optimizers = self._optimizers(torch.bfloat16 if parts.dtype == torch.bfloat16 else torch.float32)
        self.averaged = [weight.detach().clone() for weight in self.weights] if options.average else []
        self.best: list[Tensor] = []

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
        return (
            [adam, Muon(matrices, self.options.weight_decay, dtype, self.parts.workers)]
            if matrices
            else [adam]
        )

    def learn(self, batch: Bitext, tokens: float, rate: float, step: int) -> float:
        """One update, where all processes together hold `tokens`. Returns this batch's summed loss."""
        self.model.train()
        loss = self.parts.backward(batch, lambda loss: self.scaler.scale(loss / tokens))
        machine.add_up([weight.grad for weight in self.weights if weight.grad is not None])
        for optimizer in self.optimizers:
            self.scaler.unscale_(optimizer)
        if self._clip():
            for optimizer in self.optimizers:
                for group in optimizer.param_groups:
                    group["lr"] = rate
                optimizer.step()
        self.scaler.update()
        if self.averaged:
            with torch.no_grad():
                torch._foreach_lerp_(self.averaged, self.weights, 1 / max(1.0, self.options.average * step))
        return loss

    def _clip(self) -> bool:
        """Says whether the gradient can be used. In fp16 it may overflow, until the loss is scaled less."""
        norm = nn.utils.get_total_norm([w.grad for w in self.weights if w.grad is not None], foreach=True)
        if 0 < self.options.clip_norm < norm:
            nn.utils.clip_grads_with_norm_(self.weights, self.options.clip_norm, norm, foreach=True)
        return not self.scaler.is_enabled() or bool(norm.isfinite())

    def judge(self, batches: Sequence[Bitext]) -> float:
        """The summed loss of the model that would be kept: averaged, and without dropout."""
        self.model.eval()
        self._swap_average()
        try:
            return sum(map(self.parts.judge, batches))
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
        self.model.zero_grad()
        self.model.eval()

    def state(self) -> dict[str, Any]:
        return {
            "weights": [weight.detach() for weight in self.weights],
            "averaged": self.averaged,
            "best": self.best,
            "optimizers": [optimizer.state_dict() for optimizer in self.optimizers],
            "scaler": self.scaler.state_dict(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        _copy(self.weights, state["weights"])
        _copy(self.averaged, state["averaged"])
        self.best = state["best"]
        for optimizer, saved in zip(self.optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(saved)
        if scale := state.get("scaler"):
            self.scaler.load_state_dict(scale)


def _copy(targets: list[Tensor], sources: list[Tensor]) -> None:
    for target, source in zip(targets, sources, strict=True):
        target.data.copy_(source)
