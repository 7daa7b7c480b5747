"""Submission file names, such as `TEAM_primary_as_to_en.txt`."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from harness.core.files import safe_name
from harness.core.task import Task

PRIMARY, CONTRASTIVE = "primary", "contrastive"
MERGED = "{team}_{role}"
"""The name of a JSONL file that covers several directions."""
_ROLE = f"(?P<role>{PRIMARY}|{CONTRASTIVE}[1-9]?)"


@dataclass(frozen=True)
class Sender:
    team: str
    role: str


def pattern(task: Task) -> str:
    usual = "{team}_{role}_{source}_to_{target}" if task.target else "{team}_{role}_{task}"
    return task.submission.name or usual


def stem(task: Task, team: str, role: str, template: str | None = None) -> str:
    fields = {"source": task.source, "target": task.target, "task": safe_name(task.name)}
    return (template or pattern(task)).format(team=safe_name(team), role=role, **fields)


def parse(name: str, task: Task, template: str | None = None) -> Sender | None:
    """Who sent a file, if it is named for this task. All that the rest leaves over is the team."""
    literal = re.escape(
        stem(task, "TEAM", "{role}", (template or pattern(task)).replace("{team}", "{{team}}"))
    )
    expression = literal.replace(r"\{team\}", "(?P<team>.+)").replace(r"\{role\}", _ROLE)
    match = re.fullmatch(expression, PurePosixPath(name).stem, re.IGNORECASE)
    return Sender(match["team"], match["role"].lower()) if match else None


def states_a_direction(name: str) -> bool:
    return re.fullmatch(f".+_{_ROLE}_.+_to_.+", PurePosixPath(name).stem, re.IGNORECASE) is not None
