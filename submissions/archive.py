"""The zip that is sent to the organisers: `TEAM.zip`, holding `TEAM/`."""

import io
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from harness.core import limits
from harness.core.errors import FileError
from harness.core.readers.lines import require_file
from submissions.base import File


def members(path: Path) -> Iterator[tuple[PurePosixPath, File]]:
    """The files of an archive, in memory, less the clutter that desktops add."""
    require_file(path, limits.ARCHIVE_BYTES)
    try:
        with zipfile.ZipFile(path) as archive:
            limits.check_archive(path, archive)
            for member in archive.infolist():
                inner = PurePosixPath(member.filename.replace("\\", "/"))
                clutter = "__MACOSX" in inner.parts or inner.name in (".DS_Store", "Thumbs.db", "desktop.ini")
                if not (clutter or member.filename.endswith(("/", "\\")) or inner.name.startswith("._")):
                    limits.check_size(f"{path}:{inner}", member.file_size, limits.SUBMISSION_BYTES)
                    with archive.open(member) as stream:
                        yield inner, File(f"{path}:{inner}", stream.read(member.file_size + 1))
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise FileError(path, f"it is not a readable zip archive ({error}).") from None


def build(folder: str, files: Sequence[File]) -> bytes:
    """The same files always give the same bytes, since no time is stored."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for file in files:
            member = zipfile.ZipInfo(f"{folder}/{file.name}")
            member.external_attr = 0o100644 << 16
            archive.writestr(member, file.data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
