"""Reads OpenCode's sessions, which share one SQLite database. A session's path is `opencode.db/ID`."""

import contextlib
import json
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from couldfail.agents.clients.events import Event, Message, Prompt, Session, Shell, Tool, located
from couldfail.agents.clients.lines import MISSHAPEN, Row, shortened, tally, text_of
from couldfail.agents.clients.opencode import hooks, tool_calls
from couldfail.agents.clients.payloads import is_feedback

# The parts of a session and of its subagents, in order.
_PARTS = """
WITH RECURSIVE family(id) AS (SELECT ? UNION SELECT s.id FROM session s JOIN family ON s.parent_id = family.id)
SELECT part.session_id, part.time_created, message.data, part.data
FROM part JOIN message ON message.id = part.message_id
WHERE part.session_id IN family ORDER BY part.time_created, part.id
"""


def folders() -> list[Path]:
    return [Path(hooks.database())]


def recognises(row: Row) -> bool:
    return False


def is_part_of_another(file: Path) -> bool:
    return False


def _query(database: Path, query: str, *values: str) -> list[Any]:
    address = f"{database.absolute().as_uri()}?mode=ro"
    try:
        with contextlib.closing(sqlite3.connect(address, uri=True)) as connection:
            return connection.execute(query, values).fetchall()
    except sqlite3.Error as error:
        raise OSError(0, str(error)) from None


def sessions(database: Path) -> list[str]:
    query = "SELECT id FROM session WHERE parent_id IS NULL AND id IN (SELECT session_id FROM part)"
    return [str(name) for (name,) in _query(database, query)]


def modified(file: Path) -> float:
    found = _query(file.parent, "SELECT max(time_updated) FROM part WHERE session_id = ?", file.name)
    return float(found[0][0] or 0) / 1000


def read(file: Path) -> Session:
    found = _query(file.parent, "SELECT directory FROM session WHERE id = ?", file.name)
    if not found:
        raise OSError(0, "the database has no such session")
    session = Session("opencode", str(file), file.name, str(found[0][0]), ())
    session.events = _events(_query(file.parent, _PARTS, file.name), session)
    return session


def _events(parts: list[Any], session: Session) -> Iterator[Event]:
    for number, (owner, time, message_text, part_text) in enumerate(parts, 1):
        try:
            message, part = json.loads(message_text), json.loads(part_text)
            agent = "" if owner == session.id else str(owner)
            key = (
                f"{message['time']['created']} {part.get('callID') or part.get('time')}"  # a fork keeps them
            )
            at = Event(file=session.file, line=number, time=time / 1000, agent=agent, key=key)
            if part["type"] == "tool":
                yield from located(_of_call(part["tool"], part["state"], session.project), at)
            elif part["type"] == "text" and not part.get("synthetic"):
                yield from located(_of_text(str(part["text"]), message, agent), at)
        except MISSHAPEN:
            tally(session.skipped, "unknown")


def _of_text(text: str, message: Row, agent: str) -> Iterator[Event]:
    if message["role"] == "user":
        if not agent and not is_feedback(text):
            yield Prompt(text=text)
    elif text.strip() and not message.get("summary"):
        yield Message(text=text, is_final=message.get("finish") == "stop")


def _of_call(name: str, state: Row, project: str) -> Iterator[Event]:
    given = state.get("input") or {}
    if name == hooks.SHELL:
        command, cwd = str(given.get("command", "")), os.path.join(project, given.get("workdir") or ".")
        if state["status"] == "error":
            yield Shell(command=command, state="refused")
        else:
            code = (state.get("metadata") or {}).get("exit")
            yield tool_calls.shell_of(command, state.get("output"), code, os.path.normpath(cwd))
    elif state["status"] != "completed":
        return
    elif name in tool_calls.EDITS.names:
        yield from tool_calls.EDITS.made(name, given, project)
    else:
        target, output = str(given.get("filePath") or given.get("url") or ""), text_of(state.get("output"))
        yield Tool(name="Agent" if name == "task" else name, target=target, output=shortened(output))
