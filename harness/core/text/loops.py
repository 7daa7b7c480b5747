"""Output that has fallen into repeating itself."""

import re

_LONGEST_PHRASE = 12
_STUTTER = re.compile(r"([^\W\d_][^\s\d]{0,9}?|[,;:।])\1{7,}")


def is_looping(text: str) -> bool:
    """Whether a word comes four times in a row, a phrase three times, or part of a word or a comma eight."""
    words = text.split()
    for size in range(1, min(_LONGEST_PHRASE, len(words) // 3) + 1):
        needed, run = 3 if size == 1 else 2 * size, 0
        for word, later in zip(words, words[size:], strict=False):
            run = run + 1 if word == later else 0
            if run >= needed:
                return True
    return _STUTTER.search(text) is not None
