"""Finding a few lines in a large corpus, whatever their case, spacing and Unicode spelling.

Respelling every line is slow. So a line is first summed up in a way that respelling cannot change: each
character counts as its decomposed, case-folded letters, in any order. Only lines with a wanted sum are
respelled.
"""

import unicodedata
import zlib
from collections.abc import Callable, Collection, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.core.spool import measured
from harness.core.text.spelling import KHANDA_TA, OLD_KHANDA_TA

_BLOCK_LINES = 1_000
_KNOWN = 1 << 31


def rows_with(lines: Sequence[str], keys: Collection[str], key: Callable[[str], str]) -> list[int]:
    """The rows whose `key` is among `keys`. `key` may change only case, spacing and Unicode spelling."""
    alike = np.isin(measured(lines, _sums), _sums(list(keys)))
    return [row for row in np.flatnonzero(alike).tolist() if key(lines[row]) in keys]


def _sums(lines: Sequence[str]) -> NDArray[Any]:
    table, sums = _table(), [np.empty(0, np.uint32)]
    for start in range(0, len(lines), _BLOCK_LINES):
        block = lines[start : start + _BLOCK_LINES]
        codes = np.frombuffer(f"{' '.join(block)} ".encode("utf-32-le", "surrogatepass"), np.int32)
        if not (weights := table.take(codes)).all():
            new = np.unique(codes[weights == 0])
            table[new] = [_KNOWN | _weight(chr(code)) % _KNOWN for code in new.tolist()]
            weights = table.take(codes)
        sizes = np.fromiter(map(len, block), np.int64, len(block)) + 1
        sums.append(np.add.reduceat(weights, np.cumsum(sizes) - sizes, dtype=np.uint32) % _KNOWN)
    return np.concatenate(sums)


@cache
def _table() -> NDArray[np.uint32]:
    """Each character's weight, filled in as it is met."""
    return np.zeros(0x110000, np.uint32)


def _weight(character: str) -> int:
    decomposed = unicodedata.normalize("NFD", character.replace(KHANDA_TA, OLD_KHANDA_TA))
    letters = "".join(unicodedata.normalize("NFD", decomposed.casefold()).split())
    return sum(zlib.crc32(letter.encode("utf-32-le", "surrogatepass")) ** 2 >> 16 for letter in letters)
