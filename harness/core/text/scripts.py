"""Writing systems: which one a text is in, and what counts as a word where there are no spaces."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Literal, TypeVar

import regex
from langcodes import Language

from harness.core.text.languages import base_language, usual_script

T = TypeVar("T")
Writing = Literal["spaced", "chinese", "unspaced"]

_MIXED = {
    "Hans": ("Hani",),
    "Hant": ("Hani",),
    "Jpan": ("Hani", "Hira", "Kana"),
    "Kore": ("Hang", "Hani"),
    "Aran": ("Arab",),
}
_UNSPACED = (
    *("Hani", "Hira", "Kana", "Bopo", "Yiii", "Tang", "Thai", "Laoo", "Khmr", "Mymr", "Tibt"),
    *("Lana", "Tale", "Talu", "Tavt", "Ahom", "Java", "Bali", "Bugi", "Batk"),
)
_UNSPACED_CHARACTER = regex.compile(
    "[" + "".join(rf"\p{{Script={name}}}" for name in _UNSPACED) + "\u30fc\u1361]"
)
_MAYBE_UNSPACED = re.compile("[^\0-\u02e9\u02ec-\u0dff\u1e00-\u2e7f]")
"""Far quicker to rule out than scripts are."""
_CLAUSE_MARK = regex.compile("[\u3001-\u303f\uff01-\uff0f\uff1a-\uff1f]")
_LETTER = regex.compile(r"\p{L}")
_SAMPLE_LINES = 2_000
_UNSPACED_SHARE = 0.3
"""Of the letters. It is under a half because one Chinese letter says as much as three Latin ones."""
_KANA_SHARE = 0.05


def even_sample(lines: Sequence[T], size: int) -> Sequence[T]:
    return lines[:: max(1, -(-len(lines) // size))]


def main_script(lines: Iterable[str]) -> str | None:
    """The script of most letters."""
    scripts = script_counts(lines)
    return scripts.most_common(1)[0][0] if scripts else None


def script_counts(lines: Iterable[str]) -> Counter[str]:
    """The letters and marks of each script, by the first word of their Unicode names."""
    scripts: Counter[str] = Counter()
    for character, count in Counter("".join(lines)).items():
        if script := _script_of(character):
            scripts[script] += count
    return scripts


@cache
def _script_of(character: str) -> str | None:
    is_letter = unicodedata.category(character)[0] in "LM"
    return unicodedata.name(character, "unknown").split()[0].title() if is_letter else None


def script_name(script: str) -> str:
    """`Ol Chiki` for `Olck`."""
    return "Chinese" if script in ("Hans", "Hant") else Language.make(script=script).script_name()


def share_in_script(text: str, script: str) -> float | None:
    """The share of words that are in a script such as `Beng`. None with no words, or an unknown script."""
    if (pattern := _letters_of(script)) is None or not _LETTER.search(text):
        return None
    if not _other_letters(script).search(text):
        return 1.0
    lettered = [word for word in words(text) if _LETTER.search(word)]
    return sum(bool(pattern.search(word)) for word in lettered) / len(lettered)


@cache
def _letters_of(script: str) -> "regex.Pattern[str] | None":
    try:
        return regex.compile("|".join(rf"\p{{Script={name}}}" for name in _MIXED.get(script, (script,))))
    except regex.error:
        return None


@cache
def _other_letters(script: str) -> "regex.Pattern[str]":
    own = "".join(rf"\p{{Script={name}}}" for name in _MIXED.get(script, (script,)))
    return regex.compile(rf"[^{own}\P{{L}}]")


def spaced_out(text: str) -> str:
    """`text` with spaces around each character of a script that has none between its words."""
    if text.isascii() or not _MAYBE_UNSPACED.search(text):
        return text
    return _UNSPACED_CHARACTER.sub(r" \g<0> ", text)


def words(text: str) -> list[str]:
    """What lies between spaces. In a script without spaces, each character counts as a word."""
    return spaced_out(text).split()


def joined(sentences: Iterable[str]) -> str:
    """Sentences with a space between them, except after the full stop of Chinese or Japanese."""
    text = ""
    for sentence in sentences:
        text += sentence if not text or _CLAUSE_MARK.match(text[-1]) else f" {sentence}"
    return text


def writing_of(language: str, lines: Sequence[str]) -> Writing:
    """How a language is written, judged by its code and by a sample of its text."""
    script = usual_script(language)
    if script in ("Hans", "Hant", "Hani") and base_language(language) != "ja":
        return "chinese"
    if not _MAYBE_UNSPACED.search(sample := "".join(even_sample(lines, _SAMPLE_LINES))):
        return "spaced"
    counts = Counter(sample)

    def count(pattern: "regex.Pattern[str] | None") -> int:
        return sum(
            n for letter, n in counts.items() if letter.isalpha() and pattern and pattern.match(letter)
        )

    if counts["\u1361"] > counts[" "]:  # Ethiopic, with its own mark between words.
        return "unspaced"
    unspaced, expected = count(_UNSPACED_CHARACTER), script in (*_UNSPACED, "Jpan")
    if not unspaced or not (expected or unspaced >= _UNSPACED_SHARE * count(_LETTER)):
        return "spaced"
    kana = count(_letters_of("Hira")) + count(_letters_of("Kana"))
    is_chinese = not expected and count(_letters_of("Hani")) > unspaced / 2 and kana < _KANA_SHARE * unspaced
    return "chinese" if is_chinese else "unspaced"
