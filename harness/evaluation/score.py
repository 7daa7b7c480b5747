"""From outputs to a stored result. Trained runs and outside files both come this way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from harness.core.errors import HarnessError
from harness.core.files import digest, folder_name, write_text
from harness.core.task import Task
from harness.core.testset import TestSet
from harness.core.text.labels import LabelSet
from harness.metrics import scoring
from harness.metrics.base import Settings
from harness.metrics.classification import confusion
from harness.metrics.registry import choose
from harness.tasks.rules import Rules
from harness.workspace.record import Result
from harness.workspace.run import StoredRun
from harness.workspace.statistics import write_statistics
from submissions import formats, names
from submissions.base import File

_NO_TEAM = "team"


@dataclass(frozen=True)
class Answer:
    """A run's output for each source of a test set, and the format to write it in."""

    run: StoredRun
    outputs: Sequence[str]
    format: str


def store_answers(answers: Sequence[Answer], name: str, task: Task, test: TestSet) -> None:
    """Write each submission, read it back and score it. The caller saves the runs.

    A copy of the test set that lacks the references takes away no score that a run has for these sources.
    """
    runs = [answer.run for answer in answers]
    earlier = [run.record.tests.get(name) for run in runs]
    for answer in answers:
        _write_submission(answer, name, task, test)
    if test.references:
        score_runs(runs, name, test, Rules.of(task))
        return
    for run, old in zip(runs, earlier, strict=True):
        read_submission(run, name, test)
        if old and old.scores and old.sources_hash == test.sources_hash:
            run.record.tests[name] = replace(old, submission=run.record.tests[name].submission)
            if with_references := run.test_sets.load(old.test_set):
                score_runs([run], name, with_references, rules_of(run, name))


def read_submission(run: StoredRun, name: str, test: TestSet) -> list[str]:
    reading = formats.read(File.open(run.path / run.record.tests[name].submission), test)
    if errors := [problem for problem in reading.problems if problem.level == "error"]:
        raise HarnessError(f"The submission is not valid. {errors[0]}")
    return reading.outputs[0].segments


def score_runs(runs: Sequence[StoredRun], name: str, test: TestSet, rules: Rules) -> None:
    """Read the runs' submissions and score them together. The caller saves the runs."""
    if not runs:
        return
    outputs = [test.scored(read_submission(run, name, test)) for run in runs]
    scored = scoring.score(outputs, test.references, rules.metrics, rules.settings, blank_references(test))
    kept, settings = runs[0].test_sets.keep(test), rules.settings
    for run, output, scores in zip(runs, outputs, scored, strict=True):
        # A new name for new content: until the record is saved, the old one must stay true.
        file = f"{folder_name(name)}-{digest(test.hash, scores.signatures, output)}.npz"
        are_labels = test.format == "labels"
        path = run.private_folder / file if are_labels else run.path / "statistics" / file
        write_statistics(path, scores.statistics, confusion(output, test.references[0]) if are_labels else {})
        run.record.rank_by = rules.rank_by
        run.record.tests[name] = replace(
            run.record.tests[name],
            sources_hash=test.sources_hash,
            test_set=kept,
            test_hash=test.hash,
            segments=len(test.sources),
            unscored=len(test.unscored),
            scores=scores.scores,
            signatures=scores.signatures,
            scales=scores.scales,
            settings={
                "language": settings.language,
                "tokenize": settings.tokenize,
                "normalize": settings.normalize,
            },
            statistics=None if are_labels else f"statistics/{file}",
            private_statistics=file if are_labels else None,
        )


def blank_references(test: TestSet) -> int:
    """How many segments are left out by our choice. WMT's formats say themselves what is not scored."""
    return len(test.unscored) if test.format in ("text", "labels") else 0


def rules_of(run: StoredRun, name: str) -> Rules:
    """The rules by which a result was scored."""
    result = run.record.tests[name]
    settings = Settings(
        result.settings["language"], result.settings["tokenize"], result.settings["normalize"]
    )
    return Rules(choose(result.scores), settings, run.record.rank_by)


def _write_submission(answer: Answer, name: str, task: Task, test: TestSet) -> None:
    writer, record, outputs = formats.FORMATS[answer.format], answer.run.record, answer.outputs
    if test.labels:
        outputs = list(map(LabelSet(test.labels).standard, outputs))
    file = names.file_name(task, record.team or _NO_TEAM, record.role or names.PRIMARY, writer.SUFFIX)
    path = f"submissions/{folder_name(name)}/{file}"
    write_text(answer.run.path / path, writer.write(test, outputs, record.team or record.name))
    record.tests[name] = Result(
        path,
        test.sources_hash,
        answer.run.test_sets.keep(test),
        test.hash,
        len(test.sources),
        task=None if task.name == record.task else task.name,
        direction=None
        if (test.source, test.target) == (task.source, task.target)
        else f"{test.source}-{test.target}",
    )
