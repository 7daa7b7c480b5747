"""Naming a run without doubt: by id, by name, or by name and task."""

from collections import defaultdict
from collections.abc import Iterable

from harness.core.errors import HarnessError, suggest
from harness.workspace.record import Record
from harness.workspace.run import StoredRun
from harness.workspace.storage import Storage


def find_run(storage: Storage, reference: str, task: str | None = None) -> StoredRun:
    """The one run with this id, this name, an id that starts so, or this part of its file's name."""
    return only_run(reference, matching_runs(storage, reference, task))


def find_seeds(storage: Storage, reference: str, task: str | None) -> list[StoredRun]:
    """Like `find_run`, but a name may also stand for one row of a board: runs that differ only in seed."""
    matches = {run.id: run for run in matching_runs(storage, reference, task)}
    records = [run.record for run in matches.values()]
    rows = configurations(
        r for r in records if r.name == reference and r.status == "finished" and not r.withdrawn
    )
    if len(rows) == 1:
        return [matches[record.id] for record in rows[0]]
    return [only_run(reference, list(matches.values()))]


def configurations(records: Iterable[Record]) -> list[list[Record]]:
    """Runs, oldest first, grouped by all but their seed. A seed that was run again counts by its latest.

    Where one seed was run under two names, each name is a group, so that neither vanishes.
    """
    groups: dict[object, list[Record]] = defaultdict(list)
    for record in records:
        groups[record.task, record.fingerprint, record.team].append(record)
    rows: dict[object, dict[int | None, Record]] = defaultdict(dict)
    for key, group in groups.items():
        by_name = len({(record.seed, record.name) for record in group}) > len(
            {record.seed for record in group}
        )
        for record in group:
            rows[key, record.name if by_name else None][record.seed] = record
    return [list(seeds.values()) for seeds in rows.values()]


def matching_runs(storage: Storage, reference: str, task: str | None = None) -> list[StoredRun]:
    """At least one. Of files with one name, those that a later one has replaced are left out."""
    matches = [storage.run(reference)] if reference in storage.run_ids() else _by_name(storage, reference)
    if not (within := [run for run in matches if task in (None, run.record.task)]):
        tasks = ", ".join(dict.fromkeys(run.record.task for run in matches))
        raise HarnessError(f"'{reference}' is not a run of {task}, but of {tasks}.")
    replaced = storage.replacements() if len(within) > 1 else {}
    return [run for run in within if run.id not in replaced] or within


def only_run(reference: str, matches: list[StoredRun]) -> StoredRun:
    if len(matches) > 1:
        several_tasks = len({run.record.task for run in matches}) > 1
        way = "Add --task, or give its id" if several_tasks else "Give its id"
        lines = "".join(f"\n  {run.id}  {_particulars(run.record)}" for run in matches)
        raise HarnessError(f"'{reference}' could be any of these runs. {way}:{lines}")
    return matches[0]


def _by_name(storage: Storage, reference: str) -> list[StoredRun]:
    runs = storage.runs()
    named = [run for run in runs if run.record.name == reference]
    begun = [run for run in runs if reference and run.id.startswith(reference)]
    # A submitted file is often known by a part of its name: UEdin, for newstest2021.hyp.UEdin.en.
    files = [
        run for run in runs if run.record.origin == "submitted" and f".{reference}." in f".{run.record.name}."
    ]
    if matches := named or begun or files:
        return matches
    hint = suggest(reference, (run.record.name for run in runs))
    raise HarnessError(f"There is no run '{reference}' in {storage.root}. {hint}")


def _particulars(record: Record) -> str:
    origin = record.name if record.seed is None else f"seed {record.seed}"
    direction = f"{record.source} to {record.target or 'labels'}"
    return f"{record.task} ({direction}), {origin}, {record.status}, {record.created[:16]}"
