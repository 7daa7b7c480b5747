"""Everything that is checked before a run exists."""

import secrets
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

from harness.core.errors import HarnessError
from harness.core.files import digest, replacing, safe_name, write_json
from harness.core.progress import Progress
from harness.core.record import DEV, TEST_SOURCES, Record
from harness.core.workspace import RunFolder, Workspace
from harness.runner import machine
from harness.runner.building import configured, context_for
from harness.runner.material import Material
from harness.runner.options import from_text
from harness.runner.plugins import Plugin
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
    system = configured(plugin, chosen, context, material.data)
    if system.reads_test_sources:
        material = material.with_test_sources()
        record.data_hashes, record.stats[TEST_SOURCES] = material.hashes, len(material.data.test_sources)
    record.options, record.chosen = system.options.model_dump(mode="json"), list(chosen)
    record.fingerprint = digest(
        record.code_hash, record.options, record.data_hashes, task.languages, context.uses
    )
    return Plan(plugin, material, record)
