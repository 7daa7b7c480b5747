"""Muon (Jordan et al., 2024): momentum whose singular values are all brought near 1.

torch's own version iterates in bf16, one matrix at a time, which on most CPUs costs more than the
forward and backward passes together.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from systems.neural.products import products
from systems.neural.threads import Workers

_MOMENTUM = 0.9
_NEWTON_SCHULZ = ((7.684, -20.97, 14.565), (3.324, -2.314, 0.433), (2.069, -1.427, 0.322))
"""For each iteration, a, b and c of ax + bx³ + cx⁵: the nearest to a constant over the range that the one
before leaves (Amsel et al., 2025), with room for bf16's rounding."""
_HALVED_FROM = 192
"""With this many rows, each half is orthogonalised by itself.

That learns as well, for under half the work.
"""
_ADAM_RMS = 0.2
"""The usual size of an entry of Adam's update. Matching it lets both share a learning rate."""


def orthogonalise(x: Tensor) -> Tensor:
    """[matrices, rows, columns] with rows <= columns -> the same shape, nearly orthonormal rows."""
    x = x / (torch.linalg.matrix_norm(x, keepdim=True).to(x.dtype) + 1e-12)
    gram = products(x, x.mT)
    # The Gram matrix bounds the largest singular value more tightly, which saves an iteration.
    bound = torch.linalg.matrix_norm(gram, keepdim=True) + 1e-12
    x, gram = x.div_(bound.sqrt()), gram.div_(bound)
    for iteration, (a, b, c) in enumerate(_NEWTON_SCHULZ):
        gram = products(x, x.mT) if iteration else gram
        x = products(_plus_identity(products(_plus_identity(c * gram, b), gram), a), x)
    return x


def _plus_identity(matrices: Tensor, times: float) -> Tensor:
    matrices.diagonal(dim1=1, dim2=2).add_(times)
    return matrices


class Muon(torch.optim.Optimizer):
    def __init__(
        self, matrices: Iterable[Tensor], weight_decay: float, dtype: torch.dtype, workers: Workers
    ) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})
        self.dtype, self.workers = dtype, workers

    def step(self, closure: None = None) -> None:  # type: ignore[override]
        matrices, count = sorted(self.param_groups[0]["params"], key=Tensor.numel), self.workers.count
        for weight in matrices:
            if not self.state[weight]:
                self.state[weight]["momentum"] = torch.zeros_like(weight)
        list(self.workers.map(self._update, [matrices[start::count] for start in range(count)]))

    @torch.no_grad()
    def _update(self, matrices: Sequence[Tensor]) -> None:
        (group,) = self.param_groups
        alike: dict[torch.Size, list[tuple[Tensor, Tensor]]] = defaultdict(list)
        for weight in matrices:
            assert weight.grad is not None
            momentum = self.state[weight]["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
            ahead = weight.grad.lerp_(momentum, _MOMENTUM)
            pair = (weight.T, ahead.T) if weight.shape[0] > weight.shape[1] else (weight, ahead)
            alike[pair[0].shape].append(pair)
        for (rows, columns), pairs in alike.items():
            stacked = torch.stack([ahead.to(self.dtype) for _, ahead in pairs])
            block = rows // 2 if rows >= _HALVED_FROM and rows % 2 == 0 else rows
            updates = orthogonalise(stacked.view(-1, block, columns)).view_as(stacked)
            for (weight, _), update in zip(pairs, updates, strict=True):
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.add_(update, alpha=-group["lr"] * _ADAM_RMS * columns**0.5)
