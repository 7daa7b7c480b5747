"""Carrying a run out, step by step. Each finished step is recorded, and skipped on resume."""

import shutil
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from harness.core import machine
from harness.core.plugin.discovery import Plugin, SystemReference, plugin_errors
from harness.core.plugin.options import secret_values
from harness.core.plugin.system import System
from harness.core.task import Task
from harness.core.testset import DEV
from harness.runner.code_changes import current_plugin
from harness.runner.helpers import WorkspaceHelpers
from harness.runner.load import build_system, load_plugin, load_run_data, load_system, new_context
from harness.runner.log import RunLog, recorded
from harness.runner.plan import Plan
from harness.runner.predict import answer_test
from harness.runner.train import train_system
from harness.tasks.check import unseen_labels
from harness.tasks.load import TaskData
from harness.tasks.novel import keep_novel
from harness.tasks.overlap import overlaps
from harness.workspace.record import TRAIN, overlap_remarks
from harness.workspace.run import StoredRun
from harness.workspace.storage import Storage


def start_run(plan: Plan, storage: Storage) -> StoredRun:
    if machine.torchrun_place()[0] > 0:
        return _share_training(plan, storage)
    with plan.run.editing():
        _carry_out(plan.store(storage), plan.plugin, plan.loaded, storage)
    return plan.run


def resume_run(
    run: StoredRun,
    storage: Storage,
    device: str,
    task: Task | None = None,
    mended: SystemReference | None = None,
) -> StoredRun:
    """Waits while another process has the run."""
    if machine.torchrun_place()[0] > 0:
        run.record.device = machine.pick_device(device)
        return _share_training(
            Plan(load_plugin(run, storage), load_run_data(run, storage, task), run, {}), storage
        )
    with run.editing():
        record = run.record
        if record.status == "finished":
            storage.progress.note(f"{run.id} has already finished")
            return run
        loaded = load_run_data(run, storage, task)
        plugin = current_plugin(run, storage, mended)
        record.status, record.error, record.device = "running", None, machine.pick_device(device)
        run.keep_task(loaded.task.model_dump(mode="json"))
        run.save()
        _carry_out(run, plugin, loaded, storage)
    return run


def _carry_out(run: StoredRun, plugin: Plugin, loaded: TaskData, storage: Storage) -> None:
    record, secrets = run.record, list[str]()
    log = RunLog(run, secrets)
    with recorded(run, log):
        system = load_system(run, plugin, storage, WorkspaceHelpers(storage), str(record.device))
        start = run.start_folder if run.start_folder.is_dir() else None
        system.context = replace(system.context, progress=log, start_dir=start)
        secrets += secret_values(system.options).values()
        log.note(f"Run {run.id}: {record.system} on {record.task}, {record.device}")
        for what, count in loaded.counts.items():
            log.note(f"{what.replace('_', ' ').capitalize()}: {count:,}")
        seen = overlaps(loaded.data, loaded.tests)
        for name, found in seen.items():
            for remark in overlap_remarks(
                name, len(loaded.tests[name].sources), found.sources, found.references, found.dev
            ):
                log.warn(remark)
        for finding in unseen_labels(loaded):
            storage.progress.warn(
                f"{finding.where}: {finding.message}"
            )  # It names test labels, so not in the log.
        if record.only_decodes and not run.has_model:
            began = time.monotonic()
            shutil.copytree(run.start_folder, run.model_folder, dirs_exist_ok=True)
            log.note(f"Nothing is trained: the model is that of {record.parent}.")
            with plugin_errors(f"{record.system} failed in retune", run.model_folder):
                system.retune(loaded.data)
            run.finish_step(TRAIN, began)
        elif not run.has_model:
            log.update("Training")
            began = time.monotonic()
            _train(system, record.system, loaded)
            record.stats["train_seconds"] = record.stats.get("train_seconds") or time.monotonic() - began
            run.finish_step(TRAIN, began)
        for folder in (system.context.checkpoint_dir, run.start_folder):
            shutil.rmtree(folder, ignore_errors=True)
        for name, test in loaded.tests.items():
            style = loaded.styles.get(name, loaded.styles[DEV])
            answer_test(run, system, loaded.task, name, test, style, seen[name])
        keep_novel(record.task, loaded.data.train, loaded.tests, storage)


def _share_training(plan: Plan, storage: Storage) -> StoredRun:
    """What `torchrun`'s other processes do: take their part in training, and keep nothing."""
    record = plan.run.record
    if plan.plugin.system.distributed and not (plan.run.has_model or record.only_decodes):
        with tempfile.TemporaryDirectory() as home:
            context = new_context(
                record, plan.loaded.task.related, Path(home), storage, WorkspaceHelpers(storage)
            )
            start = plan.start or (plan.run.start_folder if record.parent else None)
            context = replace(context, version=plan.plugin.version, start_dir=start)
            _train(
                build_system(plan.plugin, {**record.options, **plan.secrets}, context),
                record.system,
                plan.loaded,
            )
    return plan.run


def _train(system: System, name: str, loaded: TaskData) -> None:
    rank, world_size = machine.torchrun_place() if system.distributed else (0, 1)
    system.context = replace(system.context, rank=rank, world_size=world_size)
    train_system(system, name, loaded.data)
