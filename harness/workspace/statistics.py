"""A result's segment statistics: a zip archive with a NumPy array for each metric."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from harness.core.files import replacing
from harness.metrics.aggregation import Array

Confusion = dict[str, dict[str, int]]
"""True label, predicted label, count."""
_CONFUSION = "confusion.json"
_DAMAGE = (OSError, KeyError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)


def write_statistics(path: Path, statistics: Mapping[str, Array], confusion: Confusion) -> None:
    with replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for key, segments in statistics.items():
            counts = segments.dtype.kind in "iu"
            buffer = io.BytesIO()
            np.save(buffer, segments.astype(np.min_scalar_type(segments.max())) if counts else segments)
            archive.writestr(f"{key}.npy", buffer.getvalue())
        archive.writestr(_CONFUSION, json.dumps(confusion))


def read_packed(path: Path | None, keys: Iterable[str]) -> dict[str, bytes] | None:
    """Each metric's array in NumPy's `.npy` format. None if the file is missing or damaged."""
    try:
        with zipfile.ZipFile(path or "") as archive:
            return {key: archive.read(f"{key}.npy") for key in keys}
    except _DAMAGE:
        return None


def read_confusion(path: Path | None) -> Confusion:
    try:
        with zipfile.ZipFile(path or "") as archive:
            return dict(json.loads(archive.read(_CONFUSION)))
    except _DAMAGE:
        return {}


def unpack(data: bytes) -> Array:
    segments: Array = np.load(io.BytesIO(data))
    return segments
