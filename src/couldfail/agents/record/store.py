"""The record: one SQLite file for each repository, which many hooks write at once.

An event holds parsed facts alone. `privacy` decides which.
"""

from __future__ import annotations

import json
import os
import sqlite3
import time

from couldfail.agents.record import database, shapes, trie
from couldfail.agents.record.database import Damaged
from couldfail.agents.record.fingerprints import Fingerprint
from couldfail.agents.record.trie import Trie
from couldfail.core.errors import UserError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

NAME = "record.sqlite3"
_FAILURES = (sqlite3.Error, OSError, UnicodeDecodeError, UserError)
_LATEST_TIME = 1e11


class Unreadable(sqlite3.DatabaseError):
    """A read failed. The store is empty from then on, so the caller may start again."""


class StoredEvent:
    """A stored event."""

    def __init__(self, row: tuple[Any, ...], data: dict[str, Any]) -> None:
        self.id: int = row[0]
        self.time: float = row[1]
        self.client: str = row[2]
        self.session: str = row[3]
        self.tree = os.fsdecode(row[4])
        self.kind: str = row[5]
        self.call: str | None = row[6]
        self.state: str | None = row[7]
        self.data = data


class Store:
    """Opening never fails. After an error, kept in `trouble`, it drops new events and reads what it still can."""

    def __init__(self, folder: str) -> None:
        self.file = os.path.join(folder, NAME)
        self.trouble: Exception | None = None
        self.is_readable = True
        self._states: dict[str, Fingerprint] = {}
        self._nodes: dict[str, trie.Node] = {}
        self._identity = database.identity(self.file)
        try:
            self._db = database.writable(self.file)
            self._identity = database.identity(self.file)
        except _FAILURES as error:
            self._db = database.empty()
            if database.is_damage(error):
                self._start_afresh()
            elif isinstance(error, UserError):  # it is of a later version
                self._give_up(error)
            else:
                self._open_to_read(error)

    def _open_to_read(self, trouble: Exception) -> None:
        self.trouble = trouble
        try:
            self._replace(database.read_only(self.file))
        except _FAILURES:
            self._give_up(trouble)

    def _start_afresh(self) -> None:
        self._replace(database.empty())
        try:
            database.set_aside(self.file, self._identity)
            self._replace(database.writable(self.file))
            self._identity = database.identity(self.file)
        except _FAILURES as error:
            self._give_up(error)

    def _give_up(self, trouble: Exception) -> None:
        self.trouble, self.is_readable = self.trouble or trouble, False
        self._replace(database.empty())

    def _replace(self, db: sqlite3.Connection) -> None:
        self._db.close()
        self._db = db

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
        """Store an event. A second one of a kind for one call is dropped: a client may run the same hook twice."""
        assert shapes.fits(data, shapes.EVENTS[kind]), kind
        table = Trie.from_table(data)
        body = json.dumps(table.root)
        row = (time.time(), client, session, os.fsencode(tree), kind, call, state and state.id, body)

        def insert(db: sqlite3.Connection) -> None:
            nodes = table.texts
            if state and not db.execute("SELECT 1 FROM states WHERE id = ?", (state.id,)).fetchone():
                body = json.dumps([state.head, state.files.root], sort_keys=True)
                db.execute("INSERT OR IGNORE INTO states VALUES (?, ?)", (state.id, body))
                nodes = nodes | state.files.texts
            db.executemany("INSERT OR IGNORE INTO nodes VALUES (?, ?)", nodes.items())
            db.execute("INSERT OR IGNORE INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", row)

        self._write(insert)

    def _write(self, transaction: Callable[[sqlite3.Connection], object]) -> None:
        for may_start_afresh in (True, False):
            if self.trouble:
                return
            try:
                with self._db as db:
                    db.execute("BEGIN IMMEDIATE")
                    transaction(db)
                return
            except _FAILURES as error:
                if may_start_afresh and database.is_damage(error):
                    self._start_afresh()
                else:
                    self.trouble = error

    def wait_at_most(self, seconds: float) -> None:
        """Limit the wait for another process that is writing."""
        self._db.execute(f"PRAGMA busy_timeout = {seconds * 1000:.0f}")

    def _unreadable(self, error: Exception) -> Unreadable:
        if database.is_damage(error) and not self.trouble:
            self._start_afresh()
        else:
            self._give_up(error)
        return Unreadable(str(self.trouble or "it was damaged, and is now set aside"))

    def _rows(self, query: str, *values: object) -> list[tuple[Any, ...]]:
        try:
            return self._db.execute(query, values).fetchall()
        except _FAILURES as error:
            raise self._unreadable(error) from None

    def _require(self, is_whole: object) -> None:
        if not is_whole:
            raise self._unreadable(Damaged("a row is damaged"))

    def _body(self, table: str, name: str) -> Any:
        rows = self._rows(f"SELECT body FROM {table} WHERE id = ?", name)
        return rows[0][0] if rows else None

    def _node(self, name: str) -> trie.Node:
        if name not in self._nodes:
            text = self._body("nodes", name)
            self._require(isinstance(text, str) and trie.name_of(text) == name)
            self._nodes[name] = json.loads(text)
        return self._nodes[name]

    def _entry(self, row: tuple[Any, ...]) -> StoredEvent:
        self._require(len(row) == 9 and shapes.fits(dict(zip(shapes.ROW, row[1:8], strict=True)), shapes.ROW))
        data = Trie(root, self._node).table() if isinstance(root := _parsed(row[8]), str) else root
        self._require(isinstance(row[0], int) and 0 <= row[1] < _LATEST_TIME and b"\0" not in row[4])
        self._require(row[5] in shapes.EVENTS and shapes.fits(data, shapes.EVENTS[row[5]]))
        return StoredEvent(row, data)

    def entries(self, after: int = 0, /, **equal: str) -> list[StoredEvent]:
        """Return the events, oldest first, with an id above `after` and the given values in the named columns."""
        # The `+` keeps SQLite from searching a whole kind when the session is known.
        columns = (
            "+kind" if name == "kind" and equal.keys() == {"session", "kind"} else name for name in equal
        )
        where = "".join(f" AND {column} = ?" for column in columns)
        rows = self._rows(f"SELECT * FROM events WHERE id > ?{where} ORDER BY id", after, *equal.values())
        return [self._entry(row) for row in rows]

    def latest(self, kind: str, most: int) -> list[StoredEvent]:
        """The last events of a kind, oldest first."""
        rows = self._rows("SELECT * FROM events WHERE kind = ? ORDER BY id DESC LIMIT ?", kind, most)
        return [self._entry(row) for row in reversed(rows)]

    def sessions(self) -> list[str]:
        """Return the sessions' ids, the most recently active last."""
        names = [
            name for (name,) in self._rows("SELECT session FROM events GROUP BY session ORDER BY max(id)")
        ]
        self._require(shapes.fits(names, [str]))
        return names

    def session(self, name: str) -> list[StoredEvent]:
        """The events of one of `sessions`, of which there is at least one."""
        self._require(entries := self.entries(session=name))
        return entries

    def state(self, entry: StoredEvent) -> Fingerprint:
        assert entry.state
        if entry.state not in self._states:
            text = self._body("states", entry.state)
            body = _parsed(text)
            self._require(shapes.fits(body, [(str, dict)]) and len(body) == 2 and isinstance(body[0], str))
            self._require(isinstance(body[1], str) or trie.name_of(str(text)) == entry.state)
            self._states[entry.state] = Fingerprint(entry.state, body[0], Trie(body[1], self._node))
        return self._states[entry.state]

    def forget(self, session: str) -> None:
        self._write(lambda db: db.execute("DELETE FROM events WHERE session = ?", (session,)))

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
            db.execute(_DROP_UNUSED_NODES)
        self._db.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")
        return dropped


_DROP_UNUSED_NODES = """
WITH RECURSIVE used (id) AS (
    SELECT json_extract(body, '$[1]') FROM states WHERE json_type(body, '$[1]') = 'text'
    UNION SELECT json_extract(data, '$') FROM events WHERE data LIKE '"%'
    UNION SELECT child.value FROM used JOIN nodes USING (id), json_each(body) AS child WHERE body LIKE '[%'
)
DELETE FROM nodes WHERE id NOT IN used
"""


def _parsed(text: Any) -> Any:
    """Return the decoded JSON, or None if it is invalid."""
    try:
        return json.loads(text)
    except (TypeError, ValueError):
        return None
