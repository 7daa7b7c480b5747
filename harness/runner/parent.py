"""A run that starts from another run's model: to decode otherwise, to train on, or to be fine-tuned."""

from collections.abc import Mapping

from harness.core.errors import UsageError
from harness.core.plugin.discovery import Plugin
from harness.tasks.load import TaskData
from harness.workspace.run import StoredRun

_BUDGET = ("max_minutes", "max_steps", "max_epochs")


def only_decodes(parent: StoredRun, plugin: Plugin, loaded: TaskData, given: Mapping[str, object]) -> bool:
    """Whether the parent's model will do: same system, same data, and no option that needs training."""
    record = parent.record
    same = record.system == plugin.name and has_same_data(parent, loaded)
    return same and set(given) <= set(plugin.system.decoding_options)


def has_same_data(parent: StoredRun, loaded: TaskData) -> bool:
    record, task = parent.record, loaded.task
    same_direction = (record.source, record.target) == (task.source, task.target)
    return same_direction and all(
        record.data_hashes.get(part) == found for part, found in loaded.hashes.items()
    )


def inherited_options(
    parent: StoredRun, plugin: Plugin, loaded: TaskData, given: Mapping[str, object]
) -> dict[str, object]:
    """On the same data, all of the parent's options but a budget that is given anew.

    On other data, only those that its model fixes, so that the rest can follow the new corpus.
    """
    record, system = parent.record, plugin.system
    if only_decodes(parent, plugin, loaded, given):
        return dict(record.options)
    if system.model_options is None:
        raise UsageError(
            f"{plugin.name} cannot go on training from another run's model. Run it without --from."
        )
    if (record.target is None) != (loaded.task.target is None) or not record.options.keys() >= set(
        system.model_options
    ):
        raise UsageError(f"{plugin.name} cannot start from {parent.id}, which is another kind of model.")
    if not has_same_data(parent, loaded):
        return {key: record.options[key] for key in system.model_options}
    renewed = _BUDGET if given.keys() & set(_BUDGET) else ()
    return {
        key: v
        for key, v in record.options.items()
        if key in system.Options.model_fields and key not in renewed
    }


def require_same_model(parent: StoredRun, plugin: Plugin, options: Mapping[str, object]) -> None:
    fixed = parent.record.options
    if changed := [key for key in plugin.system.model_options or () if options[key] != fixed[key]]:
        raise UsageError(
            f"The model of {parent.id} has {changed[0]}={fixed[changed[0]]}, which cannot change."
        )
