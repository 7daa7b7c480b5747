"""The database: an index of the run folders, brought up to date whenever it is opened.

Connections are short, since DuckDB lets in either one writer or any number of readers. If the file
cannot be had, the same index is built in memory, so no answer is ever stale and no result is lost.
"""

import json
import os
import time
import zipfile
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

import duckdb
from duckdb import DuckDBPyConnection as Connection

from harness.core.errors import HarnessError
from harness.core.files import locked
from harness.core.progress import log
from harness.core.record import NewerFormatError, Record
from harness.core.workspace import RunFolder, Workspace, load_or_warn

T = TypeVar("T")
FORMAT = 1
_WAIT_SECONDS = 2.0
_SETTINGS: dict[str, Any] = {
    "storage_compatibility_version": "v1.0.0",  # So that DuckDB 1.x opens the file.
    "enable_external_access": False,
    "lock_configuration": True,
}
_DAMAGE = (duckdb.IOException, duckdb.SerializationException, duckdb.InternalException, duckdb.FatalException)


class _UnavailableError(Exception):
    """The file is sound, but cannot be had just now."""


def query(workspace: Workspace, read: Callable[[Connection], T]) -> T:
    """Give `read` a connection to an up-to-date database."""
    if workspace.root.is_dir():
        try:
            try:
                return _query_file(workspace, read)
            except duckdb.Error as error:
                if not (isinstance(error, _DAMAGE) or str(error).startswith("Corrupt database file")):
                    raise
                _set_aside(workspace.database, error)
                return _query_file(workspace, read)
        except (_UnavailableError, OSError, duckdb.IOException) as error:
            log.warning(
                "%s was not updated: %s. Results are safe in the run folders.", workspace.database, error
            )
    with closing(duckdb.connect(config=_SETTINGS)) as memory:
        _create(memory)
        _update(memory, workspace, _stale(memory, workspace))
        return read(memory)


def refresh(workspace: Workspace) -> None:
    query(workspace, lambda _: None)


def sql(workspace: Workspace, statement: str) -> tuple[list[str], list[tuple[Any, ...]]]:
    """The columns and rows of a user's query, which can neither write nor read other files."""

    def read(connection: Connection) -> tuple[list[str], list[tuple[Any, ...]]]:
        allowed = (duckdb.StatementType.SELECT,)
        statements = connection.extract_statements(statement)
        if len(statements) != 1 or statements[0].type not in allowed:
            raise HarnessError("Give one query that only reads, such as: SELECT * FROM scores")
        cursor = connection.execute(statements[0])
        return [column[0] for column in cursor.description], cursor.fetchall()

    try:
        return query(workspace, read)
    except duckdb.Error as error:
        raise HarnessError(str(error)) from None


def _query_file(workspace: Workspace, read: Callable[[Connection], T]) -> T:
    path = workspace.database
    # Our own processes queue here, so only other programs can make `_connect` wait for long.
    with locked(workspace.root / ".leaderboard.lock"):
        if not path.exists():
            _create_file(path)
        connection = _connect(path, read_only=True)
        try:
            if stale := _stale(connection, workspace):
                connection.close()
                with closing(_connect(path, read_only=False)) as writer:
                    _update(writer, workspace, stale)
                connection = _connect(path, read_only=True)
        except BaseException:
            connection.close()
            raise
    with closing(connection):
        return read(connection)


def _connect(path: Path, read_only: bool) -> Connection:
    deadline = time.monotonic() + _WAIT_SECONDS
    while True:
        try:
            connection = duckdb.connect(path, read_only=read_only, config=_SETTINGS)
            break
        except duckdb.IOException as error:
            if "Permission denied" in str(error) or "Read-only file system" in str(error):
                raise _UnavailableError("it cannot be written") from None
            if "Could not set lock" not in str(error):
                raise
            if time.monotonic() > deadline:
                raise _UnavailableError("another program has it open") from None
            time.sleep(0.05)
    try:
        (version,) = connection.execute("SELECT max(version) FROM store.format").fetchall()[0]
    except duckdb.CatalogException:
        connection.close()
        raise duckdb.IOException("it is not a harness database") from None
    if version > FORMAT:
        connection.close()
        raise NewerFormatError(path, version)
    return connection


def _create_file(path: Path) -> None:
    draft = path.with_name(f".{path.name}.tmp")
    for leftover in (draft, Path(f"{draft}.wal"), Path(f"{path}.wal")):
        leftover.unlink(missing_ok=True)
    with closing(duckdb.connect(draft, config=_SETTINGS)) as connection:
        _create(connection)
    draft.replace(path)


def _create(connection: Connection) -> None:
    connection.execute(Path(__file__).with_name("schema.sql").read_text())
    connection.execute(f"INSERT INTO store.format VALUES ({FORMAT})")


def _set_aside(path: Path, error: Exception) -> None:
    if "No space left" in str(error) or not path.exists():
        raise _UnavailableError(str(error).splitlines()[0])
    aside = path.with_name(f"{path.name}.corrupt-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}")
    path.rename(aside)
    if Path(f"{path}.wal").exists():
        Path(f"{path}.wal").rename(f"{aside}.wal")
    log.warning(
        "The database was unreadable (%s). It is kept as %s, and rebuilt.", str(error).splitlines()[0], aside
    )


def _stamp(folder: RunFolder) -> str:
    status = folder.record_file.stat()
    return f"{status.st_ino} {status.st_mtime_ns} {status.st_size}"


def _stale(connection: Connection, workspace: Workspace) -> set[str]:
    """Runs that are new, changed or gone, or that died while running."""
    rows = connection.execute("SELECT id, stamp, record ->> 'status' FROM store.runs").fetchall()
    stored = {(run, stamp) for run, stamp, _ in rows}
    present = {(folder.path.name, _stamp(folder)) for folder in workspace.run_folders()}
    dead = {run for run, _, status in rows if status == "running" and not workspace.run(run).is_live}
    return {run for run, _ in stored ^ present} | dead


def _update(connection: Connection, workspace: Workspace, runs: set[str]) -> None:
    connection.begin()
    for run in sorted(runs):
        connection.execute("DELETE FROM store.runs WHERE id = ?", [run])
        connection.execute("DELETE FROM store.scores WHERE run = ?", [run])
        folder = workspace.run(run)
        if not folder.record_file.exists():
            continue
        stamp = _stamp(folder)  # Taken first, so that a change made meanwhile is seen next time.
        if record := load_or_warn(folder):
            connection.execute(
                "INSERT INTO store.runs VALUES (?, ?, ?)", [run, stamp, json.dumps(asdict(record))]
            )
            if record.status == "finished" and (rows := _score_rows(folder, record)):
                connection.executemany("INSERT INTO store.scores VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
    connection.commit()


def _score_rows(folder: RunFolder, record: Record) -> list[tuple[object, ...]]:
    rows: list[tuple[object, ...]] = []
    for test, result in record.tests.items():
        if result.statistics is None:
            continue
        try:
            with zipfile.ZipFile(folder.path / result.statistics) as archive:
                packed = {key: archive.read(f"{key}.npy") for key in result.scores}
            rows += [
                (record.id, test, result.test_hash, key, score, result.signatures[key], packed[key])
                for key, score in result.scores.items()
            ]
        except (OSError, KeyError, zipfile.BadZipFile):
            log.warning(
                "Run %s has lost its statistics for %s. Restore them with: harness rescore", record.id, test
            )
    return rows
