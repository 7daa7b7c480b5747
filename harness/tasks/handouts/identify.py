"""Telling what one file is, from its name, its headings and its text, or from the user's word."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from statistics import fmean

from harness.core.errors import UsageError
from harness.core.readers import headers, tables
from harness.core.readers.lines import filled_length, read_lines, suffix_of
from harness.core.spool import digest_lines
from harness.core.task import CorpusSpec
from harness.tasks.corpus import read_columns
from harness.tasks.handouts.corpora import Found, Side, UnclearError
from harness.tasks.handouts.evidence import Sample
from harness.tasks.handouts.files import Handout
from harness.tasks.handouts.names import Clues, Words

_TITLE_ROWS = 4
_LEAST_LETTERS = 6
"""In the mean cell of a column of sentences. Ids and counts have fewer."""


@dataclass(frozen=True)
class Statement:
    """The user's word on a file: `skip`, or `PART:LANGUAGE[,LANGUAGE]`."""

    part: str
    languages: list[str]

    @classmethod
    def parse(cls, text: str) -> "Statement":
        part, _, listed = text.strip().partition(":")
        languages = [code.strip() for code in listed.split(",") if code.strip()]
        sizes = {"skip": (0,), "train": (1, 2), "dev": (1, 2), "test": (1, 2), "ref": (2,)}
        if len(languages) not in sizes.get(part, ()) or len(set(languages)) < len(languages):
            raise UsageError(
                f"--take cannot read '{text}'. Give skip; train, dev or test with the file's languages, "
                "as in train:en,as; or ref:SOURCE,TARGET."
            )
        return cls(part, languages)


def statements(given: Mapping[str, str], files: Sequence[Handout]) -> dict[Handout, Statement]:
    """A key is the end of a file's path, and may hold `*`."""
    stated: dict[Handout, Statement] = {}
    for pattern, text in given.items():
        places = {file: (f"/{file.shown}", file.path.as_posix()) for file in files}
        named = [
            file
            for file, paths in places.items()
            if any(path.endswith(f"/{pattern}") or fnmatchcase(path, f"*/{pattern}") for path in paths)
        ]
        if not named:
            raise UsageError(f"--take names '{pattern}', which is not among the files.")
        stated |= dict.fromkeys(named, Statement.parse(text))
    return stated


def identify(file: Handout, usual_part: str, statement: Statement | None) -> list[Found]:
    """A workbook may hold a corpus on each sheet. What the user states is not checked against the text."""
    clues = Clues.of(file.shown)
    if statement:
        first, *second = statement.languages
        is_reference = statement.part == "ref"
        clues = replace(
            clues,
            part="test" if is_reference else statement.part,
            direction=(first, second[0]) if second else None,
            own=second[0] if is_reference else first,
            is_reference=is_reference,
        )
    elif clues.is_output:
        raise UnclearError("its name says that it is a system's output")
    part = clues.part or ("test" if clues.is_reference else usual_part)
    found = _read(file, replace(clues, part=part), bool(statement))
    return [replace(corpus, is_part_said=clues.part is not None) for corpus in found]


def _read(file: Handout, clues: Clues, stated: bool) -> list[Found]:
    if suffix_of(file.path) not in tables.SUFFIXES:
        lines = [line.strip() for line in read_lines(file.path)]
        return [_one_side(file, lines[: filled_length(lines)], None, clues, stated)]
    sheets = tables.first_rows(file.path)
    if not sheets:
        raise UnclearError("it is empty")
    return [
        _table(file, head, sheet if len(sheets) > 1 else None, clues, stated)
        for sheet, head in sheets.items()
    ]


def _one_side(
    file: Handout, lines: Sequence[str], column: str | int | None, clues: Clues, stated: bool
) -> Found:
    language, sample = clues.own, Sample(lines)
    if not lines:
        raise UnclearError("it is empty")
    if not language and clues.direction and clues.part == "test":
        language = clues.direction[0]
    if not language:
        raise UnclearError("its name does not say which language it is in")
    partner = next((code for code in clues.direction or () if code != language), None)
    if not stated and (objection := sample.objection(language, partner)):
        raise UnclearError(f"by its name it is in {language}. Yet {objection}")
    written = language if stated else sample.as_written(language)
    direction = clues.direction
    if direction and written != language:
        direction = (written, direction[1]) if direction[0] == language else (direction[0], written)
    side = Side(file, written, digest_lines(lines), len(lines), column)
    is_reference = clues.is_reference or (direction is not None and written == direction[1])
    return Found(
        str(clues.part),
        [side],
        direction,
        is_reference,
        clues.nearby,
        clues.stem,
        is_one_way=clues.is_reference,
    )


def _table(file: Handout, head: list[list[str]], sheet: str | None, clues: Clues, stated: bool) -> Found:
    if sheet and not stated:
        named = Words.of(sheet)
        direction = (named.languages[0], named.languages[1]) if len(named.languages) == 2 else clues.direction
        clues = replace(clues, part=named.part or clues.part, direction=direction)
    columns, headings = _text_columns(head)
    if not 0 < len(columns) <= 2:
        raise UnclearError(f"it has {len(columns)} columns of sentences, and a corpus has one or two")
    settings: dict[str, object] = {"sheet": sheet} if sheet else {}
    if isinstance(columns[0], int):
        settings["header"] = _starts_with_header(head, columns)
    keys = dict(zip(("first", "second"), columns, strict=False))
    read = read_columns(CorpusSpec.model_validate({"file": file.path, **settings, **keys}), Counter())
    texts = [read[key][0] for key in keys]
    said = [None if stated else next(iter(heading.languages), None) for heading in headings]
    if len(columns) == 1:
        clues = replace(clues, own=said[0] or clues.own)
        return replace(_one_side(file, texts[0], columns[0], clues, stated), settings=settings, stem=file)
    samples = list(map(Sample, texts))
    if stated and clues.direction:
        languages = list(clues.direction)
    else:
        guessed = _languages(samples, said, headings, clues)
        languages = [sample.as_written(code) for sample, code in zip(samples, guessed, strict=True)]
        if clues.direction and {*clues.direction} == {*guessed}:
            source = guessed.index(clues.direction[0])
            clues = replace(clues, direction=(languages[source], languages[1 - source]))
    rows = sum(map(all, zip(*texts, strict=True)))
    sides = [
        Side(file, language, digest_lines(lines), rows, column)
        for language, lines, column in zip(languages, texts, columns, strict=True)
    ]
    is_one_way = clues.is_reference or any(heading.side == 1 for heading in headings)
    return Found(str(clues.part), sides, clues.direction, is_one_way=is_one_way, settings=settings)


def _text_columns(head: list[list[str]]) -> tuple[list[str | int], list[Words]]:
    """The columns that hold a language, by heading or else by number, and what their headings say."""
    numbers = _sentence_columns(head)
    for cells in (cells for cells in head[:_TITLE_ROWS] if all(map(headers.is_short, cells))):
        read = {cell: Words.of(cell) for cell in cells}
        telling = {
            cell: words
            for cell, words in read.items()
            if (words.languages or words.side is not None) and headers.is_header([cell], words.languages)
        }
        if len(telling) >= 2 or (telling and [cells.index(cell) + 1 for cell in telling] == numbers):
            return list(telling), list(telling.values())
    titles = head[0] if _starts_with_header(head, numbers) else []
    return list(numbers), [Words.of("".join(titles[number - 1 : number])) for number in numbers]


def _sentence_columns(head: list[list[str]]) -> list[int]:
    """Unlike domains or labels, sentences seldom repeat."""
    columns = [["".join(cells[n : n + 1]) for cells in head] for n in range(max(map(len, head)))]
    return [
        number
        for number, cells in enumerate(columns, start=1)
        if fmean(sum(map(str.isalpha, cell)) for cell in cells) >= _LEAST_LETTERS
        and len(set(cells)) > len(cells) / 2
    ]


def _starts_with_header(head: list[list[str]], numbers: Sequence[str | int]) -> bool:
    first, *rest = (["".join(cells[int(n) - 1 : int(n)]) for n in numbers] for cells in head)
    mentioned = [code for cell in first for code in Words.of(cell).languages]
    return headers.has_heading(first, mentioned) or headers.may_be_header(
        first, list(zip(*rest, strict=True))
    )


def _languages(
    samples: Sequence[Sample], said: Sequence[str | None], headings: Sequence[Words], clues: Clues
) -> list[str]:
    """The language of each of two columns. The order in a file's name is no sign of theirs."""
    pool = list(dict.fromkeys([*filter(None, said), *(clues.direction or clues.nearby)]))
    if all(said):
        pool = pool[:2]
    if len(pool) != 2:
        raise UnclearError("neither its name nor its headings say which two languages it has")
    orders = [
        order
        for order in (pool, pool[::-1])
        if all(code in (None, guess) for code, guess in zip(said, order, strict=True))
    ]
    objections = [
        samples[0].objection(first, second) or samples[1].objection(second, first) for first, second in orders
    ]
    fitting = [order for order, objection in zip(orders, objections, strict=True) if not objection]
    if not fitting:
        raise UnclearError(f"it should be {' and '.join(pool)}, but a column is not: {objections[0]}")
    if len(fitting) == 1:
        return fitting[0]
    if clues.direction and {heading.side for heading in headings} == {0, 1}:
        return [clues.direction[heading.side or 0] for heading in headings]
    raise UnclearError(f"nothing tells which column is {pool[0]} and which is {pool[1]}")
