"""Building the archive that is sent to the organisers."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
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
class Delivery:
    team: str
    primary: Sequence[Record]
    contrastive: Sequence[Record]
    test: str | None = None
    description: Path | None = None


def pack(delivery: Delivery, workspace: Workspace, folder: Path, overwrite: bool) -> Packed:
    """The archive appears only once it has passed the validation that organisers would run."""
    if safe_name(delivery.team) != delivery.team:
        raise UsageError(
            f"'{delivery.team}' cannot be part of a file name. Use --team {safe_name(delivery.team)}"
        )
    files, targets = _contents(delivery, workspace)
    if delivery.description:
        files.append(File(targets[0].task.submission.description, File.open(delivery.description).data))
    path, data = folder / f"{delivery.team}.zip", archive.build(delivery.team, files)
    with tempfile.TemporaryDirectory() as scratch:
        (draft := Path(scratch, path.name)).write_bytes(data)
        found = inspect(draft, targets).problems
    problems = [replace(own, file=own.file.replace(str(draft), path.name)) for own in found]
    if errors := [str(problem) for problem in problems if problem.level == "error"]:
        raise HarnessError("\n".join(["The archive would be invalid, so it was not written.", *errors[:10]]))
    if path.exists() and not overwrite and path.read_bytes() != data:
        raise HarnessError(f"{path} already holds another archive. Choose another folder, or pass --force.")
    with replacing(path) as file:
        file.write(data)
    return Packed(path, [file.name for file in files], problems)


def _contents(delivery: Delivery, workspace: Workspace) -> tuple[list[File], list[Target]]:
    texts: dict[str, str] = {}
    targets: dict[str, Target] = {}
    sent: Counter[tuple[str, str]] = Counter()
    runs = [(names.PRIMARY, run) for run in delivery.primary]
    runs += [(names.CONTRASTIVE, run) for run in delivery.contrastive]
    for role, run in runs:
        if run.status != "finished":
            raise HarnessError(f"{run.id} has not finished: it is {run.status}.")
        answered = [name for name in run.tests if name != DEV]
        slot = Slot(workspace, run, one_test_name(answered, delivery.test, run.id))
        task, test = kept_task(slot.folder), workspace.test_set(slot.result)
        direction = names.stem(task, "", "")
        target = targets.setdefault(direction, Target(task, slot.name, test))
        if target.test.sources_hash != test.sources_hash:
            raise HarnessError(f"{run.id} answers other sources than another run for {task.name} does.")
        sent[direction, role] += 1
        if role == names.CONTRASTIVE:
            role += str(sent[direction, role])
        elif sent[direction, role] > 1:
            raise HarnessError(f"{task.name} has two primary runs. Send one of them with --contrastive.")
        writer = formats.FORMATS[test.format]
        template = names.MERGED if test.format == "jsonl" else None
        name = names.stem(task, delivery.team, role, template) + writer.SUFFIX
        system = delivery.team if role == names.PRIMARY else f"{delivery.team}-{role}"
        texts[name] = texts.get(name, "") + writer.write(test, slot.read(test), system)
    return [File(name, text.encode()) for name, text in texts.items()], list(targets.values())
