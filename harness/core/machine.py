"""What a run is told, and records, about the machine."""

import ctypes
import os
import platform
from importlib.metadata import version
from typing import get_args

from harness.core.errors import UsageError, suggest
from harness.core.settings import Device

_PACKAGES = ("torch", "transformers", "sentencepiece", "ctranslate2", "sacrebleu", "numpy")


def usable_cores() -> int:
    """On a cluster's node, only those given to the job."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in _PACKAGES}
    return {"python": platform.python_version(), "harness": version("shared-task-harness"), **libraries}


def pick_device(wanted: str) -> str:
    """`auto` asks the driver, since importing torch takes seconds and many systems never need it."""
    if wanted not in get_args(Device):
        raise UsageError(f"There is no device '{wanted}'. {suggest(wanted, get_args(Device))}")
    if wanted != "auto":
        return wanted
    try:
        driver, count = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
    except OSError:
        return "cpu"
    found = driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0 and count.value
    return "cuda" if found and not version("torch").endswith("+cpu") else "cpu"


def torchrun_place() -> tuple[int, int]:
    """This process's rank, and the number of processes."""
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return 0, 1
    return int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
