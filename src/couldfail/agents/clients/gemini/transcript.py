"""Reads Gemini CLI's transcripts."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

from couldfail.agents.clients.events import Event, Message, Prompt, Session, Tool, located
from couldfail.agents.clients.gemini import hooks, settings, tool_calls
from couldfail.agents.clients.hooks import PREFIX
from couldfail.agents.clients.lines import MISSHAPEN, Row, first_row, rows, shortened, tally, text_of, time_of
from couldfail.agents.clients.threads import Threads

_NOT_A_PROMPT = (PREFIX, "<session_context>")


def folders() -> list[Path]:
    return [settings.home() / "tmp"]


def recognises(row: Row) -> bool:
    return "projectHash" in row and "sessionId" in row


def is_part_of_another(file: Path) -> bool:
    """A subagent's file is in a folder named after its parent's session."""
    chats, parent = file.parent.parent, glob.escape(file.parent.name[:8])
    return chats.name == "chats" and any(chats.glob(f"session-*-{parent}.jsonl"))


def read(file: Path) -> Session:
    name = str(first_row(file, recognises).get("sessionId", ""))
    marker = file.absolute().parent.parent / ".project_root"
    project = marker.read_text(errors="replace").strip() if marker.is_file() else ""
    session, threads = Session("gemini", str(file), name, project, ()), Threads()
    for child in sorted(file.parent.glob(f"{name}/*.jsonl")) if re.fullmatch(r"[\w-]+", name) else ():
        threads.add(_events(child, session, agent=child.stem), time_of(first_row(child, time_of)))
    session.events = threads.around(_events(file, session, agent=""))
    return session


def _events(file: Path, session: Session, agent: str) -> Iterator[Event]:
    """A message is written again whenever it changes, and its last version holds."""
    latest: dict[str, list[Event]] = {}
    for line, row in rows(file, session.skipped):
        if "id" in row:
            name = str(row["id"])
            at = Event(file=str(file), line=line, time=time_of(row), agent=agent)
            try:
                latest[name] = list(located(_of_message(row, session.project, agent), at))
            except MISSHAPEN:
                tally(session.skipped, "unknown")
    for name, events in latest.items():
        for number, event in enumerate(events):
            event.key = f"{name} {event.time} {number}"
            yield event


def _of_message(row: Row, project: str, agent: str) -> Iterator[Event]:
    text, calls = text_of(row.get("content")), row.get("toolCalls") or ()
    if row["type"] == "gemini" and text.strip():
        yield Message(text=text, is_final=not calls)
    elif row["type"] == "user" and text and not agent and not text.startswith(_NOT_A_PROMPT):
        yield Prompt(text=text)
    for call in calls:
        yield from _of_call(call, project)


def _of_call(call: Row, project: str) -> Iterator[Event]:
    name, given = str(call["name"]), call.get("args") or {}
    parts = [part["functionResponse"] for part in call.get("result") or () if "functionResponse" in part]
    text = text_of(parts[0]["response"].get("output") or parts[0]["response"].get("error")) if parts else ""
    if name == hooks.SHELL:
        cwd = os.path.join(project, given["dir_path"]) if given.get("dir_path") else project
        shell = tool_calls.shell_of(str(given.get("command", "")), text, cwd)
        if call["status"] != "success" and shell.exit_code is None:
            shell.state = "refused" if call["status"] == "error" else "stopped"
        yield shell
    elif call["status"] != "success":
        return
    elif name in tool_calls.EDITS.names:
        yield from tool_calls.EDITS.made(name, given, project)
    else:
        name = "Agent" if name == "invoke_agent" else name
        yield Tool(name=name, target=str(given.get("file_path") or ""), output=shortened(text))
