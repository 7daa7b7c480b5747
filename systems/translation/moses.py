"""The word-noise paper's preprocessing: NFKC, Moses tokenising, and truecasing for English alone.

Moses cuts many scripts' words apart, and its detokeniser only guesses at spaces. So words are put together
again here, and each cut that is left carries a joiner. NFKC cannot be undone, so targets go without it.
"""

import json
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path

import regex
from sacremoses import MosesDetokenizer, MosesDetruecaser, MosesTokenizer, MosesTruecaser

from harness.core.files import write_json
from harness.core.text.languages import base_language

_SETTINGS = "moses.json"
_JOINER = "\ufdd0"
"""A noncharacter, which Unicode keeps for such uses."""
_LETTER = r"[\p{L}\p{M}\u200c\u200d]"
_WITHIN_WORD = regex.compile(rf"(?<={_LETTER}){_LETTER}")
_AT_APOSTROPHE = regex.compile(rf"(?<={_LETTER})['’ʼ]{_LETTER}|(?<={_LETTER}['’ʼ]){_LETTER}")
_tokenizer, _detokenizer = cache(MosesTokenizer), cache(MosesDetokenizer)


def _tokens(line: str, language: str) -> list[str]:
    """Moses's tokens. Where two had no space between them, the one that is no word has the joiner."""
    base, tokens, place = base_language(language), list[str](), 0
    pieces = _tokenizer(base).tokenize(line, escape=False)
    if "".join(pieces) != line.replace(" ", ""):  # Moses has dropped or rewritten something.
        return line.split()
    for piece in pieces:
        start = line.index(piece, place)
        if start > place or not tokens:
            tokens.append(piece)
        elif _WITHIN_WORD.match(line, start) or (base != "en" and _AT_APOSTROPHE.match(line, start)):
            tokens[-1] += piece
        elif piece[0].isalnum():
            tokens[-1:] = [tokens[-1] + _JOINER, piece]
        else:
            tokens.append(_JOINER + piece)
        place = start + len(piece)
    return tokens


class Moses:
    def __init__(self, folder: Path) -> None:
        settings = json.loads((folder / _SETTINGS).read_bytes())
        self._targets, self._lower_case = set(settings["targets"]), set(settings["lower_case"])

    @classmethod
    def learn(cls, folder: Path, lines: Iterable[tuple[str, str]], targets: Collection[str]) -> "Moses":
        """Find, among (language, line), the English words that have a capital only when they come first."""
        english = [
            tokens
            for language, line in lines
            if base_language(language) == "en" and (tokens := _tokens(line, "en"))
        ]
        first, inner = (
            Counter(tokens[0] for tokens in english),
            Counter(t for tokens in english for t in tokens[1:]),
        )
        lower_case = [
            word
            for word, count in inner.items()
            if word[0].islower()
            and count > inner[_capitalised(word)]
            and first[_capitalised(word)] >= first[word]
        ]
        has_capitals = sum(tokens[0][0].isupper() for tokens in english) > len(english) / 2
        write_json(
            folder / _SETTINGS,
            {"targets": sorted(targets), "lower_case": sorted(lower_case) if has_capitals else []},
        )
        return cls(folder)

    def apply(self, line: str, language: str) -> str:
        tokens = _tokens(line if language in self._targets else unicodedata.normalize("NFKC", line), language)
        if (
            tokens
            and base_language(language) == "en"
            and (word := tokens[0][0].lower() + tokens[0][1:]) in self._lower_case
        ):
            tokens[0] = word
        return " ".join(tokens)

    def undo(self, text: str, language: str) -> str:
        if base_language(language) == "en" and text.partition(" ")[0] in self._lower_case:
            text = _capitalised(text)
        return regex.sub(f" ?{_JOINER} ?", "", text)


class FirstMoses:
    """The pipeline of a model stored in format 1, which learned no joiner."""

    def __init__(self, folder: Path) -> None:
        self._truecaser = MosesTruecaser(str(folder / "truecaser.en"))

    def apply(self, line: str, language: str) -> str:
        base = base_language(language)
        text = " ".join(_tokenizer(base).tokenize(unicodedata.normalize("NFKC", line), escape=False))
        return str(self._truecaser.truecase(text, return_str=True)) if base == "en" else text

    def undo(self, text: str, language: str) -> str:
        words = MosesDetruecaser().detruecase(text) if base_language(language) == "en" else text.split()
        return str(_detokenizer(base_language(language)).detokenize(words, unescape=False))


def load(folder: Path) -> Moses | FirstMoses:
    return Moses(folder) if (folder / _SETTINGS).exists() else FirstMoses(folder)


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
