from pathlib import Path

from couldfail.agents.clients.gemini.tool_calls import shell_of

from couldfail.agents.clients.events import Message, Prompt, Session
from couldfail.agents.clients.lines import rows, text_of


def folders():
    return [Path.home() / ".gemini" / "tmp"]


def recognises(row):
    return "projectHash" in row


def is_part_of_another(file):
    return False


def read(file):
    header, *rest = rows(file, {})
    latest = {row["id"]: (line, row) for line, row in rest if "id" in row}  # a message repeats as it changes
    events = []
    for line, row in latest.values():
        for event in _events(row):
            event.file, event.line = str(file), line
            events.append(event)
    return Session("gemini", str(file), header[1]["sessionId"], "", events)


def _events(row):
    if text := text_of(row["content"]):
        yield (
            Prompt(text=text)
            if row["type"] == "user"
            else Message(text=text, is_final="toolCalls" not in row)
        )
    for call in row.get("toolCalls", ()):
        if call["name"] == "run_shell_command":
            yield shell_of(
                call["args"]["command"], call["result"][0]["functionResponse"]["response"]["output"]
            )
