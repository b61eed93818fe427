"""Reads Copilot's transcripts."""

from collections.abc import Iterator
from pathlib import Path

from couldfail.agents.clients.copilot import hooks, settings, tools
from couldfail.agents.clients.events import Event, Late, Message, Prompt, Session, Shell, Tool, located
from couldfail.agents.clients.lines import MISSHAPEN, Row, first_row, rows, shortened, tally, text_of, time_of
from couldfail.agents.clients.payloads import as_object


def folders() -> list[Path]:
    return [settings.home() / "session-state"]


def recognises(row: Row) -> bool:
    return row.get("type") == "session.start" and isinstance(row.get("data"), dict)


def is_part_of_another(file: Path) -> bool:
    return False


def read(file: Path) -> Session:
    start = first_row(file, recognises).get("data", {})
    project = str(as_object(start.get("context")).get("cwd", ""))
    session = Session("copilot", str(file), str(start.get("sessionId", "")), project, ())
    session.events = _events(file, session)
    return session


def _events(file: Path, session: Session) -> Iterator[Event]:
    calls: dict[str, tuple[Event, Row]] = {}
    for line, row in rows(file, session.skipped):
        try:
            kind, data = row["type"], row.get("data") or {}
            agent = str(row.get("agentId") or data.get("parentToolCallId") or "")
            at = Event(file=str(file), line=line, time=time_of(row), agent=agent, key=str(row.get("id", "")))
            if kind == "tool.execution_start":
                calls[data["toolCallId"]] = at, data
            elif kind == "tool.execution_complete" and (call := calls.pop(data["toolCallId"], None)):
                yield from located(_of_call(call[1], data, session.project), call[0])
            else:
                yield from located(_of_words(kind, data, agent), at)
        except MISSHAPEN:
            tally(session.skipped, "unknown")


def _of_words(kind: str, data: Row, agent: str) -> Iterator[Event]:
    text = text_of(data.get("content"))
    if kind == "user.message" and not agent and hooks.is_from_the_user(text):
        yield Prompt(text=text)
    elif kind == "assistant.message" and text.strip():
        yield Message(text=text, is_final=not data.get("toolRequests"))
    elif kind == "system.notification" and isinstance(code := data["kind"].get("exitCode"), int):
        yield Late(id=str(data["kind"]["shellId"]), exit_code=code)


def _of_call(start: Row, end: Row, cwd: str) -> Iterator[Event]:
    name, given = str(start["toolName"]), as_object(start.get("arguments"))
    text = text_of(as_object(end.get("result")).get("content"))
    if name in hooks.SHELLS:
        command = str(given.get("command", ""))
        shell = tools.shell_of(command, text) if end["success"] else Shell(command=command, state="refused")
        shell.cwd = cwd
        yield shell
    elif not end["success"]:
        return
    elif name == "read_bash":
        polled = tools.shell_of("", text)
        yield Late(id=str(given["shellId"]), output=polled.output, exit_code=polled.exit_code, is_poll=True)
    elif tools.is_edit(name, given):
        yield from tools.EDITS.made(name, start.get("arguments"), cwd)
    else:
        name = "Agent" if name in ("task", "read_agent") else name
        yield Tool(name=name, target=str(given.get("path") or given.get("url") or ""), output=shortened(text))
