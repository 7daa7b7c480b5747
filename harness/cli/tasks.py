"""`harness task new` and `harness task check`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from harness.cli.common import AsJson, Command, Root, ask, assignments, open_workspace, print_json
from harness.core.errors import UsageError

app = typer.Typer(help="Write and check task files.", no_args_is_help=True)


def _corpus_option(what: str) -> object:
    return typer.Option(
        metavar="FILE[,FILE]", help=f"{what}: a table, a WMT file, or text files. Repeatable."
    )


@app.command(cls=Command)
def new(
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
        Path | None, typer.Option("-o", "--output", help="The task file (default: NAME.toml).")
    ] = None,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Write a task file for your files. It asks for what the flags leave out.

    A text file's language is its suffix (train.as) or its place in a pair, or is stated as as=FILE.

    Example: harness task new --source as --target en --train train.as,train.en --test blind.txt
    """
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


@app.command(cls=Command)
def check(
    task: Annotated[str, typer.Argument(metavar="TASK", help="A task file, or a task's name.")],
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Report on a task's data: sizes, duplicates, overlap, spellings, scripts and alignment.

    Example: harness task check as-en.toml
    """
    from harness.cli.grid import table
    from harness.cli.terminal import say

    with open_workspace(root) as workspace:
        report = workspace.check_task(task)
    if as_json:
        print_json(asdict(report))
        return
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
