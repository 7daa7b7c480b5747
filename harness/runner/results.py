"""From outputs to a stored result. Trained runs and outside files both come this way."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from harness.core.errors import HarnessError
from harness.core.files import digest, folder_name, replacing, write_text
from harness.core.record import Record, Result
from harness.core.task import Task
from harness.core.testset import TestSet
from harness.core.workspace import RunFolder, Workspace
from harness.metrics import Metric, Settings, choose, resampling, scoring
from harness.metrics.classification import confusion
from submissions import formats, names
from submissions.base import File

_NO_TEAM = "team"


@dataclass(frozen=True)
class Scoring:
    """How a task is scored."""

    metrics: list[Metric]
    settings: Settings
    rank_by: str

    @classmethod
    def of(cls, task: Task) -> "Scoring":
        metrics = choose(task.metrics, task.kind)
        keys = [metric.key for metric in metrics]
        usual = "chrf" if "chrf" in keys else keys[0]
        rank_by = choose([task.rank_by or usual], task.kind)[0].key
        if rank_by not in keys:
            raise HarnessError(f"{task.name} ranks by {rank_by}, which is not among its metrics.")
        return cls(metrics, Settings(task.target or task.source, task.tokenize, task.normalize), rank_by)


@dataclass(frozen=True)
class Slot:
    """One run's place for one test set."""

    workspace: Workspace
    record: Record
    name: str

    @property
    def folder(self) -> RunFolder:
        return self.workspace.run(self.record.id)

    @property
    def result(self) -> Result:
        return self.record.tests[self.name]

    def write(self, task: Task, test: TestSet, outputs: Sequence[str], kind: str | None = None) -> None:
        """Write the submission, in the test set's format unless `kind` names another."""
        writer, record = formats.FORMATS[kind or test.format], self.record
        stem = names.stem(task, record.team or _NO_TEAM, record.role or names.PRIMARY)
        path = f"submissions/{folder_name(self.name)}/{stem}{writer.SUFFIX}"
        write_text(self.folder.path / path, writer.write(test, outputs, record.team or record.name))
        kept = self.workspace.keep_test_set(test)
        record.tests[self.name] = Result(path, test.sources_hash, kept, test.hash, len(test.sources))

    def read(self, test: TestSet) -> list[str]:
        reading = formats.read(File.open(self.folder.path / self.result.submission), test)
        if errors := [problem for problem in reading.problems if problem.level == "error"]:
            raise HarnessError(f"The submission is not valid. {errors[0]}")
        return reading.outputs[0].segments


def score_slots(slots: Sequence[Slot], task: Task, test: TestSet, parallel: bool = False) -> None:
    """Read the submissions back and score them. The caller saves the records."""
    outputs, how = [test.scored(slot.read(test)) for slot in slots], Scoring.of(task)
    if not test.references or not slots:
        return
    scored = scoring.score(outputs, test.references, how.metrics, how.settings, parallel)
    # Statistics of labels would give the labels away, so they are kept in an order that only the
    # references determine. It is the same for every run, which is all that paired tests need.
    secret = np.random.default_rng(int(digest(test.references), 16))
    order = secret.permutation(len(outputs[0])) if test.format == "labels" else slice(None)
    kept = slots[0].workspace.keep_test_set(test)
    for slot, output, own in zip(slots, outputs, scored, strict=True):
        # A new name for new content: until the record is saved, the old one must stay true.
        path = f"statistics/{folder_name(slot.name)}-{digest(test.hash, own.signatures, output)}.npz"
        with (
            replacing(slot.folder.path / path) as file,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
        ):
            for key, segments in own.statistics.items():
                archive.writestr(f"{key}.npy", resampling.pack(segments[order]))
        slot.record.rank_by = how.rank_by
        slot.record.tests[slot.name] = replace(
            slot.result,
            test_set=kept,
            test_hash=test.hash,
            scores=own.scores,
            signatures=own.signatures,
            statistics=path,
            confusion=confusion(output, test.references[0]) if test.format == "labels" else {},
        )
