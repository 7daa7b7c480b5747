"""Submission file names, such as `TEAM_primary_as_to_en.txt` or `cni.results.1`."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from harness.core.files import safe_name
from harness.core.task import Task

PRIMARY, CONTRASTIVE = "primary", "contrastive"
MERGED = "{team}_{role}"
"""The name of a JSONL file that covers several directions."""
_FIELDS = {
    "team": "(?P<team>.+)",
    "role": f"(?P<role>{PRIMARY}|{CONTRASTIVE}[1-9]?)",
    "n": "(?P<n>[1-9][0-9]?)",
}
_COPY_MARK = re.compile(r"(?: ?\(\d+\)| - Copy| copy(?: \d+)?)+$")
"""What browsers and desktops add to the name of a second file."""


@dataclass(frozen=True)
class Sender:
    team: str | None
    """None where the task's names hold no team."""
    role: str


def pattern(task: Task) -> str:
    usual = "{team}_{role}_{source}_to_{target}" if task.target else "{team}_{role}_{task}"
    return task.submission.name or usual


def file_name(task: Task, team: str, role: str, suffix: str, template: str | None = None) -> str:
    """`{n}` is 1 for the primary run. A text file whose name ends with that number gets no suffix."""
    template = template or pattern(task)
    number = 1 if role == PRIMARY else 1 + int(role.removeprefix(CONTRASTIVE) or 1)
    name = template.format(team=safe_name(team), role=role, n=number, **_fixed_fields(task))
    return name if suffix == ".txt" and template.endswith(".{n}") else name + suffix


def parse(name: str, task: Task, template: str | None = None) -> Sender | None:
    """Who sent a file, if it is named for this task. All that the rest leaves over is the team."""
    fields = _FIELDS | {key: re.escape(value) for key, value in _fixed_fields(task).items()}
    parts = re.split(r"\{(\w+)\}", template or pattern(task))
    expression = "".join(fields[part] if n % 2 else re.escape(part) for n, part in enumerate(parts))
    candidates = [PurePosixPath(name).stem, name]
    if not (
        match := next(filter(None, (re.fullmatch(expression, c, re.IGNORECASE) for c in candidates)), None)
    ):
        return None
    found = match.groupdict()
    number = int(found.get("n", 1))
    role = found.get("role") or (PRIMARY if number == 1 else f"{CONTRASTIVE}{number - 1}")
    return Sender(found.get("team"), role.lower())


def without_copy_mark(name: str) -> str:
    """`T.zip` for `T (1).zip`."""
    path = PurePosixPath(name)
    return _COPY_MARK.sub("", _COPY_MARK.sub("", path.stem) + path.suffix)


def copy_number(name: str) -> int:
    """How many files of this name had been saved before, by its mark."""
    mark = _COPY_MARK.search(PurePosixPath(name).stem)
    return sum(map(int, re.findall(r"\d+", mark[0]) or ["1"])) if mark else 0


def states_a_direction(name: str) -> bool:
    return re.fullmatch(f".+_{_FIELDS['role']}_.+_to_.+", PurePosixPath(name).stem, re.IGNORECASE) is not None


def _fixed_fields(task: Task) -> dict[str, str]:
    return {"source": task.source, "target": str(task.target), "task": safe_name(task.name)}
