"""The record: one SQLite file for each repository, which many hooks write at once.

An event holds parsed facts alone. `privacy` decides which.
"""

from __future__ import annotations

import json
import os
import sqlite3
import time

from couldfail import private
from couldfail.record.fingerprints import Fingerprint

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    T = TypeVar("T")

VERSION = 1
NAME = "record.sqlite3"
WAIT_SECONDS = 20
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS states (id TEXT PRIMARY KEY, body TEXT NOT NULL) WITHOUT ROWID;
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
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Entry:
    """A stored event."""

    def __init__(self, row: tuple[Any, ...]) -> None:
        self.id: int = row[0]
        self.time: float = row[1]
        self.client: str = row[2]
        self.session: str = row[3]
        self.tree = os.fsdecode(row[4])
        self.kind: str = row[5]
        self.call: str | None = row[6]
        self.state: str | None = row[7]
        self.data: dict[str, Any] = json.loads(row[8])


class Store:
    def __init__(self, folder: str) -> None:
        private.make_folder(folder)
        self.file = os.path.join(folder, NAME)
        self._states: dict[str, Fingerprint] = {}
        try:
            self._open()
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            self.start_afresh()

    def _open(self) -> None:
        if not os.path.exists(
            self.file
        ):  # SQLite would leave it open to others. Its journal takes this mode.
            os.close(private.opener(self.file, os.O_CREAT))
        self._db = db = sqlite3.connect(self.file, timeout=WAIT_SECONDS, isolation_level=None)
        deadline = time.monotonic() + WAIT_SECONDS
        while (version := db.execute("PRAGMA user_version").fetchone()[0]) == 0:
            try:
                db.execute("PRAGMA journal_mode = WAL")  # this one does not wait for a lock
                db.executescript(_SCHEMA)
            except sqlite3.OperationalError as error:
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)
        if version > VERSION:
            from couldfail.errors import UserError

            raise UserError(
                "newer-record",
                f"{self.file} has version {version}, but this couldfail reads {VERSION}; upgrade it",
            )
        db.execute("PRAGMA synchronous = NORMAL")  # safe against a killed process, and needs no flush

    def start_afresh(self) -> None:
        """Set a damaged file aside, where `sqlite3 .recover` can still read it."""
        self._db.close()
        for suffix in ("", "-wal", "-shm"):
            if os.path.exists(self.file + suffix):
                os.replace(self.file + suffix, f"{self.file}.damaged-{int(time.time())}{suffix}")
        self._open()

    def close(self) -> None:
        self._db.close()

    def add(
        self,
        client: str,
        session: str,
        tree: str,
        kind: str,
        data: dict[str, Any],
        state: Fingerprint | None = None,
        call: str | None = None,
    ) -> None:
        """A second event of one kind for one call is dropped: a client may run the same hook twice."""
        row = (
            time.time(),
            client,
            session,
            os.fsencode(tree),
            kind,
            call,
            state and state.id,
            json.dumps(data),
        )
        try:
            self._insert(row, state)
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            self.start_afresh()
            self._insert(row, state)

    def _insert(self, row: tuple[object, ...], state: Fingerprint | None) -> None:
        with self._db as db:
            db.execute("BEGIN IMMEDIATE")
            if state:
                db.execute("INSERT OR IGNORE INTO states VALUES (?, ?)", (state.id, state.text))
            db.execute("INSERT OR IGNORE INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", row)

    def entries(self, **equal: str) -> list[Entry]:
        """Oldest first, with the given values in the named columns."""
        where = " AND ".join(f"{column} = ?" for column in equal) or "1"
        return self._read(Entry, f"SELECT * FROM events WHERE {where} ORDER BY id", *equal.values())

    def _read(self, make: Callable[[tuple[Any, ...]], T], query: str, *values: str) -> list[T]:
        """Damage that shows only in a row sets the file aside too, so that the next call starts well."""
        try:
            return [make(row) for row in self._db.execute(query, values).fetchall()]
        except (sqlite3.DatabaseError, json.JSONDecodeError) as error:
            if isinstance(error, sqlite3.Error) and not is_damage(error):
                raise
        self.start_afresh()
        raise sqlite3.DatabaseError("it was damaged, and is now set aside")

    def sessions(self) -> list[str]:
        """The one that was last active comes last."""
        return self._read(lambda row: row[0], "SELECT session FROM events GROUP BY session ORDER BY max(id)")

    def state(self, entry: Entry) -> Fingerprint:
        assert entry.state
        if entry.state not in self._states:
            (self._states[entry.state],) = self._read(
                lambda row: Fingerprint(*json.loads(row[0])),
                "SELECT body FROM states WHERE id = ?",
                entry.state,
            )
        return self._states[entry.state]

    def forget(self, session: str) -> None:
        self._db.execute("DELETE FROM events WHERE session = ?", (session,))

    def prune(self, before: float) -> int:
        """Drop the sessions that ended before a time, and count their events."""
        with self._db as db:
            db.execute("BEGIN IMMEDIATE")
            dropped = db.execute(
                "DELETE FROM events WHERE time < ?1 AND (session = '' OR session NOT IN "
                "(SELECT session FROM events WHERE time >= ?1))",
                (before,),
            ).rowcount
            db.execute(
                "DELETE FROM states WHERE id NOT IN (SELECT state FROM events WHERE state IS NOT NULL)"
            )
        self._db.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")
        return dropped


def is_damage(error: sqlite3.Error) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or str(error).startswith(
        "Could not decode"
    )
