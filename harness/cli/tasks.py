"""`harness task new`, `add` and `check`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from harness.cli.common import AsJson, Command, Root, ask, assignments, open_workspace, print_json
from harness.core.errors import UsageError

if TYPE_CHECKING:
    from harness.api.workspace import Sorting, TaskReport

group = typer.Typer(help="Write and check task files.", no_args_is_help=True)
From = Annotated[
    list[Path] | None,
    typer.Option("--from", metavar="PATH...", help="The organisers' folders, archives or files."),
]
MoreFrom = Annotated[list[Path] | None, typer.Argument(hidden=True, metavar="")]
Take = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FILE=WHAT",
        help="Say what a file is: train:en,as (a table's columns, in order), train:as (text), "
        "test:SOURCE,TARGET, ref:SOURCE,TARGET or skip.",
    ),
]


def _corpus_option(what: str) -> object:
    return typer.Option(
        metavar="FILE[,FILE]", help=f"{what}: a table, a WMT file, or text files. Repeatable."
    )


@group.command(cls=Command)
def new(
    more: MoreFrom = None,
    files: From = None,
    take: Take = None,
    source: Annotated[str | None, typer.Option(metavar="CODE", help="The source language.")] = None,
    target: Annotated[str | None, typer.Option(metavar="CODE", help="The target language.")] = None,
    related: Annotated[
        str | None, typer.Option(metavar="CODE", help="A related language with more data.")
    ] = None,
    kind: Annotated[Literal["translation", "classification"], typer.Option()] = "translation",
    train: Annotated[list[str] | None, _corpus_option("Training data")] = None,
    dev: Annotated[list[str] | None, _corpus_option("Development data")] = None,
    test: Annotated[list[str] | None, _corpus_option("A test set")] = None,
    column: Annotated[
        list[str] | None, typer.Option(metavar="CODE=COLUMN", help="A column's name or number.")
    ] = None,
    header: Annotated[
        bool | None,
        typer.Option("--header/--no-header", help="With column numbers: whether tables have a header."),
    ] = None,
    name: Annotated[str | None, typer.Option(help="The task's name (default: SOURCE-TARGET).")] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            "-o",
            "--output",
            help="The task file (default: NAME.toml); with --from, a folder (default: tasks).",
        ),
    ] = None,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Write a task file for each direction in the organisers' files, or one from flags.

    Example: harness task new --from train/ -o tasks

    Without --from, it asks for what the flags leave out.
    A text file's language is its suffix (train.as) or its place in a pair, or is stated as as=FILE.

    Example: harness task new --source as --target en --train train.as,train.en --test blind.txt
    """
    if files:
        if source or target or related or train or dev or test or column or name or header is not None:
            raise UsageError("--from tells the languages and corpora itself. To overrule it, use --take.")
        with open_workspace(root) as workspace:
            sorting = workspace.new_tasks(
                [*files, *(more or ())], out or "tasks", take=assignments(take, "--take")
            )
        _show_sorting(sorting, as_json)
        return
    if more or take:
        raise UsageError("Name the organisers' files after --from.")
    source = source or ask("Source language code", "--source CODE")
    if kind == "translation":
        target = target or ask("Target language code", "--target CODE")
    elif target:
        raise UsageError("A classification task has no --target.")
    corpora = {"train": train or [], "dev": dev or [], "test": test or []}
    if not any(corpora.values()):
        for part, corpus in corpora.items():
            while answer := ask(
                f"Files for {part} (FILE or FILE,FILE; Enter to go on)", "--train or --test", ""
            ):
                corpus.append(answer)
    with open_workspace(root) as workspace:
        path = workspace.new_task(
            source,
            target,
            related=related,
            train=corpora["train"],
            dev=corpora["dev"],
            test=corpora["test"],
            columns=assignments(column, "--column"),
            header=header,
            name=name,
            out=out,
            ask=ask,
        )
    if as_json:
        print_json({"file": str(path)})
    else:
        typer.echo(path)


@group.command(cls=Command)
def add(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of task files.")],
    more: MoreFrom = None,
    files: From = None,
    take: Take = None,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Add test sets or references that arrived later, or were corrected. Your edits stay.

    Example: harness task add tasks --from testset.zip
    """
    if not files:
        raise UsageError("Name the organisers' files after --from.")
    with open_workspace(root) as workspace:
        sorting = workspace.add_to_tasks(folder, [*files, *(more or ())], take=assignments(take, "--take"))
    _show_sorting(sorting, as_json)


@group.command(cls=Command)
def check(
    task: Annotated[
        str, typer.Argument(metavar="TASK", help="A task file, a folder of them, or a task's name.")
    ],
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Report on a task's data: sizes, duplicates, overlap, spellings, scripts and alignment.

    Example: harness task check as-en.toml
    """
    from harness.cli.terminal import say

    with open_workspace(root) as workspace:
        checked = workspace.check_task(task)
    if as_json and isinstance(checked, dict):
        print_json([{"task": name, **asdict(report)} for name, report in checked.items()])
    elif isinstance(checked, dict):
        for name, report in checked.items():
            say(name, "bold")
            _show_report(report)
    elif as_json:
        print_json(asdict(checked))
    else:
        _show_report(checked)


def _show_sorting(sorting: "Sorting", as_json: bool) -> None:
    from harness.cli.terminal import say

    if as_json:
        print_json(asdict(sorting))
        return
    for file in sorted(sorting.files, key=lambda file: file.problem is not None):
        if file.problem:
            say(f"Not placed: {file.file}: {file.problem}", "yellow", wrap=True)
        else:
            say(" -> ".join(filter(None, [f"{file.file}\n  {file.taken_as}", ", ".join(file.tasks)])))
    say(
        f"Written: {', '.join(map(str, sorting.tasks))}" if sorting.tasks else "No task file has changed.",
        wrap=True,
    )


def _show_report(report: "TaskReport") -> None:
    from harness.cli.grid import table
    from harness.cli.terminal import say

    rows = [
        [
            c.corpus,
            c.key,
            c.script,
            f"{c.rows:,}",
            f"{c.duplicates:,}",
            f"{c.median_words:g}",
            f"{c.most_words:,}",
        ]
        for c in report.columns
    ]
    table(["Corpus", "Side", "Script", "Rows", "Duplicates", "Median words", "Most words"], rows, labels=3)
    for finding in report.findings:
        say(f"{finding.where}: {finding.message} ({finding.code})", "yellow", wrap=True)
    if not report.findings:
        say("Nothing looks wrong.")
