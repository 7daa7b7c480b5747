"""The workspace's boards, with whatever they lack made again first."""

from functools import partial

from harness.core.readers.lines import read_toml
from harness.workspace.record import Record
from harness.workspace.storage import Storage
from leaderboard import database, index
from leaderboard.groups import Selection
from leaderboard.overview import Boards
from leaderboard.ranking import build_boards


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

    return build_boards(snapshot, selection, rank_by, public)
