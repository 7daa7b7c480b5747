"""Finding a task by path or by name, and keeping copies of it."""

import json
from pathlib import Path

from harness.core.errors import HarnessError, UsageError, suggest
from harness.core.files import folder_name, write_json, write_text
from harness.core.task import Task, load_task
from harness.core.workspace import RunFolder, Workspace
from harness.runner import demos


def find_task(reference: str, workspace: Workspace, remember: bool = False) -> Task:
    """`reference` is a task file, the name of a task that the workspace has seen, or a demo's."""
    path, seen = Path(reference), workspace.root / "tasks"
    if not path.is_file() and path.suffix != ".toml":
        entry = seen / f"{folder_name(reference)}.json"
        if entry.exists():
            known = json.loads(entry.read_bytes())
            path = Path(known["file"])
            if not path.is_file() or load_task(path).name != reference:
                return Task.model_validate(known["task"])
        elif reference in demos.NAMES:
            return load_task(demos.write_demo(reference, workspace.cache / reference))
        else:
            names = [json.loads(entry.read_bytes())["task"]["name"] for entry in seen.glob("*.json")]
            hint = suggest(reference, [*names, *demos.NAMES])
            raise HarnessError(
                f"'{reference}' is neither a task file nor a task that this workspace knows. {hint}"
            )
    task = load_task(path)
    if remember:
        known = {"file": str(path.resolve()), "task": task.model_dump(mode="json")}
        write_json(seen / f"{folder_name(task.name)}.json", known)
    return task


def one_test_name(names: list[str], wanted: str | None, owner: str) -> str:
    """The test set that is meant. It is never guessed."""
    if wanted is None and len(names) != 1:
        if not names:
            raise HarnessError(f"{owner} has no test set. Add a [test.NAME] table to the task file.")
        raise UsageError(f"{owner} has several test sets. Choose one with --test: {', '.join(names)}.")
    if wanted is not None and wanted not in names:
        raise HarnessError(f"{owner} has no test set '{wanted}'. {suggest(wanted, names)}")
    return wanted or names[0]


def keep_task(folder: RunFolder, task: Task) -> None:
    write_text(folder.task_file, task.model_dump_json(indent=1))


def kept_task(folder: RunFolder) -> Task:
    return Task.model_validate_json(folder.task_file.read_bytes())
