"""Whole documents, as in WMT25 and WMT26: taken apart into sentences and put back as they were."""

import html
import json
import re
from collections.abc import Callable
from typing import Any

Translate = Callable[[str], str]

_FENCED = re.compile(r"(\s*```(?:json)?[ \t]*\r?\n)(.*)(```\s*)", re.DOTALL | re.IGNORECASE)
_PARAGRAPH = re.compile(r"<p(?:\s[^<>]*)?>", re.IGNORECASE)
_MARKUP = re.compile(r"(</?[A-Za-z][^<>]*>)")
# Line breaks, and the space after a sentence. A stop after a short word may be an abbreviation's.
_GAP = re.compile(r"((?<!\s)\s*\n\s*|(?:(?<=\w{4}\.)|(?<=[!?।॥؟۔።။។᱾꯫])) +(?=[^\sa-z]))")


def transform(document: str, translate: Translate) -> str:
    """`document` with `translate` applied to each piece of text, in order, and all else untouched."""
    if (fenced := _FENCED.fullmatch(document)) and (value := _json(fenced[2])) is not None:
        return (
            f"{fenced[1]}{json.dumps(_strings(value, translate), ensure_ascii=False, indent=2)}\n{fenced[3]}"
        )
    return _text(document, translate)


def pieces(document: str) -> list[str]:
    """What `transform` will ask to have translated."""
    found: list[str] = []

    def collect(piece: str) -> str:
        found.append(piece)
        return piece

    transform(document, collect)
    return found


def shape(document: str, like: str) -> tuple[int, str]:
    """How many parts `document` has, of the kind that its source `like` is made of."""
    if (fenced := _FENCED.fullmatch(like)) and _json(fenced[2]) is not None:
        written = _FENCED.fullmatch(document)
        return len(_json(written[2] if written else document) or ()), "JSON entries"
    if _PARAGRAPH.search(like):
        return len(_PARAGRAPH.findall(document)), "<p> elements"
    return len(document.replace("\r\n", "\n").strip("\n").split("\n\n")), "paragraphs"


def _json(text: str) -> dict[str, Any] | list[Any] | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict | list) else None


def _strings(value: Any, translate: Translate) -> Any:
    if isinstance(value, dict):
        return {key: _strings(item, translate) for key, item in value.items()}
    if isinstance(value, list):
        return [_strings(item, translate) for item in value]
    return _text(value, translate) if isinstance(value, str) else value


def _text(text: str, translate: Translate) -> str:
    if not _PARAGRAPH.search(text):
        return _sentences(text, translate)

    def within_markup(piece: str) -> str:
        return html.escape(translate(html.unescape(piece)), quote=False)

    return "".join(
        part if n % 2 else _sentences(part, within_markup) for n, part in enumerate(_MARKUP.split(text))
    )


def _sentences(text: str, translate: Translate) -> str:
    parts = _GAP.split(text)
    for index in range(0, len(parts), 2):
        if core := parts[index].strip():
            # A space stands in for an empty translation, or two line breaks would meet as a new paragraph.
            parts[index] = parts[index].replace(core, translate(core) or " ", 1)
    return "".join(parts)
