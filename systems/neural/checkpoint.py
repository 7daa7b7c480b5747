"""Saving training so that any interruption can be undone."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from harness.core.files import replacing

_NAME = "checkpoint.pt"


def save(folder: Path, state: dict[str, Any]) -> None:
    with replacing(folder / _NAME) as file:
        try:
            torch.save(state, file)
        except RuntimeError as error:
            # On a full disk torch's clean-up fails too, and its error hides the one that matters.
            raise error.__context__ or error from None


def load(folder: Path) -> dict[str, Any] | None:
    path = folder / _NAME
    return torch.load(path, map_location="cpu", weights_only=True) if path.exists() else None


@contextmanager
def deferred_interrupts() -> Iterator[threading.Event]:
    """Turn the first Ctrl-C or SIGTERM into a flag, so that the step can finish and be saved."""
    asked = threading.Event()

    def defer(*_: object) -> None:
        if asked.is_set():
            raise KeyboardInterrupt
        asked.set()

    before = {number: signal.signal(number, defer) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield asked
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
