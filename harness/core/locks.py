"""Locks between processes and threads. The system releases one when its process dies."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from harness.core.progress import Progress

if TYPE_CHECKING:
    from filelock import BaseFileLock

_PATIENCE_SECONDS = 1.0
_POLL_SECONDS = 0.02


@contextmanager
def locked(path: Path, what: str, progress: Progress) -> Iterator[None]:
    """Hold an exclusive lock. If that takes a while, the user is told that the wait is for `what`."""
    lock = _lock(path)
    if not _acquired(lock, _PATIENCE_SECONDS):
        progress.note(f"Waiting for {what}, which another process is using ({path})")
        _acquired(lock, -1)
    try:
        yield
    finally:
        lock.release()


def is_locked(path: Path) -> bool:
    if not path.exists():
        return False
    lock = _lock(path)
    try:
        # Another process that is only looking, as this one is, lets go at once.
        return not _acquired(lock, 3 * _POLL_SECONDS)
    except OSError:  # The folder is read-only, so no run of this user's is writing to it.
        return False
    finally:
        lock.release()


def _lock(path: Path) -> "BaseFileLock":
    from filelock import FileLock

    return FileLock(path, poll_interval=_POLL_SECONDS, preserve_lock_file=True)


def _acquired(lock: "BaseFileLock", seconds: float) -> bool:
    try:
        lock.acquire(timeout=seconds, poll_interval=_POLL_SECONDS)
    except TimeoutError:
        return False
    return True
