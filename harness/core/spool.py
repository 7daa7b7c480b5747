"""The lines of a large corpus, kept in a temporary file instead of memory.

The file is the process's own copy, so a run is not affected by what happens to the user's meanwhile.
"""

import hashlib
import os
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from harness.core.files import blocks

IN_MEMORY = 200_000
"""So many lines, or fewer, stay a list."""
_BLOCK_LINES = 2_000
Measure = Callable[[Sequence[str]], NDArray[Any]]
"""Gives a number for each line."""


def spooled(lines: Iterable[str]) -> Sequence[str]:
    """None of the lines may hold a line feed."""
    rest = iter(lines)
    first = list(islice(rest, IN_MEMORY + 1))
    if len(first) <= IN_MEMORY:
        return first
    file = _File(chain(first, rest))
    return Spooled(file, np.arange(len(file.offsets) - 1, dtype=np.uint32))


def picked(lines: Sequence[str], rows: Sequence[int]) -> Sequence[str]:
    """These rows, which stay where they are kept."""
    return lines.picked(rows) if isinstance(lines, Spooled) else [lines[row] for row in rows]


def together(parts: Sequence[Sequence[str]]) -> Sequence[str]:
    if len(parts) == 1:
        return parts[0]
    return (spooled if any(isinstance(part, Spooled) for part in parts) else list)(chain(*parts))


def measured(lines: Sequence[str], measure: Measure) -> NDArray[Any]:
    """`measure(lines)`. A large corpus keeps the result, for any rows that are picked from it too."""
    return lines.measured(measure) if isinstance(lines, Spooled) else measure(lines)


def filled(lines: Sequence[str]) -> NDArray[np.bool_]:
    """Which lines are not empty."""
    return lines.sizes > 1 if isinstance(lines, Spooled) else np.fromiter(map(bool, lines), bool, len(lines))


def encoded(lines: Iterable[str], size: int) -> Iterator[tuple[bytes, NDArray[np.int64]]]:
    """Blocks of `size` lines in UTF-8, each line with a line feed, and how many bytes each line takes."""
    if isinstance(lines, Spooled):
        yield from lines.encoded(size)
        return
    for block in blocks(map(str.encode, lines), size):
        yield b"\n".join([*block, b""]), np.fromiter(map(len, block), np.int64) + 1


def digest_lines(lines: Iterable[str]) -> str:
    """A short hash of any amount of text, in constant memory."""
    state = hashlib.sha256()
    for data, _ in encoded(lines, _BLOCK_LINES):
        state.update(data)
    return state.hexdigest()[:16]


class _File:
    def __init__(self, lines: Iterable[str]) -> None:
        self._file, sizes = tempfile.TemporaryFile(), [np.zeros(1, np.int64)]  # noqa: SIM115 (see below)
        weakref.finalize(self, self._file.close)
        for data, block_sizes in encoded(lines, _BLOCK_LINES):
            self._file.write(data)
            sizes.append(block_sizes)
        self._file.flush()
        self.offsets = np.concatenate(sizes).cumsum()
        self.measures: dict[Measure, NDArray[Any]] = {}

    def read(self, rows: NDArray[Any]) -> bytes:
        """Each line with a line feed. Rows that follow each other are read at once."""
        jumps = np.flatnonzero(rows[1:] != rows[:-1] + 1)
        starts, stops = (
            self.offsets[rows[np.append(0, jumps + 1)]],
            self.offsets[rows[np.append(jumps, -1)] + 1],
        )
        return b"".join(map(self.bytes_between, starts.tolist(), stops.tolist()))

    def bytes_between(self, start: int, stop: int) -> bytes:
        return os.pread(self._file.fileno(), stop - start, start)


class Spooled(Sequence[str]):
    def __init__(self, file: _File, rows: NDArray[Any]) -> None:
        self._file, self._rows = file, rows

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            return list(Spooled(self._file, self._rows[index]))
        row = int(self._rows[index])
        return self._file.bytes_between(*self._file.offsets[row : row + 2].tolist())[:-1].decode()

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(data.decode().split("\n")[:-1] for data, _ in self.encoded(_BLOCK_LINES))

    def __eq__(self, other: object) -> bool:
        is_like = isinstance(other, Spooled | list) and len(self) == len(other)
        return is_like and all(map(str.__eq__, self, other))  # type: ignore[call-overload]

    def __reduce__(self) -> tuple[type[list[str]], tuple[list[str]]]:
        return list, (list(self),)

    def picked(self, rows: Sequence[int]) -> "Spooled":
        return Spooled(self._file, self._rows[np.asarray(rows, np.int64)])

    def encoded(self, size: int) -> Iterator[tuple[bytes, NDArray[Any]]]:
        for start in range(0, len(self), size):
            block = Spooled(self._file, self._rows[start : start + size])
            yield self._file.read(block._rows), block.sizes

    @property
    def sizes(self) -> NDArray[np.int64]:
        """In bytes, with the line feed."""
        return np.asarray(self._file.offsets[self._rows + 1] - self._file.offsets[self._rows])

    def measured(self, measure: Measure) -> NDArray[Any]:
        file = self._file
        if measure not in file.measures:
            file.measures[measure] = measure(Spooled(file, np.arange(len(file.offsets) - 1)))
        return file.measures[measure].take(self._rows)
