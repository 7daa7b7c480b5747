"""What the code knows about particular languages and scripts."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

NAMES = {
    "as": "Assamese",
    "az": "Azerbaijani",
    "bn": "Bengali",
    "bodo": "Bodo",
    "en": "English",
    "hi": "Hindi",
    "kha": "Khasi",
    "lus": "Mizo",
    "mjw": "Karbi",
    "mni": "Manipuri",
    "mni-Mtei": "Manipuri",
    "nag": "Nagamese",
    "njz": "Nyishi",
    "tgj": "Tagin",
    "tr": "Turkish",
    "trp": "Kokborok",
}
"""What organisers call a language at the head of a column."""
_SCRIPT_TAGS = {
    "Arab": "Arabic",
    "Beng": "Bengali",
    "Cyrl": "Cyrillic",
    "Deva": "Devanagari",
    "Latn": "Latin",
    "Mtei": "Meetei",
    "Olck": "Ol",
}
_WRITTEN_IN = {
    "Bengali": ("as", "bn", "mni"),
    "Devanagari": ("bho", "bodo", "brx", "hi", "mai", "mr", "ne"),
    "Cyrillic": ("bg", "ru", "uk"),
    "Latin": ("az", "cs", "de", "en", "es", "fr", "ha", "is", "kha", "lus", "mjw", "nag", "njz", "tgj", "tr"),
    "Tamil": ("ta",),
    "Telugu": ("te",),
}


def _subtags(code: str) -> list[str]:
    return code.replace("_", "-").split("-")


def base_language(code: str) -> str:
    """`en` for `en`, `en-GB` and `en_US`."""
    return _subtags(code)[0].lower()


def lower(text: str, language: str) -> str:
    """Lower case, with the dotted and dotless i of Azerbaijani and Turkish."""
    if base_language(language) in ("az", "tr"):
        text = text.replace("İ", "i").replace("I", "ı")
    return text.lower()


def usual_script(code: str) -> str | None:
    """The script that a language code implies, as `main_script` names it, where we know one."""
    for tag in _subtags(code)[1:]:
        if len(tag) == 4:
            return _SCRIPT_TAGS.get(tag.title())
    return next((script for script, codes in _WRITTEN_IN.items() if base_language(code) in codes), None)


def main_script(lines: Iterable[str]) -> str | None:
    """The script of most letters, by the first word of their Unicode names."""
    scripts: Counter[str] = Counter()
    for character, count in Counter("".join(lines)).items():
        if unicodedata.category(character)[0] in "LM":
            scripts[unicodedata.name(character, "unknown").split()[0].title()] += count
    return scripts.most_common(1)[0][0] if scripts else None
