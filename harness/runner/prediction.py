"""Asking a system for outputs, and holding it to one clean line for each input."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from harness.core.errors import HarnessError
from harness.core.lines import one_line
from harness.core.progress import Progress
from harness.core.record import Record
from harness.core.spelling import Style
from harness.core.system import System
from harness.core.workspace import RunFolder, Workspace
from harness.runner.building import context_for, rebuilt
from harness.runner.planning import PLUGIN_FOLDER, STYLE_FILE
from harness.runner.plugins import Plugin, blamed, find_plugin
from harness.runner.tasks import kept_task

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def kept_plugin(folder: RunFolder, record: Record) -> Plugin:
    copy = folder.path / PLUGIN_FOLDER / f"{record.system}.py"
    return find_plugin(str(copy) if copy.exists() else record.system)


def kept_style(folder: RunFolder) -> Style:
    return Style(**json.loads((folder.path / STYLE_FILE).read_bytes()))


def revive(plugin: Plugin, record: Record, workspace: Workspace, progress: Progress) -> System:
    """The run's system, with its recorded options."""
    folder = workspace.run(record.id)
    context = context_for(record, kept_task(folder).related, folder.path, workspace, progress)
    return rebuilt(plugin, record, context)


def predict_lines(system: System, name: str, lines: Sequence[str], style: Style) -> list[str]:
    """One line out for each line in. In translation a blank line stays blank, unseen by the system."""
    system.context = context = replace(system.context, style=style)
    asked = [index for index, line in enumerate(lines) if line.strip() or context.target is None]
    with blamed(f"{name} failed in predict"):
        answer: object = system.predict([lines[index] for index in asked]) if asked else []
        if isinstance(answer, str | bytes | Mapping | set) or not isinstance(answer, Iterable):
            kind = "None" if answer is None else f"one {type(answer).__name__}"
            raise HarnessError(f"{name}'s predict returned {kind}, not a list of {len(asked):,} strings.")
        answers = list(answer)
    if len(answers) != len(asked):
        raise HarnessError(f"{name}'s predict returned {len(answers):,} lines for {len(asked):,} inputs.")
    outputs = [""] * len(lines)
    for index, text in zip(asked, answers, strict=True):
        if not isinstance(text, str):
            raise HarnessError(
                f"{name}'s predict returned {type(text).__name__} for line {index + 1}, not a string."
            )
        single = one_line(text)
        outputs[index], replaced = _NOT_TEXT.subn("\ufffd", single)
        context.count("line_breaks_replaced", single != text)
        context.count("characters_replaced", replaced)
    return outputs
