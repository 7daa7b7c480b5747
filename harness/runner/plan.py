"""Everything that is checked before a run exists."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from numbers import Integral
from pathlib import Path

from harness.core import machine
from harness.core.data import DEV_TRAINED, TEST_SOURCES
from harness.core.errors import HarnessError, UsageError
from harness.core.files import digest, safe_name
from harness.core.plugin.discovery import Plugin
from harness.core.plugin.options import parse_text, secret_keys, secret_values, storable
from harness.core.settings import MAX_SEED
from harness.core.testset import DEV
from harness.runner.helpers import WorkspaceHelpers
from harness.runner.load import configure_system, keep_plugin, new_context
from harness.runner.parent import has_same_data, inherited_options, only_decodes, require_same_model
from harness.tasks import holdout
from harness.tasks.load import TaskData
from harness.tasks.rules import Rules
from harness.workspace.record import Record
from harness.workspace.run import StoredRun
from harness.workspace.storage import Storage


@dataclass(frozen=True)
class Request:
    """What the user asked for, beside the system and the task."""

    options: Mapping[str, object] = field(default_factory=dict)
    seed: int = 1
    name: str | None = None
    team: str | None = None
    device: str = "auto"
    parent: StoredRun | None = None
    """The run whose model to start from."""

    def __post_init__(self) -> None:
        if not (isinstance(self.seed, Integral) and 0 <= int(self.seed) <= MAX_SEED):
            raise UsageError(f"A seed is a whole number from 0 to {MAX_SEED:,}, not {self.seed!r}.")


@dataclass(frozen=True)
class Plan:
    plugin: Plugin
    loaded: TaskData
    run: StoredRun
    """It has no folder until the plan is stored."""
    secrets: dict[str, str] = field(repr=False)
    start: Path | None = None
    """The folder of the model to start from."""

    def store(self, storage: Storage) -> StoredRun:
        """Make the run's folder, with all that is needed to carry the run out later or elsewhere."""
        run, loaded = self.run, self.loaded
        run.keep_task(loaded.task.model_dump(mode="json"))
        run.keep_style(loaded.styles[DEV])
        keep_plugin(run, self.plugin, storage)
        if self.start:
            shutil.copytree(self.start, run.start_folder)
        if loaded.held_out:
            run.record.held_out = storage.test_sets.keep(loaded.tests[DEV])
            run.record.held_out_version = holdout.VERSION
        storage.secrets[run.id] = self.secrets
        run.save()
        return run


def sharing_minutes(options: Mapping[str, object], runs: int) -> Mapping[str, object]:
    """The options of each of several runs that one `max_minutes` must cover."""
    with suppress(KeyError, ValueError):  # A value that is no number is refused with the other options.
        return {**options, "max_minutes": float(str(options["max_minutes"])) / runs} if runs > 1 else options
    return options


def plan_run(plugin: Plugin, loaded: TaskData, request: Request, storage: Storage) -> Plan:
    task = loaded.task
    if task.kind not in plugin.system.kinds:
        raise HarnessError(f"{plugin.name} does not do {task.kind}, which is what {task.name} is.")
    if not loaded.tests:
        raise HarnessError(
            f"{task.name} has nothing to predict. Add [test.NAME] or [[dev]] to the task file."
        )
    run = storage.new_run(record := _record(plugin, loaded, request))
    given, helpers, parent = (
        parse_text(plugin, request.options),
        WorkspaceHelpers(storage, loaded),
        request.parent,
    )
    inherited = inherited_options(parent, plugin, loaded, given) if parent else {}
    chosen = {**task.systems.get(plugin.name, {}), **inherited, **given}
    context = new_context(record, task.related, run.path, storage, helpers)
    if parent:
        if not has_same_data(parent, loaded):
            helpers.require_unseen(parent, loaded)
        record.parent, record.only_decodes = parent.id, only_decodes(parent, plugin, loaded, given)
        record.stats |= {
            key: v for key, v in parent.record.stats.items() if key in (TEST_SOURCES, DEV_TRAINED)
        }
        context = replace(
            context, start_dir=parent.model_folder, uses=[parent.record.fingerprint, str(record.only_decodes)]
        )
    system = configure_system(plugin, chosen, context, loaded.data)
    if system.reads_test_sources:
        loaded = loaded.with_test_sources()
        record.data_hashes, record.stats[TEST_SOURCES] = loaded.hashes, len(loaded.data.test_sources)
    secrets, secret_names = secret_values(system.options), secret_keys(plugin.system.Options)
    record.options = storable(system.options)
    record.chosen = [
        key for key in chosen if key not in secret_names and (key in given or key not in inherited)
    ]
    if parent:
        require_same_model(parent, plugin, record.options)
    defaults = plugin.system.Options.model_fields
    record.secrets = [key for key in secrets if getattr(system.options, key) != defaults[key].default]
    record.fingerprint = digest(
        record.version, record.options, record.data_hashes, task.languages, context.uses
    )
    return Plan(plugin, loaded, run, secrets, context.start_dir)


def _record(plugin: Plugin, loaded: TaskData, request: Request) -> Record:
    task = loaded.task
    return Record(
        id=f"{safe_name(plugin.name)}-{os.urandom(4).hex()}",
        name=request.name or plugin.name,
        system=plugin.name,
        task=task.name,
        source=task.source,
        target=task.target,
        rank_by=Rules.of(task).rank_by,
        fingerprint="",
        seed=int(request.seed),
        team=request.team,
        stats={"train_steps": 0, "train_seconds": 0.0, "resumed_from_step": 0, **loaded.counts},
        device=machine.pick_device(request.device),
        origin=plugin.origin,
        plugin_file=str(plugin.path) if plugin.path else None,
        version=plugin.version,
        code_hash=plugin.code_hash,
        data_hashes=loaded.hashes,
        versions=machine.versions(),
    )
