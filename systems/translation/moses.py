"""The word-noise paper's preprocessing: NFKC, Moses tokenising, and truecasing for English alone."""

import unicodedata
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from sacremoses import MosesDetokenizer, MosesDetruecaser, MosesTokenizer, MosesTruecaser

from harness.core.languages import base_language

_TRUECASER = "truecaser.en"
_tokenizer, _detokenizer = cache(MosesTokenizer), cache(MosesDetokenizer)


def _words(line: str, language: str) -> list[str]:
    return list(_tokenizer(language).tokenize(unicodedata.normalize("NFKC", line), escape=False))


class Moses:
    def __init__(self, folder: Path) -> None:
        self._truecaser = MosesTruecaser(str(folder / _TRUECASER))

    @classmethod
    def learn(cls, folder: Path, lines: Iterable[tuple[str, str]]) -> "Moses":
        """Train the truecaser on the English among (language, line)."""
        english = [_words(line, "en") for language, line in lines if base_language(language) == "en"]
        MosesTruecaser().train(english, save_to=str(folder / _TRUECASER))
        return cls(folder)

    def apply(self, line: str, language: str) -> str:
        text = " ".join(_words(line, base_language(language)))
        return (
            str(self._truecaser.truecase(text, return_str=True)) if base_language(language) == "en" else text
        )

    def undo(self, text: str, language: str) -> str:
        words = MosesDetruecaser().detruecase(text) if base_language(language) == "en" else text.split()
        return str(_detokenizer(base_language(language)).detokenize(words, unescape=False))
