"""`harness systems`."""

from typing import Annotated, Any

import typer

from harness.cli.common import AsJson, Root, open_workspace, print_json


def systems(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="A system, or a .py plugin.")] = None,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """List the systems or, with a name, one system's options and defaults.

    Example: harness systems baseline
    """
    from harness.cli.grid import table

    with open_workspace(root) as workspace:
        found = workspace.systems(name)
    if as_json:
        print_json(found)
    elif name:
        _describe(found[0])
    else:
        rows = [[system["name"], ", ".join(system["kinds"]), system["summary"]] for system in found]
        table(["System", "Kinds", "Summary"], rows, labels=3)


def _describe(system: dict[str, Any]) -> None:
    from harness.cli.grid import table
    from harness.cli.terminal import say

    say(f"{system['name']}: {system['summary']}", "bold", wrap=True)
    if not (options := system["options"]):
        say("It has no options.")
        return
    rows = []
    for key, option in options.items():
        default = "none" if option["default"] in (None, "") else option["default"]
        rows.append([key, f"{option['help'] or ''} [default: {default}]".strip()])
    table(["Option", "Meaning"], rows, labels=2)
    note = "A system may fit its defaults to the data and the device. `harness show` gives a run's values."
    say(note, "dim", wrap=True)
