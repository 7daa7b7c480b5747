"""One segment or one label a line: the Indic task's format, and ours for classification."""

from collections.abc import Sequence

from harness.core.errors import suggest
from harness.core.readers.lines import filled_length, one_line, segments
from harness.core.testset import TestSet
from harness.core.text.labels import LabelSet
from submissions.base import File, Output, Reading

SUFFIX = ".txt"


def write(test: TestSet, outputs: Sequence[str], system: str) -> str:
    text = "".join(f"{line}\n" for line in outputs)
    return f"\ufeff{text}" if text.startswith("\ufeff") else text  # Readers take the first as a mark.


def write_sources(test: TestSet) -> str:
    return write(test, list(map(one_line, test.sources)), "")


def read(file: File, test: TestSet) -> Reading:
    """Blank lines beyond the last segment are no segments."""
    lines, wanted = list(segments(file.lines(), file.name)), len(test.sources)
    filled = filled_length(lines)
    if not filled <= wanted <= len(lines):
        message = f"it has {filled:,} lines but the test set has {wanted:,}."
        return Reading(problems=[file.error("line-count", min(filled, wanted) + 1, message)])
    return with_standard_labels(
        file, test, Reading([Output(None, lines[:wanted], list(range(1, wanted + 1)))])
    )


def with_standard_labels(file: File, test: TestSet, reading: Reading) -> Reading:
    """Labels in the task's own form. One in another form is a warning, and an unknown one an error."""
    if test.format != "labels" or not reading.outputs:
        return reading
    (output,), known = reading.outputs, LabelSet(test.labels)
    written, problems = [label.strip() for label in output.segments], list(reading.problems)
    for label, line in zip(written, output.lines, strict=True):
        if known and label not in known:
            standard, start = known.standard(label), f"'{label[:40]}' is not one of the task's labels."
            if standard in known:
                problems.append(file.warning("label", line, f"{start} Did you mean '{standard}'?"))
            else:
                problems.append(file.error("label", line, f"{start} {suggest(label, test.labels)}"))
    return Reading([Output(None, list(map(known.standard, written)), output.lines)], problems)
