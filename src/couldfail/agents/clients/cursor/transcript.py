"""Reads Cursor's transcripts. They hold tool calls, but no results and no times."""

from collections.abc import Iterator
from pathlib import Path

from couldfail.agents.clients.cursor import hooks, settings
from couldfail.agents.clients.cursor.tool_calls import EDITS
from couldfail.agents.clients.events import Event, Message, Prompt, Session, Shell, Tool, located
from couldfail.agents.clients.lines import MISSHAPEN, Row, first_row, rows, tally, text_of
from couldfail.agents.clients.payloads import as_object, is_feedback


def folders() -> list[Path]:
    return [settings.home() / "projects"]


def recognises(row: Row) -> bool:
    return row.get("role") in ("user", "assistant") and isinstance(row.get("message"), dict)


def is_part_of_another(file: Path) -> bool:
    above = file.parent.parent
    return file.parent.name == "subagents" and (above / f"{above.name}.jsonl").is_file()


def read(file: Path) -> Session:
    session = Session("cursor", str(file), file.stem, "", ())
    children = sorted(file.parent.glob("subagents/*.jsonl"))
    tasks = {_words(first_row(child, recognises)): child for child in children}
    session.events = _events(file, session, tasks, agent="")
    return session


def _words(row: Row) -> str:
    """A message's text, without the context that Cursor wraps around a prompt."""
    text = text_of(row.get("message", {}).get("content")).replace("[REDACTED]", "")
    if row.get("role") == "user":
        text = text.rpartition("<user_query>")[2].partition("</user_query>")[0]
    return text.strip()


def _events(file: Path, session: Session, tasks: dict[str, Path], agent: str) -> Iterator[Event]:
    """`tasks` maps the prompt of each subagent to its file."""
    held: list[Message] = []  # until it is known whether the agent stopped after it
    for line, row in rows(file, session.skipped):
        at, role = Event(file=str(file), line=line, agent=agent), row.get("role")
        for message in held:
            message.is_final = role != "assistant" and row.get("status") in (None, "success")
        yield from held
        held = []
        try:
            text, content = _words(row), row.get("message", {}).get("content")
            calls = [b for b in content if b["type"] == "tool_use"] if isinstance(content, list) else []
            if role == "user" and not agent and not is_feedback(text):
                yield Prompt(text=text, **vars(at))
            elif role == "assistant" and text and not calls:
                held = [Message(text=text, is_final=True, **vars(at))]
            elif role == "assistant" and text:
                yield Message(text=text, **vars(at))
            for call in calls:
                if child := tasks.pop(str(as_object(call.get("input")).get("prompt")).strip(), None):
                    yield from _events(child, session, tasks, agent=child.stem)
                yield from located(_of_call(str(call["name"]), call.get("input")), at)
        except MISSHAPEN:
            tally(session.skipped, "unknown")
    yield from held


def _of_call(name: str, arguments: object) -> Iterator[Event]:
    given = as_object(arguments)
    if name == hooks.SHELL:
        yield Shell(command=str(given.get("command", "")), cwd=str(given.get("working_directory") or ""))
    elif name in EDITS.names:
        yield from EDITS.made(name, arguments, "")
    else:
        yield Tool(name=str(given.get("toolName") or name))
