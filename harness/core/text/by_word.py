"""Turning a corpus into numbers. Arrow splits it, so that Python sees each distinct word only once."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.core.spool import encoded

_BLOCK_LINES = 40_000
_KNOWN_WORDS = 300_000


def coded(
    lines: Iterable[str], code: Callable[[list[str]], Iterable[bytes]]
) -> Iterator[tuple[bytes, NDArray[Any]]]:
    """For each block of lines, its words' codes end to end, and the offsets between the lines.

    A word is what lies between ASCII spaces. `code` gives bytes for each of some words.
    """
    import pyarrow.compute as pc

    known: dict[bytes, bytes] = {}
    for text, sizes in encoded(lines, _BLOCK_LINES):
        rows = pc.ascii_split_whitespace(_array(text, sizes, "large_string"))
        words = rows.values.dictionary_encode()
        spelled, bounds = _contents(words.dictionary)
        distinct = [spelled[start:end] for start, end in pairwise(bounds.tolist())]
        if len(known) > _KNOWN_WORDS:
            known = {word: known[word] for word in distinct if word in known}
        new = [word for word in distinct if word not in known]
        known.update(zip(new, code([*map(bytes.decode, new)]), strict=True))
        codes = [*map(known.__getitem__, distinct)]
        table = _array(b"".join(codes), np.fromiter(map(len, codes), np.int64), "large_binary")
        data, offsets = _contents(table.take(words.indices))
        yield data, offsets[np.from_dlpack(rows.offsets).astype(np.int64)]


def _array(data: bytes, sizes: NDArray[Any], kind: str) -> Any:
    """Arrow's own conversions would import pandas."""
    import pyarrow as pa

    buffers = [None, pa.py_buffer(np.append(0, sizes.cumsum())), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.type_for_alias(kind), len(sizes), buffers)


def _contents(array: Any) -> tuple[bytes, NDArray[Any]]:
    _, offsets, data = array.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(array) + 1)
    return data[: bounds[-1]].to_pybytes(), bounds
