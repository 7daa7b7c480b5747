"""Commands for submission files: scoring, validating, packing and taking them in."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.common import (
    AsJson,
    Device,
    MaybeTasks,
    Root,
    Tasks,
    Team,
    TestName,
    assignments,
    open_workspace,
    print_json,
)
from harness.core.errors import UsageError, counted
from harness.core.settings import Normalize, Tokenize

if TYPE_CHECKING:
    import harness
    from submissions.base import Problem

Files = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="Submission files, or zip archives of them.")
]
MetricSettings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="METRIC.KEY=VALUE", help="Set a metric's option, as bertscore.layer=8."),
]
_STYLES = {"file": "bold", "error": "red", "warning": "yellow"}


def score(
    files: Annotated[list[Path], typer.Argument(metavar="HYP...", help="Outputs, one segment a line.")],
    lang: Annotated[str, typer.Option(metavar="CODE", help="The language of the outputs.")],
    ref: Annotated[
        list[Path] | None, typer.Option(help="A reference file. Repeat it for several references.")
    ] = None,
    source: Annotated[Path | None, typer.Option(help="The sources, for a metric that needs them.")] = None,
    metrics: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Keys or .py paths. Default: the usual six.")
    ] = None,
    settings: MetricSettings = None,
    tokenize: Annotated[Tokenize, typer.Option(help="BLEU's tokeniser. auto follows the script.")] = "auto",
    normalize: Annotated[Normalize, typer.Option(help="Unicode form to score in.")] = "none",
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Score files against references. Nothing is stored.

    Example: harness score output.en --ref test.en --lang en
    """
    from harness.api.scoring import score_files

    keys, options = _listed(metrics), _metric_options(settings)
    scored = score_files(
        files,
        ref or (),
        lang,
        source=source,
        metrics=keys,
        options=options,
        tokenize=tokenize,
        normalize=normalize,
    )
    if as_json:
        print_json(
            [
                {
                    "file": str(file),
                    "scores": found.scores,
                    "signatures": found.signatures,
                    "unscored": found.unscored,
                }
                for file, found in zip(files, scored, strict=True)
            ]
        )
        return
    from harness.cli import terminal, views

    views.scores(["File"], [((file,), found) for file, found in zip(files, scored, strict=True)])
    for key, signature in scored[0].signatures.items():
        terminal.say(f"{scored[0].scales[key].label}: {signature}", "dim")
    if scored[0].unscored:
        terminal.say(f"Not scored, for lack of a reference: {counted(scored[0].unscored, 'line')}.")


def validate(
    files: Files, task: Tasks, test: TestName = None, root: Root = None, as_json: AsJson = False
) -> None:
    """Check submission files or archives. It needs no references, and exits with 1 on any error.

    Example: harness validate TEAM.zip --task as-en.toml --task en-as.toml
    """
    from harness.cli.terminal import say

    with open_workspace(root) as workspace:
        problems = workspace.validate(files, task, test=test)
    errors = sum(problem.level == "error" for problem in problems)
    if as_json:
        print_json([asdict(problem) for problem in problems])
    else:
        print_problems(problems, brief=False, aside=False)
        say(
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
    from harness.api.submitting import SubmissionError

    try:
        with open_workspace(root) as workspace:
            runs = workspace.submit(files, task, test=test, team=team, name=name)
    except SubmissionError as error:
        _list_stored(error.runs, as_json)
        raise
    _list_stored(runs, as_json)


def rescore(
    task: Tasks,
    metrics: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Add these metrics: keys or .py paths.")
    ] = None,
    settings: MetricSettings = None,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Score the stored submissions again, when references arrive or are corrected, or settings change.

    Example: harness rescore --task as-en.toml
    """
    with open_workspace(root) as workspace:
        runs = workspace.rescore(task, metrics=_listed(metrics), options=_metric_options(settings))
    _list_stored(runs, as_json)


def pack(
    team: Annotated[str, typer.Option(help="The team's name, as registered.")],
    out: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="Where TEAM.zip goes.")],
    primary: Annotated[
        list[str] | None, typer.Option(metavar="RUN", help="The primary run; one for each direction.")
    ] = None,
    best: Annotated[
        bool,
        typer.Option("--best", help="Choose each task's runs on development data, and draft a description."),
    ] = False,
    contrastive: Annotated[list[str] | None, typer.Option(metavar="RUN", help="A contrastive run.")] = None,
    task: MaybeTasks = None,
    test: TestName = None,
    description: Annotated[Path | None, typer.Option(metavar="PDF", help="The system description.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier archive.")] = False,
    device: Device = "auto",
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Build and validate the archive for the organisers.

    A run first answers any test set that is new or has changed.

    Example: harness pack --team TEAM --primary baseline-3f9a --description paper.pdf -o send
    """
    from harness.cli.terminal import say

    with open_workspace(root) as workspace:
        archive = workspace.pack(
            team,
            primary or (),
            out,
            best=best,
            contrastive=contrastive or (),
            task=task,
            test=test,
            description=description,
            force=force,
            device=device,
        )
    if as_json:
        print_json({"archive": str(archive.path), "files": archive.files, "drafts": archive.drafts})
    else:
        say("\n  ".join([str(archive.path), *archive.files]))
        for path in archive.drafts:
            say(f"A draft of the description: {path}")


def print_problems(problems: Sequence["Problem"], brief: bool, aside: bool) -> None:
    """If `aside`, to standard error."""
    from harness.cli.terminal import say, tell
    from submissions.summary import summary_lines

    for kind, line in summary_lines(problems, brief):
        (tell if aside else say)(line, _STYLES.get(kind, ""))


def _listed(metrics: Sequence[str] | None) -> list[str]:
    return ",".join(metrics).split(",") if metrics else []


def _metric_options(settings: Sequence[str] | None) -> dict[str, dict[str, str]]:
    options: dict[str, dict[str, str]] = {}
    for name, value in assignments(settings, "--set").items():
        metric, dot, key = name.rpartition(".")
        if not dot:
            raise UsageError(f"--set takes METRIC.KEY=VALUE here, as in bertscore.{key}={value}.")
        options.setdefault(metric, {})[key] = value
    return options


def _list_stored(runs: Sequence["harness.Run"], as_json: bool) -> None:
    if as_json:
        print_json([run.as_json() for run in runs])
    elif runs:
        from harness.cli import views

        views.stored(runs)
