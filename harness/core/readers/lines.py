"""Plain text, one segment a line. Only LF ends a line."""

import codecs
import gzip
import io
import re
import tomllib
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import IO, Any

from harness.core import limits
from harness.core.errors import FileError
from harness.core.files import blocks, replacing

_BLOCK_BYTES = 1 << 16
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_BREAK = re.compile("[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+")


def require_file(path: Path, limit: int = limits.CORPUS_BYTES) -> None:
    if path.is_dir():
        raise FileError(path, "this is a folder, not a file.", code="missing")
    if not path.exists():
        raise FileError(path, "no such file.", code="missing")
    limits.check_size(path, path.stat().st_size, limit)


def decode_lines(stream: IO[bytes] | gzip.GzipFile, file: object) -> Iterator[str]:
    """The stream's lines with their endings, less a byte-order mark."""
    return chain.from_iterable(_decoded_blocks(stream, file))


def _decoded_blocks(stream: IO[bytes] | gzip.GzipFile, file: object) -> Iterator[list[str]]:
    number = 1
    while raw := stream.read(_BLOCK_BYTES) + stream.readline(limits.LINE_BYTES + 1):
        if number == 1 and b"\n" not in raw and raw.count(b"\r") > 1:
            raise FileError(file, "its lines end with CR alone. Save it with LF or CRLF.", 1, "encoding")
        if len(raw) - (last := raw.rfind(b"\n", 0, -1) + 1) > limits.LINE_BYTES:
            message = f"the line is longer than the limit of {limits.LINE_BYTES // limits.MB} MB."
            raise FileError(file, message, number + raw.count(b"\n", 0, last), "too-large")
        raw = raw.removeprefix(codecs.BOM_UTF8) if number == 1 else raw
        try:
            lines = list(map(bytes.decode, io.BytesIO(raw)))
        except UnicodeDecodeError as error:
            message = f"byte 0x{error.object[error.start]:02X} is not UTF-8. Save the file as UTF-8."
            number += list(io.BytesIO(raw)).index(error.object)
            raise FileError(file, message, number, "encoding") from None
        if (nul := raw.find(0)) >= 0:
            message = "a NUL byte is not text. Save the file as UTF-8."
            raise FileError(file, message, number + raw.count(b"\n", 0, nul), "encoding")
        number += len(lines)
        yield lines


def open_lines(path: Path) -> Iterator[str]:
    """The lines of a text file or a `.gz` of one, with their endings."""
    return chain.from_iterable(_file_blocks(path))


def _file_blocks(path: Path) -> Iterator[list[str]]:
    require_file(path)
    with path.open("rb") as file:
        if path.suffix.lower() != ".gz":
            yield from _decoded_blocks(file, path)
            return
        unpacked = gzip.GzipFile(fileobj=file)
        try:
            for lines in _decoded_blocks(unpacked, path):
                limits.check_size(path, unpacked.tell(), limits.CORPUS_BYTES)
                limits.check_expansion(path, file.tell(), unpacked.tell())
                yield lines
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise FileError(path, f"it is not a whole gzip file ({error}).") from None


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def unquoted(cell: str) -> str:
    """A well-formed quoted cell's text. Any other cell is left as it is."""
    return match[1].replace('""', '"') if (match := _QUOTED.fullmatch(cell)) else cell


def segments(lines: Iterable[str], file: str | Path) -> Iterator[str]:
    """Lines less trailing white space, which no metric sees, and less the quoting of a one-column table."""
    texts = map(str.rstrip, lines)
    is_table = suffix_of(Path(file)) in (".csv", ".tsv")
    return (unquoted(text).rstrip() for text in texts) if is_table else texts


def read_lines(path: Path) -> list[str]:
    return list(segments(open_lines(path), path))


def filled_length(lines: Sequence[str]) -> int:
    """The number of lines up to the last that has text."""
    return next((number for number in range(len(lines), 0, -1) if lines[number - 1].strip()), 0)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads("".join(open_lines(path)))
    except tomllib.TOMLDecodeError as error:
        raise FileError(path, f"it is not valid TOML: {error}.") from None


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """Each text on exactly one line."""
    with replacing(path) as file:
        for block in blocks(lines, 10_000):
            file.write("".join(f"{one_line(line)}\n" for line in block).encode())


def one_line(text: str) -> str:
    """`text` with a space for whatever any program might take as a line break."""
    return _BREAK.sub(" ", text)
