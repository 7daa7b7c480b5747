"""Translation memories (TMX), as a table with a column for each language."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from harness.core import limits
from harness.core.errors import FileError
from harness.core.readers.lines import require_file
from harness.core.readers.rows import Row

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_FORMATTING = ("{*}bpt", "{*}ept", "{*}it", "{*}ph", "{*}ut")
"""These elements hold the markup of the document that was translated, not its text."""


def tmx_rows(path: Path) -> Iterator[Row]:
    languages = list(dict.fromkeys(language for _, unit in _units(path) for language in unit))
    yield 0, languages
    for line, unit in _units(path):
        yield line, [unit.get(language, "") for language in languages]


def _units(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Each translation unit's line, and its text by language. Entities and DTDs are never expanded."""
    require_file(path)
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            size = path.stat().st_size
            for _, unit in etree.iterparse(file, tag="{*}tu", resolve_entities=False, no_network=True):
                limits.check_expansion(path, size, file.tell())
                etree.strip_elements(unit, *_FORMATTING, with_tail=False)
                texts = {
                    (variant.get(_XML_LANG) or variant.get("lang", "")).lower(): "".join(segment.itertext())
                    for variant in unit.iterfind("{*}tuv")
                    for segment in variant.iterfind("{*}seg")
                }
                yield unit.sourceline, texts
                unit.clear()
                while unit.getprevious() is not None:
                    del unit.getparent()[0]
    except (etree.XMLSyntaxError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise FileError(path, f"it is not a well-formed TMX file ({error}).") from None
