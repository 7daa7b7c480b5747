"""Plain text files whose lines belong together."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from harness.core.errors import FileError
from harness.core.readers.lines import filled_length, open_lines, segments
from harness.core.spool import picked, spooled


def read_aligned(
    paths: Sequence[Path], keep: Callable[[Iterable[str]], Sequence[str]] = spooled
) -> list[Sequence[str]]:
    """Files with the same number of lines, less those at the end that are blank in all of them."""
    texts = [keep(segments(open_lines(path), path)) for path in paths]
    lengths = [filled_length(lines) for lines in texts]
    size = max(lengths)
    for path, lines, length in zip(paths, texts, lengths, strict=True):
        if not lines or not size:
            raise FileError(path, "it is empty.")
        if len(lines) < size:
            longest = paths[lengths.index(size)]
            message = f"it has {length:,} lines but {longest} has {size:,}. They must be equal."
            raise FileError(path, message, code="line-count")
    return [lines if len(lines) == size else picked(lines, range(size)) for lines in texts]
