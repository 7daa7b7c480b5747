"""Commands for submission files: scoring, validating, packing and taking them in."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from harness.cli.common import (
    AsJson,
    Root,
    TaskName,
    Tasks,
    Team,
    TestName,
    open_workspace,
    print_json,
    record_json,
)
from harness.core.errors import HarnessError
from harness.core.record import Record
from harness.core.workspace import Workspace

if TYPE_CHECKING:
    from submissions.base import Problem

Files = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="Submission files, or zip archives of them.")
]


def score(
    files: Annotated[list[Path], typer.Argument(metavar="HYP...", help="Outputs, one segment a line.")],
    ref: Annotated[list[Path], typer.Option(help="A reference file. Repeat it for several references.")],
    lang: Annotated[str, typer.Option(metavar="CODE", help="The language of the outputs.")],
    metrics: Annotated[
        str | None, typer.Option(metavar="A,B", help="Default: the six translation metrics.")
    ] = None,
    tokenize: Annotated[
        Literal["13a", "intl", "char", "zh", "none"], typer.Option(help="BLEU's tokeniser.")
    ] = "13a",
    normalize: Annotated[
        Literal["none", "nfc", "nfkc"], typer.Option(help="Unicode form to score in.")
    ] = "none",
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Score files against references. Nothing is stored.

    Example: harness score output.en --ref test.en --lang en
    """
    from harness.core.lines import read_aligned
    from harness.metrics import Settings, choose, scoring

    chosen = choose(metrics.split(",")) if metrics else choose(None, "translation")
    texts = read_aligned([*ref, *files])
    settings = Settings(lang, tokenize, normalize)
    scored = scoring.score(texts[len(ref) :], texts[: len(ref)], chosen, settings, parallel=True)
    rows = list(zip(files, scored, strict=True))
    if as_json:
        print_json(
            [{"file": str(file), "scores": own.scores, "signatures": own.signatures} for file, own in rows]
        )
        return
    from harness.cli import terminal, views

    views.scores(["File"], [((file,), own.scores) for file, own in rows])
    for metric in chosen:
        terminal.say(f"{metric.label}: {scored[0].signatures[metric.key]}", "dim")


def validate(
    files: Files, task: Tasks, test: TestName = None, root: Root = None, as_json: AsJson = False
) -> None:
    """Check submission files or archives. It needs no references, and exits with 1 on any error.

    Example: harness validate TEAM.zip --task as-en.toml --task en-as.toml
    """
    from harness.cli import terminal
    from harness.cli.problems import problem_lines
    from harness.runner import intake, tasks
    from submissions.validation import inspect

    workspace = open_workspace(root)
    targets = intake.targets_of([tasks.find_task(name, workspace) for name in task], test, references=False)
    problems = [problem for file in files for problem in inspect(file, targets).problems]
    errors = sum(problem.level == "error" for problem in problems)
    if as_json:
        print_json([asdict(problem) for problem in problems])
    else:
        for line in problem_lines(problems, every=True):
            terminal.say(*line)
        terminal.say(
            f"{'Invalid' if errors else 'Valid'}. Errors: {errors:,}. Warnings: {len(problems) - errors:,}.",
            "bold",
        )
    raise typer.Exit(1 if errors else 0)


def submit(
    files: Files,
    task: Tasks,
    test: TestName = None,
    team: Team = None,
    name: Annotated[str | None, typer.Option(help="The name on the board (default: the file's).")] = None,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Validate, score and store files made elsewhere. A file or archive with an error is not stored.

    Example: harness submit received/*.zip --task as-en.toml --task en-as.toml
    """
    from harness.runner import intake, tasks
    from submissions.validation import inspect

    workspace = open_workspace(root)
    found = [tasks.find_task(name, workspace, remember=True) for name in task]
    targets = intake.targets_of(found, test, references=True)
    inspections = [inspect(file, targets) for file in files]
    _tell_problems([problem for inspection in inspections for problem in inspection.problems])
    entries = [entry for inspection in inspections if not inspection.errors for entry in inspection.entries]
    _list_stored(intake.submit(entries, workspace, team, name), workspace, as_json)
    if refused := [str(file) for file, own in zip(files, inspections, strict=True) if own.errors]:
        raise HarnessError(f"Not stored, because of the errors above: {', '.join(refused)}")


def rescore(task: TaskName, root: Root = None, as_json: AsJson = False) -> None:
    """Score the stored submissions again, when references arrive or are corrected, or settings change.

    Example: harness rescore --task as-en.toml
    """
    from harness.core.progress import Progress
    from harness.runner import intake, tasks

    workspace = open_workspace(root)
    found = tasks.find_task(task, workspace, remember=True)
    _list_stored(intake.rescore(found, workspace, Progress()), workspace, as_json)


def pack(
    team: Annotated[str, typer.Option(help="The team's name, as registered.")],
    primary: Annotated[
        list[str], typer.Option(metavar="RUN", help="The primary run; one for each direction.")
    ],
    out: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="Where TEAM.zip goes.")],
    contrastive: Annotated[list[str] | None, typer.Option(metavar="RUN", help="A contrastive run.")] = None,
    test: TestName = None,
    description: Annotated[Path | None, typer.Option(metavar="PDF", help="The system description.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier archive.")] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Build and validate the archive that is sent to the organisers.

    Example: harness pack --team TEAM --primary baseline-3f9a --description paper.pdf -o send
    """
    from harness.cli.terminal import say
    from harness.runner import packing

    workspace = open_workspace(root)
    first, others = ([workspace.find(run) for run in runs] for runs in (primary, contrastive or []))
    packed = packing.pack(packing.Delivery(team, first, others, test, description), workspace, out, force)
    _tell_problems(packed.warnings)
    if as_json:
        print_json({"archive": str(packed.path), "files": packed.files})
    else:
        say("\n  ".join([str(packed.path), *packed.files]))


def _tell_problems(problems: list["Problem"]) -> None:
    from harness.cli import terminal
    from harness.cli.problems import problem_lines

    for line in problem_lines(problems, every=False):
        terminal.tell(*line)


def _list_stored(records: list[Record], workspace: Workspace, as_json: bool) -> None:
    from harness.cli import views
    from leaderboard import store

    store.refresh(workspace)
    if as_json:
        print_json([record_json(record, workspace) for record in records])
    elif records:
        rows = [((run.id, run.name, test), own.scores) for run in records for test, own in run.tests.items()]
        shown = 3 if len({words[2] for words, _ in rows}) > 1 else 2
        views.scores(["Run", "Name", "Test"][:shown], [(words[:shown], scores) for words, scores in rows])
