"""`harness systems`."""

from inspect import get_annotations
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.common import AsJson, Root, print_json
from harness.core.errors import HarnessError

if TYPE_CHECKING:
    from harness.runner.plugins import Plugin


def systems(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="A system, or a .py plugin.")] = None,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """List the systems or, with a name, one system's options and defaults.

    Example: harness systems baseline
    """
    from harness.cli.grid import table
    from harness.cli.terminal import working
    from harness.runner.plugins import find_plugin, installed_names

    with working() as progress:
        plugins = [find_plugin(name)] if name else []
        for installed in [] if name else installed_names():
            try:
                plugins.append(find_plugin(installed))
            except HarnessError as error:
                progress.warn(str(error))
    rows = [{"name": p.name, "kinds": list(p.system.kinds), "summary": p.summary} for p in plugins]
    if as_json:
        print_json([{**rows[0], "options": _options(plugins[0])}] if name else rows)
    elif name:
        _describe(plugins[0])
    else:
        listing = [[p.name, ", ".join(p.system.kinds), p.summary] for p in plugins]
        table(["System", "Kinds", "Summary"], listing, labels=3)


def _options(plugin: "Plugin") -> dict[str, dict[str, object]]:
    """The system's own options first, then those that it inherits."""
    model = plugin.system.Options
    keys = dict.fromkeys(key for cls in model.__mro__ for key in get_annotations(cls))
    return {
        key: {
            "default": None if field.is_required() else field.get_default(call_default_factory=True),
            "help": field.description,
        }
        for key in keys
        if (field := model.model_fields.get(key))
    }


def _describe(plugin: "Plugin") -> None:
    from harness.cli.grid import table
    from harness.cli.terminal import say

    say(f"{plugin.name}: {plugin.summary}", "bold", wrap=True)
    if not (options := _options(plugin)):
        say("It has no options.")
        return
    rows = []
    for key, option in options.items():
        default = "none" if option["default"] in (None, "") else option["default"]
        rows.append([key, f"{option['help'] or ''} [default: {default}]".strip()])
    table(["Option", "Meaning"], rows, labels=2)
    note = "A system may fit its defaults to the data and the device. `harness show` gives a run's values."
    say(note, "dim", wrap=True)
