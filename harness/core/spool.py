"""The lines of a large corpus, kept in a temporary file instead of memory.

The file is the process's own copy, so a run is not affected by what happens to the user's meanwhile.
"""

import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from harness.core.files import blocks

IN_MEMORY = 200_000
"""So many lines, or fewer, stay a list."""
_BLOCK_LINES = 2_000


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


class _File:
    def __init__(self, lines: Iterable[str]) -> None:
        self._file, sizes = tempfile.TemporaryFile(), [np.zeros(1, np.int64)]  # noqa: SIM115 (see below)
        weakref.finalize(self, self._file.close)
        for block in blocks(map(str.encode, lines), _BLOCK_LINES):
            self._file.write(b"\n".join([*block, b""]))
            sizes.append(np.fromiter(map(len, block), np.int64) + 1)
        self._file.flush()
        self.offsets = np.concatenate(sizes).cumsum()

    def read(self, first: int, end: int) -> list[str]:
        start, stop = self.offsets[first], self.offsets[end]
        return os.pread(self._file.fileno(), stop - start - 1, start).decode().split("\n")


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
        return self._file.read(row, row + 1)[0]

    def __iter__(self) -> Iterator[str]:
        starts = range(0, len(self), _BLOCK_LINES)
        return chain.from_iterable(self._block(self._rows[at : at + _BLOCK_LINES]) for at in starts)

    def __eq__(self, other: object) -> bool:
        is_like = isinstance(other, Spooled | list) and len(self) == len(other)
        return is_like and all(map(str.__eq__, self, other))  # type: ignore[call-overload]

    def __reduce__(self) -> tuple[type[list[str]], tuple[list[str]]]:
        return list, (list(self),)

    def picked(self, rows: Sequence[int]) -> "Spooled":
        return Spooled(self._file, self._rows[np.asarray(rows, np.int64)])

    def _block(self, rows: NDArray[Any]) -> Iterable[str]:
        """Rows that lie close together are read at once."""
        first, end = int(rows.min()), int(rows.max()) + 1
        if end - first > 4 * len(rows):
            return (self._file.read(row, row + 1)[0] for row in rows.tolist())
        return map(self._file.read(first, end).__getitem__, (rows - first).tolist())
