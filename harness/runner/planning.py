"""Everything that is checked before a run exists."""

import secrets
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

from pydantic import BaseModel

from harness.core.context import Context
from harness.core.errors import HarnessError
from harness.core.files import digest, replacing, safe_name, write_json
from harness.core.progress import Progress
from harness.core.record import DEV, Record
from harness.core.system import System
from harness.core.workspace import RunFolder, Workspace
from harness.runner import machine
from harness.runner.material import Material
from harness.runner.options import from_text, make_options
from harness.runner.plugins import Plugin, blamed
from harness.runner.results import Scoring
from harness.runner.tasks import keep_task

STYLE_FILE, PLUGIN_FOLDER = "style.json", "plugin"


@dataclass(frozen=True)
class Request:
    """What the user asked for, beside the system and the task."""

    settings: Mapping[str, str] = field(default_factory=dict)
    seed: int = 1
    name: str | None = None
    team: str | None = None
    device: str = "auto"


@dataclass(frozen=True)
class Plan:
    plugin: Plugin
    material: Material
    record: Record

    def create(self, workspace: Workspace) -> RunFolder:
        """Make the run's folder, with all that is needed to carry the run out later or elsewhere."""
        folder = workspace.run(self.record.id)
        keep_task(folder, self.material.task)
        write_json(folder.path / STYLE_FILE, asdict(self.material.styles[DEV]))
        if self.plugin.code:
            with replacing(folder.path / PLUGIN_FOLDER / f"{self.plugin.name}.py") as file:
                file.write(self.plugin.code)
        folder.save(self.record)
        return folder


def plan(plugin: Plugin, material: Material, request: Request, workspace: Workspace) -> Plan:
    task = material.task
    if task.kind not in plugin.system.kinds:
        raise HarnessError(f"{plugin.name} does not do {task.kind}, which is what {task.name} is.")
    if not material.tests:
        raise HarnessError(
            f"{task.name} has nothing to predict. Add [test.NAME] or [[dev]] to the task file."
        )
    record = Record(
        id=f"{safe_name(plugin.name)}-{secrets.token_hex(4)}",
        name=request.name or plugin.name,
        system=plugin.name,
        task=task.name,
        source=task.source,
        target=task.target,
        rank_by=Scoring.of(task).rank_by,
        fingerprint="",
        seed=request.seed,
        team=request.team,
        stats={"train_steps": 0, "train_seconds": 0.0, "resumed_from_step": 0, **material.counts},
        device=machine.pick_device(request.device),
        code_hash=plugin.code_hash,
        data_hashes=material.hashes,
        versions=machine.versions(),
    )
    chosen = {**task.systems.get(plugin.name, {}), **from_text(plugin, request.settings)}
    context = context_for(record, task.related, workspace.run(record.id).path, workspace, Progress())
    with blamed(f"{plugin.name} failed before training"):
        suited = build(plugin, make_options(plugin, chosen), context).defaults(material.data)
        options = make_options(plugin, {**suited, **chosen})
        build(plugin, options, context).check(material.data)
    record.options, record.chosen = options.model_dump(mode="json"), list(chosen)
    record.fingerprint = digest(record.code_hash, record.options, record.data_hashes, task.languages)
    return Plan(plugin, material, record)


def context_for(
    record: Record, related: str | None, folder: Path, workspace: Workspace, progress: Progress
) -> Context:
    return Context(
        source=record.source,
        target=record.target,
        related=related,
        seed=record.seed or 0,
        device=record.device or "cpu",
        model_dir=folder / "model",
        checkpoint_dir=folder / "checkpoints",
        cache_dir=workspace.cache,
        code_hash=record.code_hash or "",
        progress=progress,
        stats=record.stats,
    )


def build(plugin: Plugin, options: BaseModel, context: Context) -> System:
    system = plugin.system()
    system.options, system.context = options, context
    return system
