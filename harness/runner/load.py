"""Making a system ready: a new one from its options, or a stored run's with its plugin and data."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import cloudpickle

from harness.core.data import TEST_SOURCES, TrainingData
from harness.core.errors import HarnessError
from harness.core.files import write_bytes
from harness.core.plugin import classes, scripts
from harness.core.plugin.context import Context, Helpers
from harness.core.plugin.discovery import Plugin, find_plugin, plugin_errors
from harness.core.plugin.options import make_options, secret_variable
from harness.core.plugin.system import System
from harness.core.task import Task
from harness.tasks.find import current_tasks, kept_task
from harness.tasks.load import TaskData, load_data
from harness.workspace.record import Record
from harness.workspace.run import CHECKPOINT_FOLDER, MODEL_FOLDER, StoredRun
from harness.workspace.storage import Storage

_CLASS_FILE = "class.pickle"
_EARLIER = "plugin-earlier"
"""The folder of a `.py` plugin's earlier texts, each under the name of its module."""


def new_context(
    record: Record, related: str | None, folder: Path, storage: Storage, helpers: Helpers
) -> Context:
    return Context(
        source=record.source,
        target=record.target,
        related=related,
        seed=record.seed or 0,
        device=record.device or "cpu",
        model_dir=folder / MODEL_FOLDER,
        checkpoint_dir=folder / CHECKPOINT_FOLDER,
        cache_dir=storage.cache,
        version=record.version or "",
        helpers=helpers,
        progress=storage.progress,
        stats=record.stats,
        needs=record.needs,
        metric=record.rank_by,
    )


def build_system(plugin: Plugin, options: Mapping[str, object], context: Context) -> System:
    checked = make_options(plugin, options)
    with plugin_errors(f"{plugin.name} failed to start"):
        system = plugin.system()
        system.options, system.context = checked, context
    return system


def configure_system(
    plugin: Plugin, chosen: Mapping[str, object], context: Context, data: TrainingData
) -> System:
    """The system with the chosen options and its own defaults for the rest, checked against the data."""
    with plugin_errors(f"{plugin.name} failed before training"):
        system = build_system(
            plugin, {**build_system(plugin, chosen, context).defaults(data), **chosen}, context
        )
        system.check(data)
    return system


def load_system(run: StoredRun, plugin: Plugin, storage: Storage, helpers: Helpers, device: str) -> System:
    """The run's system, with its recorded options."""
    record, secrets = run.record, storage.secrets.get(run.id, {})
    for key in record.secrets:
        if key not in secrets and not os.environ.get(secret_variable(key)):
            raise HarnessError(
                f"The option {key} is secret, so {run.id} has not kept it. Set ${secret_variable(key)}."
            )
    context = new_context(record, kept_task(run).related, run.path, storage, helpers)
    context = replace(context, device=device, version=plugin.version)
    return build_system(plugin, {**record.options, **secrets}, context)


def keep_plugin(run: StoredRun, plugin: Plugin, storage: Storage) -> None:
    """Copy a plugin that is not installed into the run, so that the run outlives its file or its notebook."""
    if plugin.origin == "class":
        try:
            write_bytes(run.plugin_folder / _CLASS_FILE, cloudpickle.dumps(plugin.system))
        except classes.PICKLING_ERRORS as error:
            storage.classes[run.id] = plugin.system
            storage.progress.warn(
                f"{plugin.name} cannot be saved ({error}), so only this Workspace object can use the run."
            )
    if plugin.path:
        main = run.plugin_folder / f"{run.record.system}.py"
        if main.exists():
            write_bytes(
                run.path / _EARLIER / f"{scripts.module_name(main.read_bytes())}.py", main.read_bytes()
            )
        before = set(run.plugin_folder.rglob("*.py"))
        files = {
            main if name == plugin.path.name else run.plugin_folder / name: code
            for name, code in plugin.sources.items()
        }
        for path, code in files.items():
            write_bytes(path, code)
        for path in before - files.keys():
            path.unlink()


def load_plugin(run: StoredRun, storage: Storage) -> Plugin:
    record, pickled = run.record, run.plugin_folder / _CLASS_FILE
    if record.origin == "submitted":
        raise HarnessError(f"{run.id} is a submitted file, so it has no model.")
    if record.origin == "class":
        with plugin_errors(f"The class of {run.id} failed to load"):
            return find_plugin(storage.classes.get(run.id) or classes.load_class(pickled.read_bytes()))
    copy = run.plugin_folder / f"{record.system}.py"
    plugin = find_plugin(copy if copy.exists() else record.system)
    for earlier in (run.path / _EARLIER).glob(
        "*.py"
    ):  # A model may have pickled its classes under that name.
        sys.modules[earlier.stem] = sys.modules[plugin.system.__module__]
    return plugin


def load_run_data(run: StoredRun, storage: Storage, task: Task | None = None) -> TaskData:
    """The data that the run began with: by the given task, or else by the run's task wherever that is now."""
    errors = []
    for candidate in [task] if task else _tasks_to_try(run, storage):
        try:
            return _unchanged_data(run, candidate, storage)
        except HarnessError as error:
            errors.append(error)
    if not task:
        errors[0].add_note("If the task has moved, pass --task FILE.")
    raise errors[0]


def _tasks_to_try(run: StoredRun, storage: Storage) -> Iterator[Task]:
    with suppress(HarnessError):
        yield from current_tasks(run, storage)
    yield kept_task(run)


def _unchanged_data(run: StoredRun, task: Task, storage: Storage) -> TaskData:
    record = run.record
    require_direction(run, task)
    loaded = load_data(task, storage, record)
    if TEST_SOURCES in record.data_hashes:
        loaded = loaded.with_test_sources()
    if changed := [part for part, found in loaded.hashes.items() if found != record.data_hashes.get(part)]:
        raise HarnessError(
            f"The {changed[0]} data has changed since {run.id} began. Restore it, or start a new run."
        )
    return loaded


def require_direction(run: StoredRun, task: Task) -> None:
    if (task.source, task.target) != (run.record.source, run.record.target):
        trained, asked = (f"{side.source} to {side.target or 'labels'}" for side in (run.record, task))
        raise HarnessError(f"{run.id} was trained for {trained}, but {task.name} is {asked}.")
