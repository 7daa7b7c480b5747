"""Telling a table's header from its first row, where columns are given by number."""

from collections import Counter
from collections.abc import Sequence

import regex

from harness.core.text.languages import language_name
from harness.core.text.scripts import main_script, words

_HEADINGS = """
    source src target tgt trg reference references ref translation translations translated original input
    output sentence sentences segment segments text texts language lang label labels class category topic
    section headline title content gold id index no word term phrase
"""
_HEADING_WORDS = 3
_FEW = 0.1


def is_header(cells: Sequence[str], languages: Sequence[str]) -> bool:
    """Whether the cells hold nothing but the usual words of headings, and the names or codes of languages."""
    return all(is_short(cell) and _known_share(cell, languages) == 1 for cell in cells)


def has_heading(cells: Sequence[str], languages: Sequence[str]) -> bool:
    """Whether no cell is a sentence, and one is mostly the words of a heading."""
    return not any(map(is_sentence, cells)) and any(
        len(cell) > 2 and _known_share(cell, languages) >= 0.6 for cell in cells
    )


def may_be_header(cells: Sequence[str], columns: Sequence[Sequence[str]]) -> bool:
    """Whether a first row is short, and unlike the `columns` below it."""
    if not all(map(is_short, cells)):
        return False
    rows = list(zip(*columns, strict=True))
    if rows and sum(all(map(is_short, row)) for row in rows) <= _FEW * len(rows):
        return True
    return any(_stands_out(cell, column) for cell, column in zip(cells, columns, strict=True))


def is_sentence(cell: str) -> bool:
    return regex.search(r"\p{Sentence_Terminal}\W*$", cell) is not None


def _known_share(cell: str, languages: Sequence[str]) -> float:
    names = [part for code in languages for part in _words(f"{code} {language_name(code)}")]
    known, found = {*_HEADINGS.split(), *names}, _words(cell)
    return sum(word in known for word in found) / max(len(found), 1)


def _stands_out(cell: str, column: Sequence[str]) -> bool:
    """A heading in another script than its column, or above a column of labels that never has it."""
    counts = Counter(column)
    are_labels = len(counts) <= len(column) / 4
    return bool(column) and (
        main_script([cell]) != main_script(column) or (are_labels and cell not in counts)
    )


def is_short(cell: str) -> bool:
    """In a script without spaces, a word has about four characters."""
    return max(len(cell.split()), len(words(cell)) / 4) <= _HEADING_WORDS and not is_sentence(cell)


def _words(text: str) -> list[str]:
    return regex.findall(r"[\p{L}\p{M}]+", text.casefold())
