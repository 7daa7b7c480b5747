"""Warnings about output that is valid but probably not what its sender meant."""

import re
from collections.abc import Iterator

from harness.core.languages import main_script, usual_script
from harness.core.loops import is_looping
from harness.core.testset import TestSet
from submissions.alignment import find_misalignment
from submissions.base import File, Output, Problem

_SUBWORD_MARK = re.compile(r"\w@@(?: |$)|\u2581|</w>|<unk>|\u2047|</s>")
_SENTENCE_WORDS = 4
"""Shorter lines may be names or numbers, which rightly stay as they are."""


def warnings(file: File, test: TestSet, output: Output) -> Iterator[Problem]:
    if test.format == "labels":
        return
    script = usual_script(str(test.target))
    for source, text, line in zip(test.sources, output.segments, output.lines, strict=True):
        is_sentence = len(text.split()) >= _SENTENCE_WORDS
        if source.strip() and not text.strip():
            yield file.warning("blank", line, "the output is blank, but the source is not.")
        elif is_sentence and text.split() == source.split():
            yield file.warning("copied", line, "the output is the source itself.")
        elif is_sentence and script and (found := main_script([text])) not in (None, script):
            yield file.warning("script", line, f"it is in {found} script, but {test.target} uses {script}.")
        if is_looping(text) and not is_looping(source):
            yield file.warning("looping", line, "the output repeats itself.")
        if (mark := _SUBWORD_MARK.search(text)) and not _SUBWORD_MARK.search(source):
            yield file.warning("subwords", line, f"a subword mark is left in: {mark[0].strip()}")
    if found_at := find_misalignment(test.sources, output.segments):
        yield file.warning("misaligned", output.lines[found_at.index], found_at.message)
