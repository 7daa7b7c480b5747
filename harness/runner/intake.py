"""Files made elsewhere: validating and storing them, and scoring stored submissions again."""

from collections.abc import Sequence
from contextlib import ExitStack

from harness.core.errors import HarnessError, UsageError
from harness.core.files import blocks, digest
from harness.core.progress import Progress
from harness.core.record import DEV, Record
from harness.core.task import Task
from harness.core.testset import TestSet
from harness.core.workspace import Workspace
from harness.runner import machine
from harness.runner.material import load_material, load_test
from harness.runner.results import Scoring, Slot, score_slots
from harness.runner.tasks import keep_task, one_test_name
from submissions.validation import Entry, Target

SUBMITTED = "submitted"
_AT_ONCE = 64
"""Runs that are locked and scored together. Each lock is an open file."""


def targets_of(tasks: Sequence[Task], test: str | None, references: bool) -> list[Target]:
    names = [one_test_name(list(task.test), test, task.name) for task in tasks]
    return [
        Target(task, name, load_test(task, name, references=references))
        for task, name in zip(tasks, names, strict=True)
    ]


def submit(
    entries: Sequence[Entry], workspace: Workspace, team: str | None, name: str | None
) -> list[Record]:
    """Store valid entries. Sending the same output under the same names again gives the same run."""
    if name and len(entries) > 1:
        raise UsageError(f"--name names one entry, but these files hold {len(entries)}.")
    records = [_record(entry, team, name) for entry in entries]
    by_id = {record.id: (entry, record) for entry, record in zip(entries, records, strict=True)}
    for target in dict.fromkeys(entry.target for entry in entries):
        own = sorted(run_id for run_id, (entry, _) in by_id.items() if entry.target is target)
        for run_ids in blocks(own, _AT_ONCE):
            with ExitStack() as locks:
                slots = []
                for entry, record in map(by_id.__getitem__, run_ids):
                    folder = workspace.run(record.id)
                    locks.enter_context(folder.held())
                    stored = folder.load() if folder.record_file.exists() else record
                    slot = Slot(workspace, stored, target.test_name)
                    keep_task(folder, target.task)
                    slot.write(target.task, target.test, entry.output.segments, entry.format)
                    slots.append(slot)
                _score_and_save(slots, target.task, target.test)
    return [workspace.run(record.id).load() for record in records]


def rescore(task: Task, workspace: Workspace, progress: Progress) -> list[Record]:
    """Score every stored submission of the task by the task as it is now."""
    runs = [
        record for record in workspace.records() if record.task == task.name and record.status == "finished"
    ]
    if not runs:
        raise HarnessError(f"This workspace has no finished run of {task.name}.")
    trained = any(DEV in record.tests for record in runs)
    tests = load_material(task).tests if trained else {name: load_test(task, name) for name in task.test}
    changed: dict[str, Record] = {}
    for name, test in tests.items():
        if not test.references:
            progress.warn(f"{name} has no references, so it is not scored.")
            continue
        for block in blocks(sorted(record.id for record in runs if name in record.tests), _AT_ONCE):
            with ExitStack() as locks:
                for run_id in block:
                    locks.enter_context(workspace.run(run_id).held())
                slots = [Slot(workspace, workspace.run(run_id).load(), name) for run_id in block]
                slots = [slot for slot in slots if _still_fits(slot, test, progress)]
                _score_and_save(slots, task, test)
                changed |= {slot.record.id: slot.record for slot in slots}
    return list(changed.values())


def set_withdrawn(record: Record, workspace: Workspace, withdrawn: bool) -> Record:
    if record.status == "running":
        raise HarnessError(f"{record.id} is still running.")
    folder = workspace.run(record.id)
    with folder.held():
        record = folder.load()
        record.withdrawn = withdrawn
        folder.save(record)
    return record


def _record(entry: Entry, team: str | None, name: str | None) -> Record:
    task, test, sender = entry.target.task, entry.target.test, entry.sender
    team, role = team or (sender.team if sender else None), sender.role if sender else None
    name = name or entry.output.system or entry.file_name
    fingerprint = digest(
        task.name, entry.target.test_name, test.sources_hash, entry.output.segments, team, role, name
    )
    return Record(
        id=f"{SUBMITTED}-{fingerprint[:10]}",
        name=name,
        system=SUBMITTED,
        task=task.name,
        source=task.source,
        target=task.target,
        rank_by=Scoring.of(task).rank_by,
        fingerprint=fingerprint,
        status="finished",
        team=team,
        role=role,
        versions=machine.versions(),
    )


def _still_fits(slot: Slot, test: TestSet, progress: Progress) -> bool:
    try:
        if slot.result.sources_hash != test.sources_hash:
            raise HarnessError("It answers other sources than the test set now has.")
        slot.read(test)
    except HarnessError as error:
        progress.warn(f"{slot.record.id} keeps its old scores for {slot.name}. {error}")
        return False
    return True


def _score_and_save(slots: Sequence[Slot], task: Task, test: TestSet) -> None:
    score_slots(slots, task, test, parallel=True)
    for slot in slots:
        slot.folder.save(slot.record)
