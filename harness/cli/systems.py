"""`harness systems`."""

from typing import Annotated

import typer

from harness.cli.common import AsJson, Root, print_json
from harness.core.errors import HarnessError


def systems(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="A system, or a .py plugin.")] = None,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """List the systems or, with a name, one system's options and defaults.

    Example: harness systems baseline
    """
    from harness.cli.terminal import say, table, working
    from harness.runner.plugins import find_plugin, installed_names

    with working() as progress:
        plugins = [find_plugin(name)] if name else []
        for installed in [] if name else installed_names():
            try:
                plugins.append(find_plugin(installed))
            except HarnessError as error:
                progress.warn(str(error))
    rows = [{"name": p.name, "kinds": list(p.system.kinds), "summary": p.summary} for p in plugins]
    if name is None:
        listing = [[p.name, ", ".join(p.system.kinds), p.summary] for p in plugins]
        return print_json(rows) if as_json else table(["System", "Kinds", "Summary"], listing, labels=3)
    options = {
        key: {
            "default": None if field.is_required() else field.get_default(call_default_factory=True),
            "help": field.description,
        }
        for key, field in plugins[0].system.Options.model_fields.items()
    }
    if as_json:
        return print_json([{**rows[0], "options": options}])
    say(f"{plugins[0].name}: {plugins[0].summary}", "bold")
    if not options:
        return say("It has no options.")
    table(
        ["Option", "Default", "Meaning"],
        [[key, *option.values()] for key, option in options.items()],
        labels=3,
    )
    return say(
        "A system may fit its defaults to the data and the device. `harness show` gives a run's values.",
        "dim",
    )
