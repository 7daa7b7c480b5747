"""A workspace's methods that look at results."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from harness.api.base import (
    BaseWorkspace,
    PathLike,
    RunReference,
    each_task,
    reference_of,
    task_name,
)
from harness.core.errors import UsageError, suggest
from harness.core.settings import Role
from harness.workspace.lookup import find_seeds
from leaderboard.groups import Selection
from leaderboard.overview import Boards

if TYPE_CHECKING:
    from harness.evaluation.compare import Comparison
    from leaderboard.database import Rows


class Results(BaseWorkspace):
    def leaderboard(
        self,
        task: PathLike | Sequence[PathLike] | None = None,
        *,
        test: str | None = None,
        metric: str | None = None,
        direction: str | None = None,
        role: Role | None = None,
        team: str | None = None,
        system: str | None = None,
        slice: str | None = None,
        with_dev: bool = False,
    ) -> Boards:
        """A board for each task and test set. `team` and `system` hide rows but leave the ranks as they are.

        `slice="novel"` ranks on the segments that have no near copy in the training data.
        A task's `dev` board comes only if it has no other, if `test` names it, or `with_dev`.
        """
        from harness.evaluation.boards import boards

        with self._opened() as storage:
            return boards(
                storage, _selection(task, test, direction, role, team, system, metric, slice, with_dev)
            )

    def report(
        self,
        out: PathLike,
        task: PathLike | Sequence[PathLike] | None = None,
        *,
        test: str | None = None,
        metric: str | None = None,
        direction: str | None = None,
        role: Role | None = None,
        team: str | None = None,
        system: str | None = None,
        slice: str | None = None,
        outputs: bool = False,
        references: bool = False,
        options: bool = False,
        anonymous: bool = False,
    ) -> Path:
        """Write the boards as a static site, with no test text unless asked. Returns its first page."""
        from harness.evaluation.report import Disclosure, publish

        with self._opened() as storage:
            selection = _selection(task, test, direction, role, team, system, metric, slice, with_dev=False)
            return publish(storage, selection, Path(out), Disclosure(outputs, references, options, anonymous))

    def compare(
        self,
        first: RunReference,
        second: RunReference,
        task: PathLike | None = None,
        *,
        test: str | None = None,
        examples: int | None = 3,
    ) -> "Comparison":
        """The first less the second. A name that the seeds of one configuration share stands for their mean.

        With `examples=None`, the details of where they differ are left out.
        """
        from harness.evaluation.compare import compare

        with self._opened() as storage:
            within = task_name(task) if task else None
            a, b = (find_seeds(storage, reference_of(run), within) for run in (first, second))
            return compare(a, b, test, examples, storage)

    def sql(self, query: str) -> "Rows":
        """One query over the views `runs`, `scores` and `curves`. It cannot write or read files."""
        from leaderboard import database

        with self._opened() as storage:
            return database.sql(storage, query)


def _selection(
    task: PathLike | Sequence[PathLike] | None,
    test: str | None,
    direction: str | None,
    role: str | None,
    team: str | None,
    system: str | None,
    metric: str | None,
    slice: str | None,
    with_dev: bool,
) -> Selection:
    if role not in (None, *get_args(Role)):
        raise UsageError(f"There is no role '{role}'. {suggest(str(role), get_args(Role))}")
    tasks = each_task(task)
    files = {task_name(given): Path(given) for given in tasks if task_name(given) != str(given)}
    return Selection(
        list(map(task_name, tasks)), test, direction, role, team, system, metric, slice, with_dev, files
    )
