"""Using a trained run on input that arrives later."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.lines import one_line, read_lines
from harness.core.progress import Progress
from harness.core.record import DEV, TRAIN, Record
from harness.core.system import System
from harness.core.task import Task
from harness.core.workspace import Workspace
from harness.runner import machine
from harness.runner.execution import Execution, reopen
from harness.runner.material import load_styles, load_test, overlap
from harness.runner.prediction import kept_plugin, kept_style, predict_lines, revive
from harness.runner.results import Scoring


def predict_file(
    record: Record, path: Path, workspace: Workspace, progress: Progress, device: str
) -> list[str]:
    """Outputs for a file's lines. The run is not changed."""
    lines = [one_line(line) for line in read_lines(path)]
    system = _trained(record, workspace, progress, device)
    before = dict(record.stats)
    outputs = predict_lines(system, record.system, lines, kept_style(workspace.run(record.id)))
    for what, count in record.stats.items():
        if isinstance(count, int) and count != before.get(what):
            progress.note(f"{what.replace('_', ' ').capitalize()}: {count - before.get(what, 0):,}")
    return outputs


def predict_task(record: Record, task: Task, workspace: Workspace, progress: Progress, device: str) -> Record:
    """Add a submission for each of the task's test sets that the run has not answered."""
    if (task.source, task.target) != (record.source, record.target):
        directions = [f"{own.source} to {own.target or 'labels'}" for own in (record, task)]
        raise HarnessError(
            f"{record.id} was trained for {directions[0]}, but {task.name} is {directions[1]}."
        )
    if not task.test:
        raise HarnessError(f"{task.name} has no test set. Add a [test.NAME] table to the task file.")
    if record.status == "running":
        raise HarnessError(f"{record.id} is still running.")
    Scoring.of(task)
    folder, styles = workspace.run(record.id), load_styles(task)
    tests = {name: load_test(task, name) for name in task.test}
    with folder.held():
        record = folder.load()
        for name, test in tests.items():
            replaces = name in record.tests and record.tests[name].sources_hash != test.sources_hash
            if replaces and task.name != record.task:
                raise HarnessError(
                    f"{record.id} has answered another test set named '{name}'. Rename this one."
                )
            if replaces:
                progress.warn(f"The sources of {name} have changed, so its submission is replaced.")
        shared = {name: record.tests[name].overlap for name in tests if name in record.tests}
        with suppress(HarnessError):  # The training data may be gone by now.
            shared |= overlap(task, reopen(record, workspace)[1].data, tests)
        execution = Execution(workspace, record, _trained(record, workspace, progress, device))
        for name, test in tests.items():
            execution.answer(task, name, test, styles.get(name) or kept_style(folder), shared.get(name))
        record.tests = dict(sorted(record.tests.items(), key=lambda item: item[0] == DEV))
        folder.save(record)
    return record


def _trained(record: Record, workspace: Workspace, progress: Progress, device: str) -> System:
    if record.code_hash is None:
        raise HarnessError(f"{record.id} is a submitted file, so it has no model.")
    if TRAIN not in record.steps:
        raise HarnessError(f"{record.id} has not finished training. To carry on: harness resume {record.id}")
    system = revive(kept_plugin(workspace.run(record.id), record), record, workspace, progress)
    system.context = replace(system.context, device=machine.pick_device(device))
    return system
