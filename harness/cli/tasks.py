"""`harness task new` and `harness task check`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from harness.cli.common import AsJson, Root, assignments, open_workspace, print_json
from harness.core.errors import UsageError
from harness.core.files import safe_name

app = typer.Typer(help="Write and check task files.", no_args_is_help=True)


def _corpus_option(what: str) -> object:
    return typer.Option(
        metavar="FILE[,FILE]", help=f"{what}: a table, a WMT file, or text files. Repeatable."
    )


@app.command()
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
    from harness.runner.drafting import Draft, write_task
    from harness.runner.tasks import find_task

    source = source or _ask("Source language code", "--source CODE")
    if kind == "translation":
        target = target or _ask("Target language code", "--target CODE")
    elif target:
        raise UsageError("A classification task has no --target.")
    corpora = {"train": train or [], "dev": dev or [], "test": test or []}
    if not any(corpora.values()):
        for part, corpus in corpora.items():
            while answer := _ask(
                f"Files for {part} (FILE or FILE,FILE; Enter to go on)", "--train or --test", ""
            ):
                corpus.append(answer)

    def ask_column(key: str, path: Path) -> str:
        return _ask(
            f"Name or number of the column for '{key}' in {path.name}", f"--column {key}=NAME_OR_NUMBER"
        )

    name = name or f"{source}-{target or 'labels'}"
    path = out or Path(f"{safe_name(name)}.toml")
    write_task(
        Draft(name, source, target, related, corpora, assignments(column, "--column"), ask_column), path
    )
    find_task(str(path), open_workspace(root), remember=True)
    if as_json:
        print_json({"file": str(path)})
    else:
        typer.echo(path)


@app.command()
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
    from harness.runner.audit import audit
    from harness.runner.tasks import find_task

    report = audit(find_task(task, open_workspace(root), remember=True))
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


def _ask(question: str, flag: str, default: str | None = None) -> str:
    try:
        return str(typer.prompt(question, default=default, show_default=False, err=True)).strip()
    except typer.Abort:
        if sys.stdin.isatty():
            raise
        raise UsageError(f"There is no one to ask. Pass {flag}.") from None
