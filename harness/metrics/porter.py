"""Porter's stemmer (1980), with the departures that nltk makes by default. Tests hold it equal to nltk's.

Importing nltk loads scipy and scikit-learn, which takes longer than scoring a file.
"""

from functools import lru_cache


def _rules(text: str) -> dict[str, str]:
    """Endings and what replaces them, from `ending>replacement` items. The longest ending comes first."""
    pairs = (item.partition(">")[::2] for item in text.split())
    return dict(sorted(pairs, key=lambda pair: -len(pair[0])))


_IRREGULAR = _rules(
    "sky>sky skies>sky dying>die lying>lie tying>tie news>news innings>inning inning>inning outings>outing "
    "outing>outing cannings>canning canning>canning howe>howe proceed>proceed exceed>exceed succeed>succeed"
)
_PLURALS = _rules("sses>ss ies>i ss>ss s>")
_STEP_2 = _rules(
    "ational>ate tional>tion enci>ence anci>ance izer>ize bli>ble entli>ent eli>e ousli>ous ization>ize "
    "ation>ate ator>ate alism>al iveness>ive fulness>ful ousness>ous aliti>al iviti>ive biliti>ble fulli>ful"
)
_STEP_3 = _rules("icate>ic ative> alize>al iciti>ic ical>ic ful> ness>")
_STEP_4 = _rules("al ance ence er ic able ible ant ement ment ent ou ism ate iti ous ive ize")


@lru_cache(maxsize=1 << 17)
def stem(word: str) -> str:
    """Of a word in lower case."""
    if word in _IRREGULAR or len(word) <= 2:
        return _IRREGULAR.get(word, word)
    word = word[:-1] if len(word) == 4 and word.endswith("ies") else _replace(word, _PLURALS, 0)
    word = _without_tense(word)
    if word.endswith("y") and len(word) > 2 and _shape(word[:-1]).endswith("c"):
        word = word[:-1] + "i"
    if word.endswith("alli") and _measure(word[:-4]):
        word = word[:-2]
    word = word[:-1] if word.endswith("logi") and _measure(word[:-3]) else _replace(word, _STEP_2, 1)
    word = _replace(word, _STEP_3, 1)
    word = _replace(word, {"ion": ""} if word.endswith(("sion", "tion")) else _STEP_4, 2)
    if word.endswith("e") and _measure(word[:-1]) > _ends_short(word[:-1]):
        word = word[:-1]
    return word[:-1] if word.endswith("ll") and _measure(word[:-1]) > 1 else word


def _without_tense(word: str) -> str:
    """Step 1b."""
    if word.endswith("ied"):
        return word[:-1] if len(word) == 4 else word[:-2]
    if word.endswith("eed"):
        return word[:-1] if _measure(word[:-3]) else word
    root = word[:-2] if word.endswith("ed") else word.removesuffix("ing")
    if root == word or "v" not in _shape(root):
        return word
    if root.endswith(("at", "bl", "iz")):
        return root + "e"
    if len(root) > 1 and root[-1] == root[-2] and _shape(root).endswith("c"):
        return root if root[-1] in "lsz" else root[:-1]
    return root + "e" if _measure(root) == 1 and _ends_short(root) else root


def _replace(word: str, rules: dict[str, str], least_measure: int) -> str:
    """Apply the rule for the word's longest ending, if enough of the word is left without it."""
    for ending, replacement in rules.items():
        if word.endswith(ending):
            root = word.removesuffix(ending)
            return root + replacement if _measure(root) >= least_measure else word
    return word


def _shape(word: str) -> str:
    """`c` for each consonant and `v` for each vowel. A y after a consonant is a vowel."""
    shape = ""
    for letter in word:
        shape += "v" if letter in "aeiou" or (letter == "y" and shape.endswith("c")) else "c"
    return shape


def _measure(word: str) -> int:
    return _shape(word).count("vc")


def _ends_short(word: str) -> bool:
    return _shape(word) == "vc" or (_shape(word).endswith("cvc") and word[-1] not in "wxy")
