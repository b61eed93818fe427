"""Opens the record's SQLite file, brings an older one up to date, and sets a damaged one aside."""

import contextlib
import os
import sqlite3
import time

from couldfail.core.errors import UserError
from couldfail.system import private

VERSION = 2
WAIT_SECONDS = 20
_IMPLAUSIBLE_VERSION = 100
# Version 1 lacks `nodes` and the index. Its states hold all their files, as small ones still do.
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS states (id TEXT PRIMARY KEY, body TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS nodes (id TEXT PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time REAL NOT NULL,
    client TEXT NOT NULL,
    session TEXT NOT NULL,
    tree BLOB NOT NULL,
    kind TEXT NOT NULL,
    call TEXT,
    state TEXT,
    data TEXT NOT NULL,
    UNIQUE (session, kind, call)
);
CREATE INDEX IF NOT EXISTS events_by_session ON events (session);
CREATE INDEX IF NOT EXISTS events_by_kind ON events (kind);
PRAGMA user_version = {VERSION};
COMMIT;
"""
# A plain error, such as "no such column", comes from a damaged definition of a table.
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_MISMATCH)


class Damaged(sqlite3.DatabaseError):
    """SQLite can read the file, but it does not hold what was written."""


def is_damage(error: Exception) -> bool:
    return (
        isinstance(error, Damaged | UnicodeDecodeError)  # SQLite's message quotes the damaged bytes
        or getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE
        or str(error).startswith("Could not decode")
    )


def _version(db: sqlite3.Connection, file: str) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if not 0 <= version < _IMPLAUSIBLE_VERSION:
        raise Damaged(f"it has version {version}")
    if version > VERSION:
        raise UserError(
            "newer-record", f"{file} has version {version}, but this couldfail reads {VERSION}; upgrade it"
        )
    return version


def writable(file: str) -> sqlite3.Connection:
    private.make_folder(os.path.dirname(file))
    if not os.path.exists(file):  # SQLite would leave it open to others. Its journal takes this mode.
        os.close(private.opener(file, os.O_CREAT))
    deadline = time.monotonic() + WAIT_SECONDS
    with contextlib.ExitStack() as on_failure:
        db = sqlite3.connect(file, timeout=WAIT_SECONDS, isolation_level=None)
        on_failure.callback(db.close)
        while _version(db, file) < VERSION:
            try:
                db.execute("PRAGMA journal_mode = WAL")  # this one does not wait for a lock
                db.executescript(_SCHEMA)
            except sqlite3.OperationalError as error:
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)
        db.execute("PRAGMA synchronous = NORMAL")  # safe against a killed process, and needs no flush
        on_failure.pop_all()
    return db


def read_only(file: str) -> sqlite3.Connection:
    """Open the file without a lock or free disk space. It misses what a process that still has the file open has added."""
    from pathlib import Path

    db = sqlite3.connect(f"{Path(file).absolute().as_uri()}?mode=ro&immutable=1", uri=True)
    _version(db, file)
    return db


def empty() -> sqlite3.Connection:
    db = sqlite3.connect(":memory:", isolation_level=None)
    db.executescript(_SCHEMA)
    return db


def identity(file: str) -> int | None:
    """Return the inode, which tells a file from one that later took its name."""
    return os.stat(file).st_ino if os.path.exists(file) else None


def set_aside(file: str, damaged: int | None) -> None:
    """Rename the file, unless another process already has. `sqlite3 .recover` can still read it."""
    if identity(file) != damaged:
        return
    stamp = time.time_ns()
    for suffix in ("-wal", "-shm", ""):
        with contextlib.suppress(FileNotFoundError):
            os.replace(file + suffix, f"{file}.damaged-{stamp}{suffix}")
