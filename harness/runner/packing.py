"""Building the archive that is sent to the organisers."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.core.errors import HarnessError, UsageError
from harness.core.files import replacing, safe_name
from harness.core.record import DEV, Record
from harness.core.workspace import Workspace
from harness.runner.results import Slot
from harness.runner.tasks import kept_task, one_test_name
from submissions import archive, formats, names
from submissions.base import File, Problem
from submissions.validation import Target, inspect


@dataclass(frozen=True)
class Packed:
    path: Path
    files: list[str]
    warnings: list[Problem]


@dataclass(frozen=True)
class Order:
    team: str
    primary: Sequence[Record]
    contrastive: Sequence[Record]
    test: str | None = None
    description: Path | None = None


def pack(order: Order, workspace: Workspace, folder: Path, overwrite: bool) -> Packed:
    """The archive appears only once it has passed the validation that organisers would run."""
    if safe_name(order.team) != order.team:
        raise UsageError(f"'{order.team}' cannot be part of a file name. Use --team {safe_name(order.team)}")
    files, targets = _contents(order, workspace)
    if order.description:
        files.append(File(targets[0].task.submission.description, File.open(order.description).data))
    path, data = folder / f"{order.team}.zip", archive.build(order.team, files)
    with tempfile.TemporaryDirectory() as scratch:
        (draft := Path(scratch, path.name)).write_bytes(data)
        found = inspect(draft, targets).problems
    problems = [
        Problem(p.file.replace(str(draft), path.name), p.level, p.code, p.line, p.message) for p in found
    ]
    if errors := [str(problem) for problem in problems if problem.level == "error"]:
        raise HarnessError("\n".join(["The archive would be invalid, so it was not written.", *errors[:10]]))
    if path.exists() and not overwrite and path.read_bytes() != data:
        raise HarnessError(f"{path} already holds another archive. Choose another folder, or pass --force.")
    with replacing(path) as file:
        file.write(data)
    return Packed(path, [file.name for file in files], problems)


def _contents(order: Order, workspace: Workspace) -> tuple[list[File], list[Target]]:
    texts: dict[str, str] = {}
    targets: dict[str, Target] = {}
    sent: Counter[tuple[str, str]] = Counter()
    runs = [(names.PRIMARY, run) for run in order.primary] + [
        (names.CONTRASTIVE, run) for run in order.contrastive
    ]
    for role, run in runs:
        if run.status != "finished":
            raise HarnessError(f"{run.id} has not finished: it is {run.status}.")
        slot = Slot(
            workspace, run, one_test_name([name for name in run.tests if name != DEV], order.test, run.id)
        )
        task, test = kept_task(slot.folder), workspace.test_set(slot.result)
        direction = names.stem(task, "", "")
        if (
            targets.setdefault(direction, Target(task, slot.name, test)).test.sources_hash
            != test.sources_hash
        ):
            raise HarnessError(f"{run.id} answers other sources than another run for {task.name} does.")
        sent[direction, role] += 1
        if role == names.CONTRASTIVE:
            role += str(sent[direction, role])
        elif sent[direction, role] > 1:
            raise HarnessError(f"{task.name} has two primary runs. Send one of them with --contrastive.")
        writer = formats.FORMATS[test.format]
        name = (
            names.stem(task, order.team, role, names.MERGED if test.format == "jsonl" else None)
            + writer.SUFFIX
        )
        system = order.team if role == names.PRIMARY else f"{order.team}-{role}"
        texts[name] = texts.get(name, "") + writer.write(test, slot.read(test), system)
    return [File(name, text.encode()) for name, text in texts.items()], list(targets.values())
