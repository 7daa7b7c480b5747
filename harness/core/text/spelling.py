"""One spelling to learn on, and the way back to the spelling and spacing of a sample.

Bengali-script letters such as U+09DF have two encodings that look alike and score as different
words. Corpora also differ in whether punctuation stands apart.
"""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice

KHANDA_TA, OLD_KHANDA_TA = "\u09ce", "\u09a4\u09cd\u200d"
_NUKTA_LETTERS = [
    letter
    for letter in map(chr, range(0x0900, 0x0B80))
    if unicodedata.normalize("NFC", letter) != letter  # NFC writes these as two code points
]
_SAMPLE_LINES = 5_000
_DECISIVE = 0.8
_SLIPS = 0.01
"""The share of a sample's lines that may break a habit."""

# Each pattern matches the gap beside a mark, whether it holds a space or nothing. Marks inside
# numbers and abbreviations (3.5, 10:30, U.S.) match none of them.
_ENDS = r"(?=[.,;:!?।)\]”\"]*(?: |$))"
_GAPS = {
    "comma": rf"(?<=\S) ?(?=[,;:]{_ENDS})",
    "stop": r"(?<=[^\s.]) ?(?=\.(?: ?[)\]”\"])*$)|(?<=[^\s.]) (?=\. )",
    "question": rf"(?<=[^\s!?]) ?(?=[!?]{_ENDS})",
    "danda": r"(?<=[^\s।॥]) ?(?=[।॥꯫])",
    "bracket": r"(?<=[(\[]) ?(?=\S)|(?<=\S) ?(?=[)\]])",
    "quote": r"(?<=“) ?(?=\S)|(?<=\S) ?(?=”)",
    "percent": r"(?<=\d) ?(?=%)",
    "clitic": r"(?<=\w) ?(?=['’] ?(?:s|t|d|m|re|ve|ll)\b)",
    "apostrophe": r"(?:(?<=\w['’])|(?<=\w ['’])) ?(?=(?:s|t|d|m|re|ve|ll)\b)",
    "hyphen": r"(?<=[^\s-]) (?=- [^\s-])|(?<=[^\s-] -) (?=[^\s-])"
    r"|(?<=[^\s-])(?=-[^\s-])|(?<=[^\s-]-)(?=[^\s-])",
}


def canonical(text: str) -> str:
    """NFC, with one khanda ta and single spaces. Compatibility forms such as x² are kept."""
    return " ".join(unicodedata.normalize("NFC", text).replace(OLD_KHANDA_TA, KHANDA_TA).split())


def match_key(text: str) -> str:
    """Equal for lines that differ only in case, spacing or Unicode spelling."""
    return canonical(text).casefold().replace(" ", "")


def spelling_counts(text: str) -> dict[tuple[str, str], tuple[int, int]]:
    """How often `text` writes each letter as (one code point, a sequence), keyed by the two spellings."""
    letters = set(text) | set(unicodedata.normalize("NFC", text)) | set(_NUKTA_LETTERS)
    pairs = [(letter, unicodedata.normalize("NFD", letter)) for letter in sorted(letters)]
    counts = {
        (whole, parts): (text.count(whole), text.count(parts))
        for whole, parts in [*pairs, (KHANDA_TA, OLD_KHANDA_TA)]
        if len(parts) > 1
    }
    return {pair: count for pair, count in counts.items() if any(count)}


@dataclass(frozen=True)
class Style:
    """A sample's habits. It holds none of the sample's text."""

    spellings: dict[str, str] = field(default_factory=dict)
    """What to write for a canonical spelling, where the two differ."""
    gaps: dict[str, str] = field(default_factory=dict)
    """A space or nothing, for each kind of gap on which the sample is decisive."""
    joins_hyphens: bool = False
    """Only in a line whose other marks stood apart too. Elsewhere a hyphen between spaces is a dash."""

    @classmethod
    def of(cls, sample: Iterable[str]) -> "Style":
        lines = list(islice(sample, _SAMPLE_LINES))
        gaps = _gaps([canonical(line) for line in lines])
        joins_hyphens = gaps.get("hyphen") == ""
        if joins_hyphens:
            del gaps["hyphen"]
        return cls(_spellings("\n".join(lines)), gaps, joins_hyphens)

    def apply(self, text: str) -> str:
        text = written = canonical(text)
        for kind, gap in self.gaps.items():
            text = re.sub(_GAPS[kind], gap, text)
        if self.joins_hyphens and len(text) < len(written):
            text = re.sub(_GAPS["hyphen"], "", text)
        for usual, preferred in self.spellings.items():
            text = text.replace(usual, preferred)
        return text


def _spellings(text: str) -> dict[str, str]:
    counts = spelling_counts(text)
    nukta = [count for (whole, _), count in counts.items() if whole in _NUKTA_LETTERS]
    like_the_others = (sum(whole for whole, _ in nukta), sum(parts for _, parts in nukta))
    for letter in _NUKTA_LETTERS:
        counts.setdefault((letter, unicodedata.normalize("NFD", letter)), like_the_others)
    chosen = [
        pair[as_parts > as_whole] for pair, (as_whole, as_parts) in counts.items() if as_whole != as_parts
    ]
    return {canonical(spelling): spelling for spelling in chosen if canonical(spelling) != spelling}


def _gaps(lines: list[str]) -> dict[str, str]:
    """A habit counts only if next to no line breaks it. A dash among hyphens is meant, and is no slip."""
    gaps = {}
    for kind, pattern in _GAPS.items():
        by_line = [re.findall(pattern, line) for line in lines]
        found = [gap for line_gaps in by_line for gap in line_gaps]
        for gap, other in (("", " "), (" ", "")):
            exceptions = sum(other in line_gaps for line_gaps in by_line)
            if found and found.count(gap) >= _DECISIVE * len(found) and exceptions <= _SLIPS * len(lines):
                gaps[kind] = gap
    return gaps
