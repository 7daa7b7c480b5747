"""One segment or one label a line: the Indic task's format, and ours for classification."""

from collections.abc import Sequence

from harness.core.errors import suggest
from harness.core.testset import TestSet
from submissions.base import File, Output, Reading

SUFFIX = ".txt"


def write(test: TestSet, outputs: Sequence[str], system: str) -> str:
    text = "".join(f"{line}\n" for line in outputs)
    return f"\ufeff{text}" if text.startswith("\ufeff") else text  # Readers take the first as a mark.


def read(file: File, test: TestSet) -> Reading:
    lines, wanted = [line.rstrip() for line in file.lines()], len(test.sources)
    if len(lines) != wanted:
        message = f"it has {len(lines):,} lines but the test set has {wanted:,}."
        if len(lines) > wanted and not any(lines[wanted:]):
            message += " Delete the blank lines at its end."
        return Reading(problems=[file.error("line-count", min(len(lines), wanted) + 1, message)])
    problems = []
    if test.format == "labels":
        lines, known = [line.strip() for line in lines], set(test.labels)
        problems = [
            file.error(
                "label", number, f"'{label[:40]}' is not one of the task's labels. {suggest(label, known)}"
            )
            for number, label in enumerate(lines, start=1)
            if known and label not in known
        ]
    return Reading([Output(None, lines, list(range(1, wanted + 1)))], problems)
