"""Commands that list, show and tidy runs."""

from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.common import AsJson, MaybeTasks, Root, Run, RunsTask, ask, open_workspace, print_json

if TYPE_CHECKING:
    import harness


def runs(task: MaybeTasks = None, root: Root = None, as_json: AsJson = False) -> None:
    """List the runs, oldest first, with their status and size.

    Example: harness runs --task as-en
    """
    with open_workspace(root) as workspace:
        found = workspace.runs(task)
    if as_json:
        print_json([run.as_json() | {"size": run.size} for run in found])
        return
    from harness.cli import terminal, views

    if found:
        views.run_list(found)
    else:
        terminal.tell("There are no runs. Start with: harness run baseline")


def show(run: Run, task: RunsTask = None, root: Root = None, as_json: AsJson = False) -> None:
    """Show one run in full.

    Example: harness show baseline-3f9a
    """
    with open_workspace(root) as workspace:
        found = workspace.show(run, task)
    if as_json:
        print_json(found.as_json())
        return
    from harness.cli import views

    views.outcome(found, workspace.leaderboard(found.task, with_dev=True))
    views.particulars(found)


def rename(
    run: Run,
    name: Annotated[str, typer.Argument(metavar="NAME", help="Its new name on the boards.")],
    task: RunsTask = None,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Give a run another name. Its id stays.

    Example: harness rename baseline-3f9a deep
    """
    with open_workspace(root) as workspace:
        changed = workspace.rename(run, name, task)
    _confirm(changed, f"is now named {name}", as_json)


def withdraw(run: Run, task: RunsTask = None, root: Root = None, as_json: AsJson = False) -> None:
    """Take a run off the boards without deleting it.

    Example: harness withdraw baseline-3f9a
    """
    with open_workspace(root) as workspace:
        changed = workspace.withdraw(run, task)
    _confirm(changed, "is withdrawn", as_json)


def restore(run: Run, task: RunsTask = None, root: Root = None, as_json: AsJson = False) -> None:
    """Put a withdrawn run back on the boards.

    Example: harness restore baseline-3f9a
    """
    with open_workspace(root) as workspace:
        changed = workspace.restore(run, task)
    outcome = (
        f"is restored, but {changed.replaced_by} has replaced it" if changed.replaced_by else "is restored"
    )
    _confirm(changed, outcome, as_json)


def delete(
    runs: Annotated[list[str], typer.Argument(metavar="RUN...", help="Ids, their starts, or names.")],
    task: RunsTask = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Delete runs for good, with their models and submissions. It asks first.

    Example: harness delete baseline-3f9a copy --yes
    """
    from harness.cli.terminal import say, tell

    def confirm(run_ids: list[str]) -> bool:
        return ask(f"Delete {', '.join(run_ids)} for good? [y/N]", "--yes", "").lower() in ("y", "yes")

    with open_workspace(root) as workspace:
        deleted = workspace.delete(runs, task, confirm=None if yes else confirm)
    if not deleted:
        tell("Nothing was deleted.")
        raise typer.Exit(1)
    if as_json:
        print_json({"deleted": deleted})
    else:
        say("\n".join(f"{run_id} is deleted." for run_id in deleted))


def clean(
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would go, and delete nothing.")
    ] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Free disk space: delete cached stages and leftovers. Runs, and answers that were paid for, stay.

    Example: harness clean --dry-run
    """
    from rich.filesize import decimal

    from harness.cli.terminal import say

    with open_workspace(root) as workspace:
        cleaned = workspace.clean(dry_run=dry_run)
    if as_json:
        print_json({"paths": cleaned.paths, "bytes": cleaned.bytes})
    elif dry_run:
        say("\n".join([*map(str, cleaned.paths), f"Cleaning would free {decimal(cleaned.bytes)}."]))
    else:
        say(f"Freed {decimal(cleaned.bytes)}.")


def _confirm(run: "harness.Run", outcome: str, as_json: bool) -> None:
    from harness.cli.terminal import say

    if as_json:
        print_json(run.as_json())
    else:
        say(f"{run.id} {outcome}.")
