"""sacrebleu's tokenisers, giving lists of words."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from harness.core.errors import HarnessError

_BUILT_IN = ("13a", "intl", "char", "zh", "none")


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


def tokenizer(name: str) -> Callable[[str], list[str]]:
    whole = _load(name)
    if name not in ("13a", "intl"):
        return lambda line: whole(line).split()

    # The rules of these two look no further than the space beside a word, so each distinct word
    # is tokenised once, with the spaces that it has in the line.
    @lru_cache(maxsize=1 << 17)
    def word(text: str) -> list[str]:
        return [text.strip()] if text.strip().isalpha() else whole(text).split()

    def line(text: str) -> list[str]:
        words = text.split()
        if len(words) < 2 or " ".join(words) != text:
            return list(whole(text).split())
        spaced = [f"{words[0]} ", *(f" {inner} " for inner in words[1:-1]), f" {words[-1]}"]
        return [token for text in spaced for token in word(text)]

    return line
