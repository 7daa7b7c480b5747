"""sacrebleu's tokenisers, giving lists of words."""

from collections.abc import Callable
from functools import lru_cache


def tokenizer(name: str) -> Callable[[str], list[str]]:
    from sacrebleu.metrics.bleu import BLEU

    whole = BLEU(tokenize=name).tokenizer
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
