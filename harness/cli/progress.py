"""Progress on standard error: a bar in a terminal, and plain lines elsewhere."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING

from harness.core.progress import PrintedProgress, Progress, printable

if TYPE_CHECKING:
    import rich.progress


class _Bar(PrintedProgress):
    """The bar appears with the first activity, so a quick command starts no thread."""

    def __init__(self) -> None:
        super().__init__()
        self.display: rich.progress.Progress | None = None

    def note(self, message: str) -> None:
        from harness.cli.terminal import tell

        tell(message)

    def warn(self, message: str) -> None:
        from harness.cli.terminal import tell

        tell(f"Warning: {message}", "yellow")

    def show(self, activity: str, fraction: float | None, detail: str) -> None:
        self.display = self.display or _started_display()
        completed = min(fraction or 0.0, 0.999)  # rich stops the spinner for good at 1.
        (task,) = self.display.task_ids
        self.display.update(task, completed=completed, activity=printable(activity), detail=printable(detail))


def _started_display() -> "rich.progress.Progress":
    from rich import progress

    from harness.cli.terminal import errors

    activity, detail = (
        progress.TextColumn(f"{{task.fields[{name}]}}", markup=False) for name in ("activity", "detail")
    )
    columns = (progress.SpinnerColumn(), activity, progress.BarColumn(bar_width=16), detail)
    display = progress.Progress(*columns, console=errors, transient=True, refresh_per_second=4)
    display.add_task("", total=1, activity="", detail="")
    display.start()
    return display


@contextmanager
def shown_progress() -> Iterator[Progress]:
    """Whatever a plugin prints meanwhile goes to standard error, away from the results."""
    progress = _Bar() if sys.stderr.isatty() else PrintedProgress()
    try:
        with redirect_stdout(sys.stderr):
            try:
                yield progress
            finally:
                if isinstance(progress, _Bar) and progress.display:
                    progress.display.stop()
    except KeyboardInterrupt as interrupt:
        progress.note(" ".join(["Interrupted.", *getattr(interrupt, "__notes__", [])]))
        sys.exit(1)
