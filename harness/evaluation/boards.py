"""The workspace's boards, with whatever they lack made again first."""

from functools import partial

from harness.core.readers.lines import read_toml
from harness.workspace.record import Record
from harness.workspace.storage import Storage
from leaderboard import database, index
from leaderboard.groups import Selection
from leaderboard.overview import Boards
from leaderboard.ranking import Sources, build_boards


def boards(storage: Storage, selection: Selection, public: bool = False) -> Boards:
    read = partial(index.snapshot, selection=selection)
    snapshot = database.query(storage, read)
    if snapshot.damaged:
        from harness.evaluation.repair import repair_statistics  # It loads all of scoring.

        if repair_statistics(storage, snapshot.damaged):
            snapshot = database.query(storage, read)

    def rank_by(oldest: Record) -> str | None:
        file = selection.task_files.get(oldest.task)
        if (settings := read_toml(file) if file else storage.known_tasks.board_settings(oldest.task)) is None:
            return oldest.rank_by
        listed = [str(key).strip().lower() for key in settings.get("metrics") or ["chrf"]]
        return str(settings.get("rank_by") or ("chrf" if "chrf" in listed else listed[0])).strip().lower()

    if selection.slice:
        _find_novel({run.task for run in snapshot.runs}, selection, storage)
    return build_boards(snapshot, selection, Sources(rank_by, storage.test_sets.novel), public)


def _find_novel(tasks: set[str], selection: Selection, storage: Storage) -> None:
    """By each task's training data as it is now."""
    from harness.core.task import load_task  # These load all of the readers.
    from harness.tasks.novel import keep_novel_of_task

    for name in tasks:
        if file := selection.task_files.get(name) or storage.known_tasks.file(name):
            keep_novel_of_task(load_task(file), storage)
