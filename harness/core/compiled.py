"""Compiling inner loops with numba."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import njit

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """The machine code is cached on disk, or made anew in each process where no folder is writable."""
    try:
        return njit(cache=True, nogil=True)(function)  # type: ignore[return-value]
    except RuntimeError:
        return njit(nogil=True)(function)  # type: ignore[return-value]
