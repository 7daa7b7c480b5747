"""Writing out the data that a system would train on, for use in any toolkit."""

import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from harness.core.errors import FileError
from harness.core.files import blocks, digest_file, replacing
from harness.core.lines import one_line
from harness.core.progress import Progress
from harness.core.task import LABEL
from harness.core.workspace import Workspace
from harness.runner.building import build, context_for
from harness.runner.planning import Plan
from harness.runner.plugins import blamed


def write_augmented(plan: Plan, workspace: Workspace, out: Path, progress: Progress) -> dict[Path, int]:
    """Each file written, with its number of rows. Only files that this wrote before are replaced."""
    task, record, ledger = plan.material.task, plan.record, workspace.cache / "augmented"
    names = [f"train.{task.source}", f"train.{task.target}"] if task.target else ["train.tsv"]
    paths = [out / name for name in names]
    for path in paths:
        if path.exists() and not (ledger / digest_file(path)).exists():
            raise FileError(
                path, "it exists, and is not an earlier output of this command. Choose another folder."
            )
    with tempfile.TemporaryDirectory() as home:
        context = context_for(record, task.related, Path(home), workspace, progress)
        context.model_dir.mkdir()
        context.checkpoint_dir.mkdir()
        with blamed(f"{record.system} failed in augment"):
            train = build(plan.plugin, record.options, context).augment(plan.material.data).train
    if task.target:
        corpora = train.folded(task.source, task.target, task.related)
        rows = sum(map(len, corpora))
        texts = [(line for p in corpora for line in p.sources), (line for p in corpora for line in p.targets)]
    else:
        labelled = train.labelled(task.source)
        rows, texts = len(labelled), [("\t".join(map(_field, row)) for row in [("text", LABEL), *labelled])]
    _write(dict(zip(paths, texts, strict=True)), ledger)
    return dict.fromkeys(paths, rows)


def _write(files: Mapping[Path, Iterable[str]], ledger: Path) -> None:
    ledger.mkdir(parents=True, exist_ok=True)
    for path in files:
        path.unlink(missing_ok=True)  # A kill must not leave one new side beside an old one.
    for path, lines in files.items():
        with replacing(path) as file:
            for block in blocks(lines, 10_000):
                file.write("".join(f"{one_line(line)}\n" for line in block).encode())
        (ledger / digest_file(path)).touch()


def _field(text: str) -> str:
    text = text.replace("\t", " ")
    return '"' + text.replace('"', '""') + '"' if '"' in text else text
