"""Translation memories (TMX), as a table with a column for each language."""

import gzip
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from lxml import etree

from harness.core import limits
from harness.core.errors import FileError
from harness.core.readers.lines import require_file
from harness.core.readers.rows import Row
from harness.core.text.languages import same_language, usual_script

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_FORMATTING = ("{*}bpt", "{*}ept", "{*}it", "{*}ph", "{*}ut")
"""These elements hold the markup of the document that was translated, not its text."""


def tmx_rows(path: Path, wanted: Sequence[str]) -> Iterator[Row]:
    """A wanted language's column takes every tag that can mean it: `en` has those of `en-GB` and `en-US`."""
    tags = list(dict.fromkeys(tag for _, unit in _units(path) for tag in unit))
    columns = {tag: [tag] for tag in tags}
    for name in wanted:
        fitting = sorted(
            (tag for tag in tags if same_language(tag, name)), key=lambda tag: tag != name.lower()
        )
        if len({usual_script(tag) for tag in fitting}) > 1:
            raise FileError(path, f"'{name}' could be {' or '.join(fitting)}. Name one.", code="ambiguous")
        if fitting:
            columns[name.lower()] = fitting
    yield 0, list(columns)
    for line, unit in _units(path):
        yield line, [next((unit[tag] for tag in fitting if tag in unit), "") for fitting in columns.values()]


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
                    for variant in reversed(unit.findall("{*}tuv"))
                    for segment in variant.iterfind("{*}seg")
                }
                yield unit.sourceline, texts
                unit.clear()
                while unit.getprevious() is not None:
                    del unit.getparent()[0]
    except (etree.XMLSyntaxError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise FileError(path, f"it is not a well-formed TMX file ({error}).") from None
