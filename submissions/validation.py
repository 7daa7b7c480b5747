"""Checking files and archives against test sets. Nothing here looks at a reference."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from harness.core.errors import FileError
from harness.core.rows import json_objects
from harness.core.task import Task
from harness.core.testset import TestSet
from submissions import archive, formats, names, quality, wmt_jsonl
from submissions.base import File, Output, Problem


@dataclass(frozen=True, eq=False)
class Target:
    """What a submission may answer."""

    task: Task
    test_name: str
    test: TestSet


@dataclass(frozen=True)
class Entry:
    """One system's output for one target."""

    target: Target
    file_name: str
    format: str
    output: Output
    sender: names.Sender | None


@dataclass
class Inspection:
    entries: list[Entry] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.level == "error"]


def inspect(path: Path, targets: Sequence[Target]) -> Inspection:
    """Every problem of one file or archive, and the entries that it holds."""
    result = Inspection()
    try:
        if path.suffix.lower() == ".zip":
            _inspect_archive(path, targets, result)
        else:
            _inspect_file(File.open(path), path.name, targets, result, named=len(targets) > 1)
    except FileError as error:
        result.problems.append(Problem.of(str(path), error))
    return result


def _inspect_file(file: File, name: str, targets: Sequence[Target], result: Inspection, named: bool) -> None:
    """`named`: whether the file's name must say which target it answers."""
    kind = formats.format_of(name)
    answered = [(target, sender) for target in targets if (sender := names.parse(name, target.task))]
    matches: Sequence[tuple[Target, names.Sender | None]] = answered
    documents = [target for target in targets if target.test.format == kind == "jsonl"]
    if documents and not answered:
        present = [target for target in documents if wmt_jsonl.own_rows(file, target.test)] or documents[:1]
        matches = [(target, names.parse(name, target.task, names.MERGED)) for target in present]
    elif not (answered or named or names.states_a_direction(name)):
        matches = [(targets[0], None)]
    if not matches or len(answered) > 1:
        expected = " or ".join(dict.fromkeys(names.stem(own.task, "TEAM", "primary") for own in targets))
        fault = "several of the tasks" if answered else f"no task given. Expected a name like {expected}"
        result.problems.append(file.error("name", None, f"its name fits {fault}."))
        return
    claimed: set[int] = set()
    for target, sender in matches:
        reading = formats.read(file, target.test)
        result.problems += reading.problems
        for output in reading.outputs:
            result.problems += quality.warnings(file, target.test, output)
            result.entries.append(Entry(target, name, kind, output, sender))
            claimed.update(output.lines)
    if documents and claimed:
        others = [number for number, _ in json_objects(file.lines(), file.name) if number not in claimed]
        if others:
            message = (
                f"{len(others):,} documents, from this one, belong to no task given and were not checked."
            )
            result.problems.append(file.warning("other-documents", others[0], message))


def _inspect_archive(path: Path, targets: Sequence[Target], result: Inspection) -> None:
    whole, team, description = File(str(path), b""), path.stem, targets[0].task.submission.description
    seen: set[PurePosixPath] = set()
    for inner, file in archive.members(path):
        if inner.parts[:-1] != (team,) or inner in seen:
            fault = "it is in the archive twice" if inner in seen else f"it must be directly inside '{team}/'"
            result.problems.append(file.error("name", None, f"{fault}."))
        seen.add(inner)
        if inner.name == description:
            if description.endswith(".pdf") and not file.data.startswith(b"%PDF"):
                result.problems.append(file.error("structure", None, "it is not a PDF file."))
            continue
        before = len(result.entries)
        try:
            _inspect_file(file, inner.name, targets, result, named=True)
        except FileError as error:
            result.problems.append(Problem.of(file.name, error))
        if any(not entry.sender or entry.sender.team != team for entry in result.entries[before:]):
            result.problems.append(
                file.error("name", None, f"its name must give the team '{team}' and a role.")
            )
    if not any(inner.name == description for inner in seen):
        result.problems.append(whole.warning("description", None, f"it holds no {description}."))
    if not result.entries and not result.errors:
        result.problems.append(whole.error("structure", None, "it holds no submission."))
    result.problems += _run_counts(whole, result)


def _run_counts(whole: File, result: Inspection) -> Iterator[Problem]:
    roles: dict[Target, list[str]] = defaultdict(list)
    for entry in result.entries:
        roles[entry.target] += [entry.sender.role] if entry.sender else []
    for target, sent in roles.items():
        name, allowed = target.task.name, target.task.submission.contrastive_runs
        primary = sent.count(names.PRIMARY)
        if primary > 1 or len(sent) - primary > allowed:
            counts = f"{primary} primary and {len(sent) - primary} contrastive runs"
            yield whole.error("too-many-runs", None, f"{name} has {counts}, but 1 and {allowed} are allowed.")
        elif not primary and not result.errors:
            yield whole.warning("no-primary", None, f"{name} has no primary run.")
