"""Validation's findings as lines of text."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from submissions.base import Problem

_BRIEF = 5


def summary_lines(problems: Sequence[Problem], brief: bool) -> Iterator[tuple[str, str]]:
    """(kind, text): each `file`, then each `error` or `warning` once with its lines. `brief` gives a few."""
    files: dict[str, dict[tuple[str, str], list[Problem]]] = defaultdict(lambda: defaultdict(list))
    for problem in problems:
        files[problem.file][problem.level, problem.code].append(problem)
    for file, kinds in files.items():
        yield "file", file
        for (level, code), found in kinds.items():
            shown = found[:_BRIEF] if brief else found
            places: dict[str, list[int]] = defaultdict(list)
            for problem in shown:
                places[problem.message] += [problem.line] if problem.line else []
            for message, lines in places.items():
                yield level, f"  {level}{_where(lines)}: {message} ({code})"
            if more := len(found) - len(shown):
                yield "more", f"  and {more:,} more ({code}); harness validate lists all."


def _where(lines: Sequence[int]) -> str:
    """As in `, lines 3–9, 12`."""
    ordered = sorted(set(lines))
    stretches = [
        [n for _, n in group] for _, group in groupby(enumerate(ordered), lambda item: item[1] - item[0])
    ]
    ranges = ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in stretches)
    return f", {'lines' if len(ordered) > 1 else 'line'} {ranges}" if ordered else ""
