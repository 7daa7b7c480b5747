"""Building the archive that is sent to the organisers, from the task as it is now."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness.core.errors import HarnessError, UsageError
from harness.core.files import safe_name, write_bytes
from harness.core.task import Task
from harness.core.testset import DEV
from harness.evaluation.repair import find_test_set, require_test_set
from harness.evaluation.score import read_submission
from harness.tasks.find import current_tasks, find_task, kept_task, one_test_name
from harness.tasks.load import load_test
from harness.workspace.run import StoredRun
from harness.workspace.storage import Storage
from submissions import archive, formats, names
from submissions.base import File, Problem
from submissions.validation import Target, inspect


@dataclass(frozen=True)
class Archive:
    path: Path
    files: list[str]
    warnings: list[Problem]
    drafts: Sequence[Path] = ()
    """With `best`: the drafts of the system description."""


@dataclass(frozen=True)
class Choice:
    """A run to send, as `primary` or `contrastive`, and what it must answer."""

    run: StoredRun
    role: str
    target: Target

    @property
    def is_answered(self) -> bool:
        result = self.run.record.tests.get(self.target.test_name)
        return result is not None and result.sources_hash == self.target.test.sources_hash


def choose(run: StoredRun, role: str, task: Task | None, test: str | None, storage: Storage) -> Choice:
    """Without a `task`, the run's own is looked up."""
    if run.record.status != "finished":
        raise HarnessError(f"{run.id} has not finished: it is {run.record.status}.")
    if run.record.withdrawn:
        storage.progress.warn(f"{run.id} is withdrawn from the boards. It is packed, since you named it.")
    if successor := storage.replacements().get(run.id):
        storage.progress.warn(f"{run.id} was replaced by {successor}. It is packed, since you named it.")
    tasks = [task] if task else list(current_tasks(run, storage))
    if not tasks:
        return Choice(run, role, _as_stored(run, test, storage))
    offered = {name: owner for owner in reversed(tasks) for name in owner.test}
    for name, result in () if task else run.record.tests.items():
        if result.task and name not in offered:  # It was added from a task of another name.
            offered[name] = find_task(result.task, storage)
    name = one_test_name(list(offered), test, tasks[0].name)
    one_test_name(list(offered[name].test), name, offered[name].name)
    target = Target(offered[name], name, load_test(offered[name], name, references=False))
    for other in (other for other in tasks if other is not target.task and name in other.test):
        if load_test(other, name, references=False).sources_hash != target.test.sources_hash:
            raise HarnessError(
                f"{target.task.file} and {other.file} have different sources for {name}. "
                "Say which is right, with --task FILE."
            )
    return Choice(run, role, target)


def require_team_name(team: str) -> None:
    if safe_name(team) != team:
        raise UsageError(f"'{team}' cannot be part of a file name. Use --team {safe_name(team)}")


def pack(
    team: str,
    choices: Sequence[Choice],
    description: Path | None,
    folder: Path,
    overwrite: bool,
    storage: Storage,
) -> Archive:
    """The archive appears only once it has passed the validation that organisers would run."""
    files, targets = _contents(team, choices, storage)
    if description:
        files.append(File(targets[0].task.submission.description, File.open(description).data))
    path, data = folder / f"{team}.zip", archive.build(team, files)
    with tempfile.TemporaryDirectory() as scratch:
        (draft := Path(scratch, path.name)).write_bytes(data)
        found = inspect(draft, targets).problems
    problems = [replace(problem, file=problem.file.replace(str(draft), path.name)) for problem in found]
    if errors := [str(problem) for problem in problems if problem.level == "error"]:
        raise HarnessError("\n".join(["The archive would be invalid, so it was not written.", *errors[:10]]))
    if path.exists() and not overwrite and path.read_bytes() != data:
        raise HarnessError(f"{path} already holds another archive. Choose another folder, or pass --force.")
    write_bytes(path, data)
    return Archive(path, [file.name for file in files], problems)


def _as_stored(run: StoredRun, test: str | None, storage: Storage) -> Target:
    name = one_test_name([name for name in run.record.tests if name != DEV], test, run.id)
    storage.progress.warn(
        f"The task file of {run.record.task} is gone, so {run.id} is packed as it was stored. "
        "To check it against the test set as it is now, pass --task."
    )
    return Target(kept_task(run), name, require_test_set(run, name, storage))


def _contents(team: str, choices: Sequence[Choice], storage: Storage) -> tuple[list[File], list[Target]]:
    texts: dict[str, str] = {}
    targets: dict[tuple[str, str | None], Target] = {}
    sent: Counter[tuple[Target, str]] = Counter()
    for choice in choices:
        run, role, task = choice.run, choice.role, choice.target.task
        target = targets.setdefault((task.source, task.target or task.name), choice.target)
        if not choice.is_answered or target.test.sources_hash != choice.target.test.sources_hash:
            raise HarnessError(
                f"{run.id} answers other sources than {target.test_name} of {target.task.name} has now."
            )
        sent[target, role] += 1
        if role == names.CONTRASTIVE:
            role += str(sent[target, role])
        elif sent[target, role] > 1:
            raise HarnessError(f"{task.name} has two primary runs. Send one of them with --contrastive.")
        test, writer = target.test, formats.FORMATS[target.test.format]
        is_merged = test.format == "jsonl"
        name = names.file_name(task, team, role, writer.SUFFIX, names.MERGED if is_merged else None)
        if name in texts and not is_merged:
            raise HarnessError(
                f"Two runs would be named {name}. Change `name` under [submission] in the task file."
            )
        answered = find_test_set(run, choice.target.test_name, storage) or test
        outputs = read_submission(run, choice.target.test_name, answered)
        system = team if role == names.PRIMARY else f"{team}-{role}"
        texts[name] = texts.get(name, "") + writer.write(test, outputs, system)
    return [File(name, text.encode()) for name, text in texts.items()], list(targets.values())
