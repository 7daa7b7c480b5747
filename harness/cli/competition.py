"""Commands for a competition: its site, its teams, uploading to it, and its export."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.common import AsJson, Command, Root, open_workspace, print_json
from harness.cli.submissions import Files, print_problems
from harness.core.errors import HarnessError, UsageError

if TYPE_CHECKING:
    from harness.api.competition import Competition

group = typer.Typer(help="Manage a competition's teams.", no_args_is_help=True)
_FILE_HELP = "The competition file."
File = Annotated[Path, typer.Option("--competition", metavar="FILE", help=_FILE_HELP)]
Name = Annotated[str, typer.Argument(metavar="NAME", help="The team's name.")]


def serve(
    file: Annotated[Path | None, typer.Argument(metavar="FILE", help=_FILE_HELP)] = None,
    demo: Annotated[
        bool, typer.Option("--demo", help="Serve a synthetic competition, and keep nothing.")
    ] = False,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any that is free.")
    ] = 8000,
    url: Annotated[str | None, typer.Option(help="The public address, behind a proxy.")] = None,
    root: Root = None,
) -> None:
    """Run the site that teams submit to.

    Example: harness serve competition.toml
    """
    from harness.api.workspace import Workspace
    from harness.server.serve import serve as run_site

    if demo == (file is not None):
        raise UsageError("Give a competition file, or --demo.")
    with open_workspace(root) as workspace:
        path = workspace.path
    run_site(file, Workspace(path), host=host, port=port, url=url)


def send(
    files: Files,
    to: Annotated[str, typer.Option(metavar="URL", help="The submission site.")],
    phase: Annotated[str | None, typer.Option(help="Where several are open (default: the first).")] = None,
    insecure: Annotated[bool, typer.Option("--insecure", help="Send the token over plain http.")] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Upload to a submission site, with the token in $HARNESS_TOKEN, and print the receipt.

    Example: harness send send/TEAM.zip --to https://example.org
    """
    from harness.api import sending
    from harness.cli.terminal import say
    from submissions.base import Problem

    receipts, refusals = [], []
    try:
        for file in files:
            try:
                receipts.append(receipt := sending.send(file, to, phase=phase, insecure=insecure))
            except sending.NotAcceptedError as error:
                print_problems(error.problems, brief=False, aside=True)
                refusals.append(str(error))
                continue
            print_problems([Problem(**found) for found in receipt["warnings"]], brief=True, aside=True)
            if not as_json:
                left = ", ".join(f"{count} for {task}" for task, count in receipt["left"].items())
                say(f"{file} was received for {receipt['team']}, in {receipt['phase']}.", "bold")
                say(
                    f"Receipt {receipt['id']}, at {receipt['time']}\nSHA-256 "
                    f"{receipt['sha256']}\nTries left: {left}"
                )
    finally:
        if as_json:
            print_json(receipts)
    if refusals:
        raise HarnessError("\n".join(refusals))


def export(
    file: Annotated[Path, typer.Argument(metavar="FILE", help=_FILE_HELP)],
    out: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="Where the files go.")],
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Write every standing submission with its metadata and scores, and the findings' tables.

    Example: harness export competition.toml -o findings
    """
    from harness.cli.terminal import say

    with open_workspace(root) as workspace:
        records = workspace.export(file, out)
    if as_json:
        print_json(records)
    else:
        say(f"Exported to {out}. Submissions: {len(records):,}.")


@group.command(cls=Command)
def add(
    name: Name,
    file: File,
    contact: Annotated[str, typer.Option(help="How to reach it.")] = "",
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Add an approved team, and print its token. That is shown only this once.

    Example: harness team add North --competition competition.toml
    """
    with _opened(file, root) as competition:
        team, token = competition.add_team(name, contact)
    _print_token(team.name, token, as_json)


@group.command("list", cls=Command)
def list_teams(file: File, root: Root = None, as_json: AsJson = False) -> None:
    """List the teams, with their status.

    Example: harness team list --competition competition.toml
    """
    from harness.cli.grid import table

    with _opened(file, root) as competition:
        found = competition.teams()
    if as_json:
        print_json([{"team": team.name, **asdict(team)} for team in found])
    else:
        rows = [[team.name, team.status, team.contact, team.created[:10]] for team in found]
        table(["Team", "Status", "Contact", "Registered"], rows, labels=4)


@group.command(cls=Command)
def approve(name: Name, file: File, root: Root = None, as_json: AsJson = False) -> None:
    """Let a team that has registered upload.

    Example: harness team approve North --competition competition.toml
    """
    with _opened(file, root) as competition:
        team = competition.approve(name)
    _print_status(team.name, team.status, as_json)


@group.command(cls=Command)
def reset(
    file: File,
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="The team's name.")] = None,
    organiser: Annotated[bool, typer.Option("--organiser", help="Your own token, not a team's.")] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """End a token, and print a new one.

    Example: harness team reset North --competition competition.toml
    """
    if organiser == (name is not None):
        raise UsageError("Give a team's name, or --organiser.")
    with _opened(file, root) as competition:
        token = competition.reset_token(name)
    _print_token(name, token, as_json)


@group.command(cls=Command)
def remove(name: Name, file: File, root: Root = None, as_json: AsJson = False) -> None:
    """End a team's token, and take its submissions off the boards. Its files are kept.

    Example: harness team remove North --competition competition.toml
    """
    with _opened(file, root) as competition:
        team = competition.remove_team(name)
    _print_status(team.name, team.status, as_json)


@group.command(cls=Command)
def grant(
    name: Name,
    file: File,
    phase: Annotated[str, typer.Option(help="The phase's name.")],
    tries: Annotated[int, typer.Option(min=0, metavar="N", help="Extra tries for each task.")] = 0,
    closes: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S%z"], metavar="TIME", help="Its deadline, in UTC."
        ),
    ] = None,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Give one team more tries or more time. It replaces the team's earlier grant for the phase.

    Example: harness team grant North --competition competition.toml --phase evaluation --tries 2
    """
    with _opened(file, root) as competition:
        competition.grant(name, phase, tries, closes)
    _print_status(name, "granted", as_json)


@contextmanager
def _opened(file: Path, root: Path | None) -> Iterator["Competition"]:
    with open_workspace(root) as workspace:
        yield workspace.competition(file)


def _print_token(team: str | None, token: str, as_json: bool) -> None:
    if as_json:
        print_json({"team": team, "token": token})
    else:
        typer.echo(token)


def _print_status(team: str, status: str, as_json: bool) -> None:
    from harness.cli.terminal import say

    if as_json:
        print_json({"team": team, "status": status})
    else:
        say(f"{team}: {status}")
