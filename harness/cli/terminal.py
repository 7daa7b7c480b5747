"""The two consoles. No text is ever read as markup."""

import sys

from rich.console import Console
from rich.text import Text

from harness.core.progress import printable

_UNWRAPPED = 1_000

errors = Console(stderr=True, markup=False, highlight=False, emoji=False)


def as_text(value: object, style: str = "") -> Text:
    """Any value, ready to print. None is blank."""
    return value if isinstance(value, Text) else Text("" if value is None else printable(value), style)


def output() -> Console:
    return Console(
        markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else _UNWRAPPED
    )


def say(text: str | Text = "", style: str = "", wrap: bool = False) -> None:
    """To standard output. Unless `wrap`, long lines are left whole, so that paths can be copied."""
    output().print(as_text(text, style), soft_wrap=not wrap)


def tell(text: str, style: str = "") -> None:
    """To standard error."""
    errors.print(as_text(text, style), soft_wrap=True)
