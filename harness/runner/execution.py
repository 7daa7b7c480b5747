"""Carrying a run out, step by step. Each finished step is recorded, and skipped on resume."""

import json
import logging
import random
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from harness.core.errors import HarnessError
from harness.core.files import digest, folder_name, write_json
from harness.core.progress import Progress, log
from harness.core.record import DEV, TEST_SOURCES, TRAIN, Record
from harness.core.spelling import Style
from harness.core.system import System
from harness.core.task import Task
from harness.core.testset import TestSet
from harness.core.workspace import RunFolder, Workspace
from harness.runner import machine
from harness.runner.building import context_for, rebuilt
from harness.runner.material import Material, load_material, overlap
from harness.runner.planning import Plan
from harness.runner.plugins import Plugin, blamed
from harness.runner.prediction import kept_plugin, predict_lines, revive
from harness.runner.results import Slot, score_slots
from harness.runner.tasks import kept_task
from submissions import formats


@dataclass
class Execution:
    workspace: Workspace
    record: Record
    system: System

    @property
    def folder(self) -> RunFolder:
        return self.workspace.run(self.record.id)

    def train(self, material: Material) -> None:
        context = self.system.context
        if TRAIN not in self.record.steps:
            context.progress.update("Training")
            with self._step(TRAIN):
                began = time.monotonic()
                _train(self.system, self.record, material)
                context.stats["train_seconds"] = (
                    context.stats.get("train_seconds") or time.monotonic() - began
                )
        shutil.rmtree(context.checkpoint_dir, ignore_errors=True)

    def answer(self, task: Task, name: str, test: TestSet, style: Style, shared: int | None) -> None:
        """Predict, write, read back and score. The raw predictions outlive a failure after them."""
        slot, record, inputs = Slot(self.workspace, self.record, name), self.record, formats.inputs(test)
        saved = self.folder.path / "predictions" / f"{folder_name(name)}-{digest(inputs, vars(style))}.json"
        if not saved.exists():
            self.system.context.progress.update(f"Predicting {name}")
            with self._step(f"predict {name}"):
                write_json(saved, predict_lines(self.system, record.system, inputs, style))
        self.system.context.progress.update(f"Scoring {name}")
        with self._step(f"score {name}"):
            slot.write(task, test, formats.assemble(test, json.loads(saved.read_bytes())))
            slot.result.overlap = shared
            score_slots([slot], task, test)

    @contextmanager
    def _step(self, name: str) -> Iterator[None]:
        began = time.monotonic()
        yield
        self.record.steps[name] = round(time.monotonic() - began, 3)
        self.folder.save(self.record)


def start(plan: Plan, workspace: Workspace, progress: Progress) -> Record:
    with workspace.run(plan.record.id).held():
        plan.create(workspace)
        return _execute(plan.plugin, plan.material, plan.record, workspace, progress)


def resume(record: Record, workspace: Workspace, progress: Progress, device: str = "auto") -> Record:
    folder = workspace.run(record.id)
    if record.status == "running":
        raise HarnessError(f"{record.id} is still running.")
    with folder.held():
        record = folder.load()
        if record.status == "finished":
            progress.note(f"{record.id} has already finished")
            return record
        plugin, material = reopen(record, workspace)
        if plugin.code_hash != record.code_hash:
            progress.warn(
                f"The code of {plugin.name} has changed since this run began, so it gets a row of its own."
            )
            record.code_hash = plugin.code_hash
            record.fingerprint = digest(record.fingerprint, plugin.code_hash)
        record.status, record.error, record.device = "running", None, machine.pick_device(device)
        folder.save(record)
        return _execute(plugin, material, record, workspace, progress)


def reopen(record: Record, workspace: Workspace) -> tuple[Plugin, Material]:
    folder = workspace.run(record.id)
    material = load_material(kept_task(folder))
    if TEST_SOURCES in record.data_hashes:
        material = material.with_test_sources()
    if changed := [part for part, own in material.hashes.items() if own != record.data_hashes.get(part)]:
        raise HarnessError(
            f"The {changed[0]} data has changed since {record.id} began. Restore it, or start a new run."
        )
    return kept_plugin(folder, record), material


def follow(plugin: Plugin, material: Material, record: Record, workspace: Workspace) -> None:
    """What `torchrun`'s other processes do: share the training, and keep nothing."""
    if plugin.system.distributed and TRAIN not in record.steps:
        with tempfile.TemporaryDirectory() as home:
            context = context_for(record, material.task.related, Path(home), workspace, Progress())
            _train(rebuilt(plugin, record, context), record, material)


def _train(system: System, record: Record, material: Material) -> None:
    rank, world_size = machine.torchrun_place() if system.distributed else (0, 1)
    system.context = context = replace(system.context, rank=rank, world_size=world_size)
    context.model_dir.mkdir(exist_ok=True)
    context.checkpoint_dir.mkdir(exist_ok=True)
    random.seed(context.seed)
    np.random.seed(context.seed)
    with blamed(f"{record.system} failed in train"):
        system.train(material.data)
        json.dumps(context.stats, allow_nan=False)


def _execute(
    plugin: Plugin, material: Material, record: Record, workspace: Workspace, progress: Progress
) -> Record:
    folder = workspace.run(record.id)
    with _recorded(folder, record):
        progress.note(f"Run {record.id}: {record.system} on {record.task}, {record.device}")
        for what, count in material.counts.items():
            progress.note(f"{what.replace('_', ' ').capitalize()}: {count:,}")
        shared = overlap(material.task, material.data, material.tests)
        for name in (name for name, count in shared.items() if count):
            size = len(material.tests[name].sources)
            progress.warn(
                f"Train-test overlap: {shared[name]:,} of {size:,} sources in {name} are training sources."
            )
        execution = Execution(workspace, record, revive(plugin, record, workspace, progress))
        execution.train(material)
        for name, test in material.tests.items():
            style = material.styles.get(name, material.styles[DEV])
            execution.answer(material.task, name, test, style, shared[name])
    return record


@contextmanager
def _recorded(folder: RunFolder, record: Record) -> Iterator[None]:
    """Keep the run's log, and record how the run ends."""
    handler = logging.FileHandler(folder.log_file, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.DEBUG)
    try:
        yield
        record.status = "finished"
        folder.save(record)
    except BaseException as error:
        stopped = isinstance(error, KeyboardInterrupt)
        record.status, record.error = ("interrupted", None) if stopped else ("failed", str(error))
        kept = "The model is kept. " if TRAIN in record.steps else ""
        error.add_note(f"{kept}To carry on: harness resume {record.id}")
        # With a full disk this fails too. The run then shows as interrupted, since its lock is gone.
        with suppress(OSError, TypeError, ValueError):
            folder.save(record)
        raise
    finally:
        log.removeHandler(handler)
        with suppress(OSError):
            handler.close()
