"""How validation's findings look in a terminal."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from submissions.base import Problem

_BRIEF = 5


def problem_lines(problems: Sequence[Problem], every: bool) -> Iterator[tuple[str, str]]:
    """(text, style): each file, then each finding once with its lines. Unless `every`, only the first few."""
    files: dict[str, dict[tuple[str, str], list[Problem]]] = defaultdict(lambda: defaultdict(list))
    for problem in problems:
        files[problem.file][problem.level, problem.code].append(problem)
    for file, kinds in files.items():
        yield file, "bold"
        for (level, code), found in kinds.items():
            shown, style = found if every else found[:_BRIEF], "red" if level == "error" else "yellow"
            places: dict[str, list[str]] = defaultdict(list)
            for problem in shown:
                places[problem.message] += [str(problem.line)] if problem.line else []
            for message, lines in places.items():
                where = f", line{'s' * (len(lines) > 1)} {', '.join(lines)}" if lines else ""
                yield f"  {level}{where}: {message} ({code})", style
            if more := len(found) - len(shown):
                yield f"  and {more:,} more ({code}); harness validate lists all.", "dim"
