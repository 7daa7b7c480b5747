"""The general task's JSONL, 2025 and 2026: one document a line, several target languages a file."""

import json
from collections.abc import Sequence
from typing import Any

from harness.core.errors import FileError, suggest
from harness.core.languages import base_language
from harness.core.rows import json_objects
from harness.core.testset import TestSet
from submissions import documents
from submissions.base import File, Reading, Segment, align, unique_ids

SUFFIX = ".jsonl"


def read_test(file: File, source: str, target: str) -> TestSet:
    """The documents in the task's direction. `cs` matches `cs_CZ` where that is the only such code."""
    rows = list(json_objects(file.lines(), file.name))
    codes = {_string(file, number, row, "tgt_lang") for number, row in rows}
    matching = {target} & codes or {code for code in codes if base_language(code) == target.lower()}
    if len(matching) != 1:
        raise FileError(
            file.name, f"no one tgt_lang in it is the task's target '{target}'. {suggest(target, codes)}"
        )
    (code,) = matching
    rows = [
        (number, row)
        for number, row in rows
        if row["tgt_lang"] == code
        and base_language(str(row.get("src_lang") or source)) == base_language(source)
    ]
    if not rows:
        raise FileError(
            file.name, f"no document into '{code}' has the task's source '{source}' as its src_lang."
        )
    sources = [
        Segment((_string(file, n, row, "doc_id"), ""), _string(file, n, row, "src_text", "source_doc"), n)
        for n, row in rows
    ]
    answers = [_reference(row) for _, row in rows]
    scored = [answer for answer in answers if answer is not None]
    return TestSet(
        "jsonl",
        source,
        target,
        [segment.text for segment in sources],
        [scored] if scored else [],
        unscored=[index for index, answer in enumerate(answers) if scored and answer is None],
        ids=unique_ids(file, sources),
        skeleton=code,
    )


def write(test: TestSet, outputs: Sequence[str], system: str) -> str:
    rows = (
        {"doc_id": doc, "tgt_lang": test.skeleton, "hypothesis": text}
        for (doc, _), text in zip(test.ids, outputs, strict=True)
    )
    lines = "".join(f"{json.dumps(row, ensure_ascii=False)}\n" for row in rows)
    return lines.translate({code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)})


def read(file: File, test: TestSet) -> Reading:
    reading = align(file, test, None, own_rows(file, test))
    for output in reading.outputs:
        for text, source, line in zip(output.segments, test.sources, output.lines, strict=True):
            (found, kind), (wanted, _) = documents.shape(text, source), documents.shape(source, source)
            if found != wanted:
                message = f"the hypothesis has {found} {kind} but its source has {wanted}."
                reading.problems.append(file.error("structure", line, message))
    return reading


def own_rows(file: File, test: TestSet) -> list[Segment]:
    """The file's documents for this test set. The others belong to other directions."""
    known, rows = set(test.ids), []
    for number, row in json_objects(file.lines(), file.name):
        key = (_string(file, number, row, "doc_id"), "")
        if key in known and row.get("tgt_lang") in (None, test.skeleton):
            rows.append(Segment(key, _string(file, number, row, "hypothesis"), number))
    return rows


def _string(file: File, line: int, row: dict[str, Any], *keys: str) -> str:
    for key in keys:
        if isinstance(value := row.get(key), str):
            return value
    raise FileError(file.name, f"it needs a string for {' or '.join(map(repr, keys))}.", line)


def _reference(row: dict[str, Any]) -> str | None:
    match row:
        case {"refs": {"refA": {"ref": str(text)}}}:
            return text
    return None
