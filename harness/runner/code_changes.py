"""Going on with a run when its code is no longer what it began with."""

import shutil
from pathlib import Path

from harness.core.errors import UsageError
from harness.core.files import digest
from harness.core.plugin.discovery import Plugin, SystemReference, find_plugin
from harness.core.plugin.options import make_options
from harness.runner.load import keep_plugin, load_plugin
from harness.workspace.record import now
from harness.workspace.run import StoredRun
from harness.workspace.storage import Storage


def current_plugin(run: StoredRun, storage: Storage, mended: SystemReference | None = None) -> Plugin:
    """The plugin to go on with. The record notes any change, and the caller saves it.

    That is `mended` if given. A run that failed takes its `.py` file as it is now, since the kept copy would
    fail again. Any other run keeps to its copy.
    """
    record = run.record
    if (
        mended is None
        and record.status == "failed"
        and record.plugin_file
        and Path(record.plugin_file).is_file()
    ):
        mended = record.plugin_file
    if mended is not None:
        _replace_plugin(run, find_plugin(mended), storage)
    plugin = load_plugin(run, storage)
    if record.version not in (None, plugin.version) and (mended is not None or record.origin != "class"):
        when = "after training" if run.has_model else "during training"
        record.code_changes.append(
            {"time": now(), "when": when, "from": record.code_hash, "to": plugin.code_hash}
        )
        record.fingerprint, record.code_hash = digest(record.fingerprint, plugin.version), plugin.code_hash
        shutil.rmtree(run.path / "predictions", ignore_errors=True)
        storage.progress.warn(
            f"The code of {record.system} has changed {when}. {run.id} gets a row of its own."
        )
    if mended is not None or record.origin != "class":
        record.version = plugin.version
    return plugin


def _replace_plugin(run: StoredRun, plugin: Plugin, storage: Storage) -> None:
    record = run.record
    if plugin.origin != record.origin or plugin.origin not in ("file", "class"):
        raise UsageError(
            f"Only a .py file can replace a .py plugin, and only a class a class. Run {run.id} anew."
        )
    make_options(plugin, {**record.options, **storage.secrets.get(run.id, {})})
    record.version = record.version or record.code_hash
    if plugin.version != record.version:
        keep_plugin(run, plugin, storage)
        record.plugin_file = str(plugin.path) if plugin.path else None
