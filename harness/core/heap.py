"""How the process's memory is allocated."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX = -1, -3, -4
_USUAL_MALLOC = {_M_MMAP_MAX: 65_536, _M_MMAP_THRESHOLD: 32 << 20, _M_TRIM_THRESHOLD: 64 << 20}
"""What glibc's own tuning arrives at in a process that handles large arrays."""


@contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """Stop glibc from returning each step's arrays to the system, only to fault them in again.

    Every batch has new shapes, and oneDNN would keep a kernel for each, scattered through the heap.
    """
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "192")
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_MAX, 0)
    libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
    try:
        yield
    finally:
        for setting, value in _USUAL_MALLOC.items():
            libc.mallopt(setting, value)
        libc.malloc_trim(0)
