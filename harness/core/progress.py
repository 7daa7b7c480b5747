"""How library code tells the user what is happening. The command line decides how it looks."""

import logging

log = logging.getLogger("harness")


class Progress:
    """Reports to the `harness` logger, which the run's log file listens to."""

    def update(self, activity: str, fraction: float | None = None, detail: str = "") -> None:
        """Say how far the current activity has come, from 0 to 1. Cheap enough for every step."""

    def note(self, message: str) -> None:
        log.info(message)

    def warn(self, message: str) -> None:
        log.warning(message)
