"""Making a system ready: its options and its context."""

from collections.abc import Mapping
from pathlib import Path

from harness.core.context import Context
from harness.core.data import TrainingData
from harness.core.progress import Progress
from harness.core.record import Record
from harness.core.system import System
from harness.core.workspace import Workspace
from harness.runner.options import make_options
from harness.runner.plugins import Plugin, blamed


def context_for(
    record: Record, related: str | None, folder: Path, workspace: Workspace, progress: Progress
) -> Context:
    from harness.runner.helpers import WorkspaceHelpers  # Helpers are built here in their turn.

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
        helpers=WorkspaceHelpers(workspace),
        progress=progress,
        stats=record.stats,
    )


def build(plugin: Plugin, options: Mapping[str, object], context: Context) -> System:
    checked = make_options(plugin, options)
    with blamed(f"{plugin.name} failed to start"):
        system = plugin.system()
        system.options, system.context = checked, context
    return system


def rebuilt(plugin: Plugin, record: Record, context: Context) -> System:
    """The system as its run recorded it."""
    return build(plugin, {**plugin.system.earlier_options, **record.options}, context)


def configured(plugin: Plugin, chosen: Mapping[str, object], context: Context, data: TrainingData) -> System:
    """The system with the chosen options and its own defaults for the rest, checked against the data."""
    with blamed(f"{plugin.name} failed before training"):
        system = build(plugin, {**build(plugin, chosen, context).defaults(data), **chosen}, context)
        system.check(data)
    return system
