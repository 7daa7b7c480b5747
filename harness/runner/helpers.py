"""Systems that another system trains or loads as one of its stages."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness.core.context import Context, Helper, Helpers, Order
from harness.core.data import TrainingData
from harness.core.errors import HarnessError
from harness.core.files import digest
from harness.core.record import TEST_SOURCES, TRAIN
from harness.core.spelling import Style
from harness.core.system import System
from harness.core.workspace import Workspace
from harness.runner.building import build, configured
from harness.runner.plugins import Plugin, blamed, find_plugin
from harness.runner.prediction import kept_plugin, predict_lines, revive

_REPORTED = ("train_steps", "train_seconds", "train_epochs")


@dataclass(frozen=True)
class WorkspaceHelpers(Helpers):
    workspace: Workspace

    def check(self, order: Order, data: TrainingData, context: Context) -> System:
        _, system = self._ready(order, data, context)
        context.uses.extend([system.context.code_hash, *system.context.uses])
        return system

    def train(self, name: str, order: Order, data: TrainingData, context: Context) -> Helper:
        plugin, ready = self._ready(order, data, context)
        own, options = ready.context, ready.options.model_dump(mode="json")

        def housed(folder: Path) -> System:
            return build(
                plugin,
                options,
                replace(own, model_dir=folder / "model", checkpoint_dir=folder / "checkpoints"),
            )

        def train_in(folder: Path) -> None:
            context.progress.note(f"Training the {name} ({plugin.name})")
            system = housed(folder)
            system.context.model_dir.mkdir(exist_ok=True)
            system.context.checkpoint_dir.mkdir(exist_ok=True)
            with blamed(f"{plugin.name} failed in train"):
                system.train(data)
            shutil.rmtree(system.context.checkpoint_dir)
            context.stats[name.replace(" ", "_")] = {
                key: own.stats[key] for key in _REPORTED if key in own.stats
            }

        inputs = [own.code_hash, options, own.seed, own.device, own.source, own.target, own.related]
        inputs += [data.train.digest(), data.dev.digest()]
        inputs += own.uses
        # Only the helper's code matters, so different systems that order the same model share it.
        folder = replace(context, code_hash=own.code_hash).stage(name, inputs, train_in, resumable=True)
        return _helper(housed(folder), plugin.name, digest(inputs))

    def load(self, run: str, source: str, target: str | None, context: Context) -> Helper:
        record = self.workspace.find(run)
        if (record.source, record.target) != (source, target):
            raise HarnessError(
                f"{record.id} was trained for {record.source} to {record.target or 'labels'}, "
                f"but {source} to {target or 'labels'} is needed."
            )
        if TRAIN not in record.steps:
            raise HarnessError(f"{record.id} has no trained model.")
        system = revive(
            kept_plugin(self.workspace.run(record.id), record), record, self.workspace, context.progress
        )
        system.context = replace(system.context, device=context.device)
        context.uses.append(record.id)
        if TEST_SOURCES in record.stats:
            context.stats[TEST_SOURCES] = record.stats[TEST_SOURCES]
        return _helper(system, record.system, record.id)

    def _ready(self, order: Order, data: TrainingData, context: Context) -> tuple[Plugin, System]:
        wanted = order.system
        plugin = find_plugin(wanted) if isinstance(wanted, str) else Plugin(wanted.__name__, wanted)
        kind = "translation" if order.target else "classification"
        if kind not in plugin.system.kinds:
            raise HarnessError(f"{plugin.name} does not do {kind}.")
        own = replace(context, source=order.source, target=order.target, related=order.related)
        own = replace(own, code_hash=plugin.code_hash, stats={}, uses=[], rank=0, world_size=1)
        known = {key: v for key, v in order.inherited.items() if key in plugin.system.Options.model_fields}
        system = configured(plugin, {**known, **order.options}, own, data)
        if system.reads_test_sources:
            raise HarnessError(f"{plugin.name} cannot read test sources as a stage of another system.")
        return plugin, system


def _helper(system: System, name: str, key: str) -> Helper:
    def predict(lines: Sequence[str]) -> list[str]:
        return predict_lines(system, name, lines, Style())

    return Helper(system, key, predict)
