"""The two consoles, and progress. No text is ever read as markup."""

import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from datetime import timedelta

from rich.console import Console
from rich.text import Text

from harness.core.progress import Progress

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_LOG_SECONDS = 30
_UNWRAPPED = 1_000

_errors = Console(stderr=True, markup=False, highlight=False, emoji=False)


def printable(text: object) -> str:
    """Text without the control characters by which a name could drive the terminal."""
    return _CONTROL.sub("\ufffd", str(text))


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
    _errors.print(as_text(text, style), soft_wrap=True)


class _Timed(Progress):
    """Works out the time left. This one writes a plain line now and then, for logs."""

    def __init__(self) -> None:
        self._activity, self._origin = "", (0.0, 0.0)
        self._logged: dict[tuple[str, bool], float] = {}

    def update(self, activity: str, fraction: float | None = None, detail: str = "") -> None:
        now = time.monotonic()
        if (
            activity != self._activity
            or fraction is None
            or not self._origin[1]
            or fraction < self._origin[1]
        ):
            self._activity, self._origin = activity, (now, fraction or 0.0)
        if fraction is not None and (gained := fraction - self._origin[1]) > 0:
            left = timedelta(seconds=round((now - self._origin[0]) * (1 - fraction) / gained))
            detail = f"{detail}, {left} left".removeprefix(", ")
        self._show(activity, fraction, detail)

    def _show(self, activity: str, fraction: float | None, detail: str) -> None:
        kind, now = (activity, fraction is None), time.monotonic()
        if kind not in self._logged or now - self._logged[kind] > _LOG_SECONDS:
            self._logged[kind] = now
            tell(activity if fraction is None else f"{activity} {fraction:.0%} {detail}")


class _Bar(_Timed):
    def __init__(self) -> None:
        from rich import progress

        super().__init__()
        text = (
            progress.TextColumn(f"{{task.fields[{name}]}}", markup=False) for name in ("activity", "detail")
        )
        columns = (progress.SpinnerColumn(), next(text), progress.BarColumn(bar_width=16), next(text))
        self.display = progress.Progress(*columns, console=_errors, transient=True, refresh_per_second=4)
        self._task = self.display.add_task("", total=1, activity="Starting", detail="")

    def _show(self, activity: str, fraction: float | None, detail: str) -> None:
        completed = min(fraction or 0.0, 0.999)  # rich stops the spinner for good at 1.
        self.display.update(
            self._task, completed=completed, activity=printable(activity), detail=printable(detail)
        )


@contextmanager
def working() -> Iterator[Progress]:
    """Show progress. Whatever a plugin prints meanwhile goes to standard error, away from the results."""
    try:
        with redirect_stdout(sys.stderr):
            if _errors.is_terminal:
                bar = _Bar()
                with bar.display:
                    yield bar
            else:
                yield _Timed()
    except KeyboardInterrupt as interrupt:
        tell(" ".join(["Interrupted.", *getattr(interrupt, "__notes__", [])]))
        sys.exit(1)
