"""Matrix products. In fp32 on a CPU torch takes MKL, which on AMD's processors is half as fast as oneDNN."""

import platform
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_HAS_ONEDNN = torch.backends.mkldnn.is_available() and platform.machine() in ("x86_64", "AMD64")
_FEWEST_ROWS = 64
"""oneDNN builds a kernel for each shape, which a smaller product does not repay."""


def spare_rows(rows: int) -> int:
    """How many rows make the count round. Round shapes recur, and so find their kernel built."""
    return -rows % 32


def _suits_onednn(x: Tensor) -> bool:
    is_fp32 = x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    return _HAS_ONEDNN and x.is_cpu and is_fp32 and x.numel() >= _FEWEST_ROWS * x.shape[-1]


def _onednn(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    output: Tensor = torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
    return output


def product(a: Tensor, b: Tensor) -> Tensor:
    """`a @ b` of two matrices, where no gradient is needed."""
    return _onednn(a, b.T) if _suits_onednn(a) else a @ b


def products(a: Tensor, b: Tensor) -> Tensor:
    """`torch.bmm`, where no gradient is needed."""
    return torch.stack(list(map(product, a, b))) if _suits_onednn(a) else a @ b


class _OneDnnLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return _onednn(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        (x, weight), gradient = ctx.saved_tensors, outer[0].flatten(0, -2)
        to_bias = gradient.sum(0) if ctx.needs_input_grad[2] else None
        return product(gradient, weight).view_as(x), product(gradient.T, x.flatten(0, -2)), to_bias


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if not _suits_onednn(x):
        return functional.linear(x, weight, bias)
    if not torch.is_grad_enabled():
        return _onednn(x, weight, bias)
    output: Tensor = _OneDnnLinear.apply(x, weight, bias)  # type: ignore[no-untyped-call]
    return output


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


def use_onednn(model: nn.Module) -> None:
    """Give another library's model our linear layers."""
    for module in model.modules():
        if type(module) is nn.Linear:
            module.__class__ = Linear
