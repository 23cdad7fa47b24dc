"""Clears the disk of what deleted rows leave behind. Every step is safe to repeat."""

import shutil
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from sqlalchemy import text

from facegallery.core.errors import TransientError
from facegallery.store.database import Database
from facegallery.store.erasure import slack
from facegallery.store.presence import Presence
from facegallery.store.store import Store
from facegallery.store.tables import metadata

SET_ASIDE = "set-aside"  # the folder in which a restore leaves what it cannot account for
PATIENCE_SECONDS = 20.0
_STEP_SECONDS = 1.0  # the longest that writers are kept waiting for a reader
_STILL_READ = "A long read, such as a backup, still sees the erased rows."
_NEXT_TRANSACTION = text("SELECT pg_snapshot_xmax(pg_current_snapshot())::xid::text")
# Of another role's sessions, such as pg_dump's, PostgreSQL hides the kind and the times but not
# the snapshot. Autovacuum has no role, and keeps no row alive.
_OLDER_READERS = text(
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
    "AND usesysid IS NOT NULL AND pid <> pg_backend_pid() "
    "AND age(backend_xmin) > age(CAST(:since AS xid))"
)


def files(store: Store) -> int:
    """Delete the stored files that no row names, and half-written ones. Returns how many."""
    with store.db.read() as connection:
        orphans, parts = store.files.strays(connection)
    if not (orphans or parts):
        return 0
    with store.db.write() as connection:
        for part in parts:
            part.unlink(missing_ok=True)
        return store.files.release(connection, orphans)


def leftovers(store: Store, before: float) -> None:
    """Delete abandoned uploads, and the old databases that were set aside before this time."""
    for path in store.scratch.iterdir():
        with suppress(FileNotFoundError):
            if path.is_dir():
                with closing(Presence(path)) as presence, presence.alone() as abandoned:
                    if abandoned:
                        shutil.rmtree(path)
            elif path.suffix != ".lock":
                path.unlink()
    for moved in store.home.glob("*.db.moved"):
        moved.unlink(missing_ok=True)
    for folder in (store.home / SET_ASIDE).glob("*/"):
        if folder.stat().st_mtime < before:
            shutil.rmtree(folder)


def snapshots(store: Store, gallery_id: int | None) -> None:
    """Delete a gallery's index snapshots, or everyone's. Call it in a write: none is saved then."""
    folder = store.snapshots(gallery_id or 0)
    with suppress(FileNotFoundError):
        # A draft's writer may be deleting it too.
        for path in list((folder if gallery_id else folder.parent).rglob("*.*")):
            path.unlink(missing_ok=True)


def database(db: Database) -> None:
    """Remove the old versions of rows, or raise TransientError if a reader still needs them."""
    if not db.embedded:
        _vacuum(db)
        return
    path = Path(str(db.engine.url.database))
    # Connections of our own, with a short patience: a waiting checkpoint blocks every writer.
    try:
        with closing(_connect(path)) as writer, closing(_connect(path)) as checkpointer:
            wiped = _retry(lambda: _wipe_slack(path, writer, checkpointer), PATIENCE_SECONDS)
            if not (wiped and _retry(lambda: _truncate(checkpointer), PATIENCE_SECONDS)):
                raise TransientError(_STILL_READ)
    except sqlite3.OperationalError as error:
        raise TransientError(f"The database cannot be cleared just now: {error}.") from error


def _connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=_STEP_SECONDS, isolation_level=None)


def _truncate(connection: sqlite3.Connection) -> bool:
    busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    return not busy


def _wipe_slack(path: Path, writer: sqlite3.Connection, checkpointer: sqlite3.Connection) -> bool:
    def file_is_current() -> bool:
        busy, frames, copied = checkpointer.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        return not busy and frames == copied

    try:
        writer.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
            raise
        return False
    with writer:
        if not _retry(file_is_current, _STEP_SECONDS):
            return False
        command = [sys.executable, "-I", "-S", slack.__file__, str(path)]
        if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
            cause = done.stderr.strip().rpartition("\n")[2]
            raise TransientError(f"The database file cannot be cleared: {cause}.")
        # Any commit makes the other connections drop the pages that they have cached.
        (version,) = writer.execute("PRAGMA user_version").fetchone()
        writer.execute(f"PRAGMA user_version = {version:d}")
    return True


def _vacuum(db: Database) -> None:
    with db.read() as connection:
        connection.rollback()
        connection.execution_options(isolation_level="AUTOCOMMIT")
        since = {"since": connection.scalar(_NEXT_TRANSACTION)}
        if not _retry(lambda: not connection.scalar(_OLDER_READERS, since), PATIENCE_SECONDS):
            raise TransientError(_STILL_READ)
        quoted = map(
            connection.dialect.identifier_preparer.quote, metadata.tables.keys() - {"audit"}
        )
        # ANALYZE replaces the planner's samples, which are values of the columns.
        connection.exec_driver_sql(f"VACUUM (ANALYZE, INDEX_CLEANUP ON) {', '.join(quoted)}")


def _retry(attempt: Callable[[], bool], seconds: float) -> bool:
    start = time.monotonic()
    while not attempt():
        if (waited := time.monotonic() - start) >= seconds:
            return False
        time.sleep(min(0.01 + waited / 4, _STEP_SECONDS))
    return True
