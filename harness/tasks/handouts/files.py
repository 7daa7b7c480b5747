"""The files of folders and archives. Archives are unpacked beside the task files, which must name them."""

import os
import re
import tarfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from harness.core import limits
from harness.core.errors import FileError
from harness.core.files import digest_file, safe_name, write_bytes
from harness.core.readers.lines import require_file
from submissions import archive

_UNPACKED = "unpacked"
_EDITION = re.compile(rf"^{_UNPACKED}/[^/]+-[0-9a-f]{{8}}/")
_DEEPEST_ARCHIVE = 2


@dataclass(frozen=True)
class Handout:
    path: Path
    shown: PurePosixPath
    """Its place within what the user named. An archive counts as a folder."""


def gather(roots: Sequence[Path], folder: Path, ignored: Sequence[Path]) -> list[Handout]:
    """`folder` is where the task files go. Nothing within the `ignored` folders is read."""
    found: dict[Path, Handout] = {}
    for root in roots:
        if not root.exists():
            raise FileError(root, "there is no such file or folder.")
        # A file's folder says something of it only if the user has named that folder.
        with_folder, root = root.is_file() and len(root.parts) > 1, Path(os.path.normpath(root.absolute()))
        base = root.parent.parent if with_folder else root.parent
        paths = sorted(root.rglob("*")) if root.is_dir() else [root]
        for path in filter(Path.is_file, paths):
            inner = path.relative_to(root).parts
            is_ours = inner and any(path.resolve().is_relative_to(other.resolve()) for other in ignored)
            if not (is_ours or path.suffix == ".toml" or any(map(_is_clutter, inner))):
                shown = PurePosixPath(path.relative_to(base).as_posix())
                found |= {file.path: file for file in _opened(Handout(path.resolve(), shown), folder, 0)}
    return list(found.values())


def unpacked_folder(folder: Path) -> Path:
    return folder / _UNPACKED


def in_any_edition(relative: str) -> str:
    """A path from a task file, less what tells a corrected archive from the first."""
    return _EDITION.sub("", relative)


def _is_clutter(name: str) -> bool:
    return name.startswith((".", "~$")) or name in ("__MACOSX", "Thumbs.db", "desktop.ini")


def _opened(file: Handout, folder: Path, depth: int) -> Iterator[Handout]:
    name = file.path.name.lower()
    # `tar` is also a language's code.
    is_tar = name.endswith((".tar.gz", ".tgz", ".tar")) and tarfile.is_tarfile(file.path)
    if not (is_tar or name.endswith(".zip")) or depth == _DEEPEST_ARCHIVE:
        yield file
        return
    # Each edition has its own folder, so a task never loses the files that it names.
    home = unpacked_folder(folder) / f"{safe_name(file.path.name.split('.')[0])}-{digest_file(file.path)[:8]}"
    members = _tar_members(file.path) if is_tar else ((p, m.data) for p, m in archive.members(file.path))
    for inner, data in members:
        if inner.is_absolute() or ".." in inner.parts:
            raise FileError(file.path, f"its member {inner} lies outside the archive's own folder.")
        if not any(map(_is_clutter, inner.parts)):
            if not (home / inner).exists():
                write_bytes(home / inner, data)
            yield from _opened(Handout((home / inner).resolve(), file.shown / inner), folder, depth + 1)


def _tar_members(path: Path) -> Iterator[tuple[PurePosixPath, bytes]]:
    require_file(path, limits.ARCHIVE_BYTES)
    unpacked = 0
    try:
        with tarfile.open(path) as tar:
            for member in tar:
                unpacked += member.size + tarfile.BLOCKSIZE
                limits.check_size(path, unpacked, limits.ARCHIVE_BYTES)
                limits.check_expansion(path, path.stat().st_size, unpacked)
                if member.isfile() and (stream := tar.extractfile(member)):
                    yield PurePosixPath(member.name), stream.read()
    except (tarfile.TarError, EOFError) as error:
        raise FileError(path, f"it is not a readable tar archive ({error}).") from None
