"""Getting the most from the processor, and from several processes under `torchrun`."""

import ctypes
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import torch
import torch.distributed as dist

from harness.core.errors import HarnessError
from harness.core.plugin.context import Context

T = TypeVar("T")
_SMALLEST_NORMAL = sys.float_info.min
_FENV_BYTES = 256
"""More than any platform's `fenv_t`."""


def device_of(context: Context) -> torch.device:
    return named_device(context.device)


def named_device(name: str) -> torch.device:
    if name == "cpu":
        return torch.device("cpu")
    if not (torch.backends.mps.is_available() if name == "mps" else torch.cuda.is_available()):
        raise HarnessError(f"This build of torch cannot use {name} here. Pass --device cpu.")
    if name == "mps":
        return torch.device("mps")
    # cuDNN's attention builds a plan for each shape, and nearly every batch has a new one.
    torch.backends.cuda.enable_cudnn_sdp(False)
    return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))


def compute_type(device: torch.device, precision: str, fits_fp16: bool = True) -> torch.dtype:
    """`auto` is bf16 where the processor has it, fp16 on older cards with tensor cores, and else fp32."""
    if precision != "auto":
        return {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}[precision]
    if device.type == "cuda":
        if torch.cuda.is_bf16_supported(including_emulation=False):
            return torch.bfloat16
        has_tensor_cores = torch.cuda.get_device_capability(device) >= (7, 0)
        return torch.float16 if fits_fp16 and has_tensor_cores else torch.float32
    features = torch.cpu.get_capabilities() if device.type == "cpu" else {}
    return torch.bfloat16 if features.get("avx512_bf16") or features.get("amx_bf16") else torch.float32


def autocast(device: torch.device, kind: torch.dtype, repeated: bool = False) -> torch.autocast:
    """Converted weights are kept only for `repeated` use."""
    is_half = kind != torch.float32
    return torch.autocast(device.type, kind if is_half else None, enabled=is_half, cache_enabled=repeated)


@contextmanager
def flushing_denormals() -> Iterator[None]:
    """Treat denormal floats as zero, on every thread that torch computes on, and then as before.

    The momentum of a unit that has stopped firing decays into them, and some processors take a hundred times
    longer over each. The setting belongs to one thread, so it is handed to those of OpenMP's pool too.
    """
    was_flushing = _SMALLEST_NORMAL / 2 == 0
    torch.set_flush_denormal(True)
    _share_float_settings()
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)
        _share_float_settings()


def _share_float_settings() -> None:
    """GNU OpenMP's threads keep the settings that they began with. LLVM's follow by themselves."""
    libraries = ctypes.CDLL(torch._C.__file__)
    if hasattr(libraries, "GOMP_parallel"):
        settings = ctypes.create_string_buffer(_FENV_BYTES)
        libraries.fegetenv(settings)
        libraries.GOMP_parallel(libraries.fesetenv, settings, torch.get_num_threads(), 0)


@contextmanager
def process_group(context: Context, device: torch.device) -> Iterator[None]:
    if context.world_size == 1:
        yield
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    dist.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
    try:
        yield
    finally:
        dist.destroy_process_group()


def from_leader(value: T) -> T:
    """Rank 0's value, in every process."""
    box = [value]
    if dist.is_initialized():
        dist.broadcast_object_list(box)
    return box[0]


def summed(*values: float) -> list[float]:
    """Each value added up over all processes."""
    totals = torch.tensor(values, dtype=torch.float64)
    if dist.is_initialized():
        dist.all_reduce(totals)
    return totals.tolist()


def add_up(tensors: Sequence[torch.Tensor]) -> None:
    """Each tensor, in place, over all processes."""
    if dist.is_initialized():
        for pending in [dist.all_reduce(tensor, async_op=True) for tensor in tensors]:
            pending.wait()
