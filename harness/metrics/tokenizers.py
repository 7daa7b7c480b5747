"""sacrebleu's tokenisers.

The rules of `13a` and `intl` look no further than the space beside a word. So they are applied here, once to
each distinct word, which also spares the usual case sacrebleu's slow import.
"""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

import regex

from harness.core.errors import HarnessError
from harness.metrics.symbols import Symbols, WordNumbers

_BUILT_IN = ("13a", "intl", "char", "zh", "none")
_ENTITIES = (("&quot;", '"'), ("&amp;", "&"), ("&lt;", "<"), ("&gt;", ">"))
_ASCII_MARKS = {ord(mark): f" {mark} " for mark in '!"#$%&()*+/:;<=>?@[\\]^_`{|}~'}
_STOP_AFTER, _STOP_BEFORE = re.compile(r"([^0-9])([.,])"), re.compile(r"([.,])([^0-9])")
_DASH = re.compile(r"(?<=[0-9])-")
_MARK_AFTER, _MARK_BEFORE = regex.compile(r"(\P{N})(\p{P})"), regex.compile(r"(\p{P})(\P{N})")
_SYMBOL = regex.compile(r"\p{S}")
_EDGE = "\ud800"
"""Marks a line's start and end, where `intl` sees no space. No text holds it."""


def tokenizer_signature(name: str) -> str:
    """Raises `HarnessError` for a tokeniser whose dictionary or model cannot be had."""
    return name if name in _BUILT_IN else str(_load(name).signature())


@cache
def _load(name: str) -> Any:
    from sacrebleu.metrics.bleu import BLEU

    try:
        return BLEU(tokenize=name).tokenizer
    except (RuntimeError, OSError, SystemExit) as error:  # sacrebleu exits when a download fails.
        if name.endswith("-mecab"):
            raise HarnessError(f"The tokeniser {name} needs: pip install 'sacrebleu[{name[:2]}]'") from None
        raise HarnessError(f"sacrebleu could not download or load the tokeniser {name}: {error}") from None


class Tokenizer:
    """Gives equal tokens equal numbers, across files."""

    def __init__(self, name: str) -> None:
        self._name, self.words = name, WordNumbers({"13a": _split_13a, "intl": _split_intl}.get(name))

    def __call__(self, lines: Iterable[str]) -> Symbols:
        if self._name == "13a":
            return self.words(line.replace("<skipped>", "").replace("-\n", "") for line in lines)
        if self._name == "intl":
            return self.words(f"{_EDGE}{line}{_EDGE}" for line in lines)
        return self.words(map(_load(self._name), lines))


def _split_13a(word: str) -> list[str]:
    """mteval-v13a: ASCII marks go apart, a stop or comma not within a number, a dash only after a digit."""
    if word.isalnum():
        return [word]
    if word[-1] in ".," and word[:-1].isalpha():
        return [word[:-1], word[-1]]
    for entity, mark in _ENTITIES if "&" in word else ():
        word = word.replace(entity, mark)
    text = _STOP_AFTER.sub(_then_space, f" {word.translate(_ASCII_MARKS)} ")
    return _DASH.sub(" - ", _STOP_BEFORE.sub(_space_first, text)).split()


def _split_intl(word: str) -> list[str]:
    """mteval-v14: punctuation stands apart unless it lies between numbers, and symbols always do."""
    if word.isalpha():
        return [word]
    text = f" {word} ".removeprefix(f" {_EDGE}").removesuffix(f"{_EDGE} ")
    return _SYMBOL.sub(
        _both_sides, _MARK_BEFORE.sub(_space_first, _MARK_AFTER.sub(_then_space, text))
    ).split()


def _then_space(match: Any) -> str:
    return f"{match[1]} {match[2]} "


def _space_first(match: Any) -> str:
    return f" {match[1]} {match[2]}"


def _both_sides(match: Any) -> str:
    return f" {match[0]} "
