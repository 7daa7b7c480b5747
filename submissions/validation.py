"""Checking files and archives against test sets. Nothing here looks at a reference.

Strict checking is what organisers may do. Otherwise all that is unambiguous is taken: an archive under any
name, with or without its inner folder, and labels in another case.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from harness.core.errors import FileError
from harness.core.readers.rows import json_objects
from harness.core.task import Task
from harness.core.testset import TestSet
from submissions import archive, formats, names, quality
from submissions.base import File, Output, Problem
from submissions.formats import wmt_jsonl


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
    sha256: str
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


_Match = tuple[Target, names.Sender | None]


def inspect(path: Path, targets: Sequence[Target], strict: bool = True) -> Inspection:
    """Every problem of one file or archive, and the entries that it holds."""
    result = Inspection()
    try:
        if path.suffix.lower() == ".zip":
            _inspect_archive(path, targets, strict, result)
        else:
            file, name = File.open(path), path.name if strict else names.without_copy_mark(path.name)
            matches = _matches(file, name, targets)
            if not matches and len(targets) == 1 and not names.states_a_direction(name):
                matches = [(targets[0], None)]
            if matches:
                _inspect_file(file, name, matches, result)
            else:
                result.problems.append(file.error("name", None, _misnamed(name, targets)))
    except FileError as error:
        result.problems.append(Problem.of(str(path), error))
    if strict:
        result.problems = [replace(p, level="error") if p.code == "label" else p for p in result.problems]
    return result


def _matches(file: File, name: str, targets: Sequence[Target]) -> list[_Match]:
    """The targets that a file answers, by its name or, in JSONL, by its documents. None, if in doubt."""
    if named := [(target, sender) for target in targets if (sender := names.parse(name, target.task))]:
        return [*named] if len(named) == 1 else []
    documents = [target for target in targets if target.test.format == formats.format_of(name) == "jsonl"]
    present = [target for target in documents if wmt_jsonl.rows_for(file, target.test)] or documents[:1]
    return [(target, names.parse(name, target.task, names.MERGED)) for target in present]


def _misnamed(name: str, targets: Sequence[Target]) -> str:
    if any(names.parse(name, target.task) for target in targets):
        return "its name fits several of the tasks."
    expected = dict.fromkeys(names.file_name(target.task, "TEAM", names.PRIMARY, "") for target in targets)
    return f"its name fits no task given. Expected a name like {' or '.join(expected)}."


def _inspect_file(file: File, name: str, matches: Sequence[_Match], result: Inspection) -> None:
    claimed: set[int] = set()
    sha256 = hashlib.sha256(file.data).hexdigest()
    for target, sender in matches:
        reading = formats.read(file, target.test)
        kind = target.test.format if formats.format_of(name) == target.test.format else "text"
        result.problems += reading.problems
        for output in reading.outputs:
            result.problems += quality.warnings(file, target.test, output)
            result.entries.append(Entry(target, name, sha256, kind, output, sender))
            claimed.update(output.lines if kind == "jsonl" else ())
    if claimed and (others := [n for n, _ in json_objects(file.lines(), file.name) if n not in claimed]):
        message = f"{len(others):,} documents, from this one, belong to no task given and were not checked."
        result.problems.append(file.warning("other-documents", others[0], message))


def _inspect_archive(path: Path, targets: Sequence[Target], strict: bool, result: Inspection) -> None:
    whole, description = File(str(path), b""), targets[0].task.submission.description
    team = path.stem if strict else Path(names.without_copy_mark(path.name)).stem
    seen: set[PurePosixPath] = set()
    for inner, file in archive.members(path):
        fault = file.error if strict else file.warning
        misplaced = inner.parts[:-1] != (team,) if strict else ".." in inner.parts
        if misplaced or inner in seen:
            place = "it is in the archive twice" if inner in seen else f"it must be directly inside '{team}/'"
            result.problems.append(file.error("name", None, f"{place}."))
        seen.add(inner)
        if inner.name == description:
            if description.endswith(".pdf") and not file.data.startswith(b"%PDF"):
                result.problems.append(fault("structure", None, "it is not a PDF file."))
            continue
        name, ending = (
            (inner.name, "") if strict else (names.without_copy_mark(inner.name), " It was left out.")
        )
        try:
            matches = _matches(file, name, targets)
            senders = [sender for _, sender in matches]
            if not matches:
                result.problems.append(fault("name", None, _misnamed(name, targets) + ending))
            elif not all(sender and _may_send(sender, team, inner, strict) for sender in senders):
                result.problems.append(
                    fault("name", None, f"its name must give the team '{team}' and a role.{ending}")
                )
            else:
                folder = inner.parts[0] if len(inner.parts) > 1 else team
                signed = [(target, replace(s, team=s.team or folder)) for target, s in matches if s]
                _inspect_file(file, name, signed, result)
        except FileError as error:
            result.problems.append(Problem.of(file.name, error))
    if not any(inner.name == description for inner in seen):
        result.problems.append(whole.warning("description", None, f"it holds no {description}."))
    if not result.entries and not result.errors:
        code = "name" if any(problem.code == "name" for problem in result.problems) else "structure"
        result.problems.append(whole.error(code, None, "it holds no submission."))
    if len(teams := {str(entry.sender.team).casefold() for entry in result.entries if entry.sender}) > 1:
        message = f"it holds files of several teams: {', '.join(sorted(teams))}. Submit each team's apart."
        result.problems.append(whole.error("name", None, message))
    result.problems += _run_counts(whole, result)


def _may_send(sender: names.Sender, team: str, inner: PurePosixPath, strict: bool) -> bool:
    """An archive whose name and inner folder agree on a team holds no file of another team."""
    if strict:
        return sender.team in (None, team)
    claimed = inner.parts[0].casefold() == team.casefold()
    return not claimed or (sender.team or team).casefold() == team.casefold()


def _run_counts(whole: File, result: Inspection) -> Iterator[Problem]:
    roles: dict[Target, list[str]] = defaultdict(list)
    for entry in result.entries:
        if entry.sender:
            roles[entry.target].append(entry.sender.role)
    for target, sent in roles.items():
        name, allowed = target.task.name, target.task.submission.contrastive_runs
        primary = sent.count(names.PRIMARY)
        if primary > 1 or len(sent) - primary > allowed:
            counts = f"{primary} primary and {len(sent) - primary} contrastive runs"
            yield whole.error("too-many-runs", None, f"{name} has {counts}, but 1 and {allowed} are allowed.")
        elif len(set(sent)) < len(sent):
            yield whole.error("too-many-runs", None, f"{name} has two runs with one role.")
        elif not primary and not result.errors:
            yield whole.warning("no-primary", None, f"{name} has no primary run.")
