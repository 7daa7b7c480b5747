"""What a file's name, its folders and its headings say of its part and its languages."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import regex

from harness.core.text.languages import is_language_code, is_script_code, language_named

Direction = tuple[str, str]

_PARTS = {
    "train": re.compile(r"train(ing|set|data)?|mono(lingual)?"),
    "dev": re.compile(r"(news)?dev(set|elopment)?|val(id|idation)?"),
    "test": re.compile(r"(news|dev|blind|wmt)?test(s|sets?|ing|data)?|blind|eval(uation)?"),
}
_SIDES = (
    {"src", "source", "sources", "input"},
    {"tgt", "trg", "target", "targets", "ref", "refs", "reference", "references", "gold", "translation"},
)
_OUTPUTS = {"output", "outputs", "hyp", "hyps", "submission", "submissions", "prediction", "predictions"}
_PLAIN_WORDS = """
    to of for and the all new old raw set sets tok bpe spm mt nmt wmt txt csv tsv tmx xml sgm zip doc pdf md
    ii iii iv cat num row id no with data text lang main copy male are even final
"""
"""These are codes or names of languages too, but seldom in a file's name."""
_CONTAINERS = re.compile(r"(\.(txt|csv|tsv|xlsx|jsonl?|parquet|tmx|xml|sgm|zip|tgz|gz))+$", re.IGNORECASE)
_SUFFIX = re.compile(r"\.([a-z]{2,3}(?:[-_][A-Z][a-z]{3})?)$")
_WORD = regex.compile(r"\p{Lu}?\p{Ll}+|\p{Lu}+(?!\p{Ll})|\d+")


@dataclass(frozen=True)
class Words:
    """One name or heading, taken apart."""

    languages: list[str]
    side: int | None
    """0 if it speaks of the source, and 1 if of the target."""
    rest: tuple[str, ...]

    @classmethod
    def of(cls, text: str) -> "Words":
        languages: list[str] = []
        side, rest, words = None, [], _WORD.findall(text)
        for word, before, after in zip(words, ["", *words], [*words[1:], ""], strict=False):
            lower = word.lower()
            if lower in _SIDES[0] | _SIDES[1]:
                side = int(lower in _SIDES[1])
            elif languages and before.lower() == languages[-1] and is_script_code(word):
                languages[-1] += f"-{word}"
            elif lower == "mayek" and languages[-1:] == ["mni"]:
                languages[-1] = "mni-Mtei"
            elif after.lower() != "script" and (language := _language(word)):
                if not (after.lower() == "mayek" and languages[-1:] == [language]):
                    languages.append(language)
            else:
                rest.append(lower)
        return cls(languages, side, tuple(rest))

    @property
    def part(self) -> str | None:
        return next(
            (part for word in self.rest for part, form in _PARTS.items() if form.fullmatch(word)), None
        )


@dataclass(frozen=True)
class Clues:
    part: str | None
    direction: Direction | None
    own: str | None
    """The language that the file is said to be in, if it has only one."""
    is_reference: bool
    nearby: list[str]
    """Every language that the name or the folders mention."""
    stem: object
    """Equal for files that differ only in their language, and so are the sides of one corpus."""
    is_output: bool

    @classmethod
    def of(cls, shown: PurePosixPath) -> "Clues":
        bare = _CONTAINERS.sub("", shown.name)
        suffix = _SUFFIX.search(bare)
        own = suffix[1] if suffix and _language(suffix[1].replace("_", "-").split("-")[0]) else None
        name = Words.of(bare[: suffix.start()] if suffix and own else bare)
        folders = [Words.of(_CONTAINERS.sub("", part)) for part in reversed(shown.parent.parts)]
        levels = [name, *folders]
        mentions = [list(level.languages) for level in levels]
        if not own and len(name.languages) % 2 and len(set(name.languages)) <= 2:
            own = mentions[0].pop()
        direction = _direction(mentions)
        if not (own or direction) and folders and len(mentions[1]) == 1:
            own = mentions[1].pop()
        side = next((level.side for level in levels[:2] if level.side is not None), None)
        if not own and direction and side is not None:
            own = direction[side]
        return cls(
            next(filter(None, (level.part for level in levels)), None),
            direction,
            own,
            side == 1,
            [language for level in levels for language in level.languages],
            tuple(
                (level.rest, *found)
                for level, found in zip(levels, mentions, strict=True)
                if level.rest or found
            ),
            any(word in _OUTPUTS for level in levels[:-1] for word in level.rest),
        )


def _direction(mentions: Iterable[Sequence[str]]) -> Direction | None:
    return next(((found[0], found[1]) for found in mentions if len(found) == len(set(found)) == 2), None)


def _language(word: str) -> str | None:
    lower = word.lower()
    if lower in _PLAIN_WORDS.split() or lower in _SIDES[0] | _SIDES[1]:
        return None
    if any(form.fullmatch(lower) for form in _PARTS.values()):
        return None
    return lower if is_language_code(lower) else language_named(word)
