"""Reads Gemini CLI's tool calls, which have one shape in transcripts and in hooks."""

import re
from collections.abc import Iterator

from couldfail.agents.clients.edit_tools import EditTools
from couldfail.agents.clients.events import Shell
from couldfail.agents.clients.hooks import HookEvent
from couldfail.agents.clients.lines import shortened, text_of
from couldfail.agents.clients.payloads import as_object
from couldfail.agents.clients.tool_calls import ProposedEdit, no_late_result

EDITS = EditTools(
    names=("replace", "write_file"),
    path=("file_path",),
    content=("content",),
    old=("old_string",),
    new=("new_string",),
    everywhere=("allow_multiple", "expected_replacements"),
)
_START = re.compile(r"\A(<untrusted_context>\n)?(Output: (\(empty\))?)?")
_END = re.compile(
    r"(?:\nExit Code: (-?\d+))?(\nSignal: \w+)?(?:\nBackground PIDs: [\d, ]+)?\nProcess Group PGID: \d+"
)
_BACKGROUND = re.compile(r"Command (?:moved to|is running in) background")

late_result = no_late_result


def shell_of(command: str, text: str, cwd: str) -> Shell:
    """The exit code is in the lines after the output, and only if it is not 0."""
    text = _START.sub("", text)
    shell = Shell(command=command, cwd=cwd)
    if ends := list(_END.finditer(text)):
        code, signal = ends[-1].groups()
        shell.output = shortened(text[: ends[-1].start()])
        if signal:
            shell.state = "stopped"
        else:
            shell.exit_code = int(code or 0)
    elif _BACKGROUND.match(text):
        shell.state = "running"
    return shell


def shell_result(event: HookEvent) -> tuple[Shell, str | None]:
    text = text_of(as_object(event.payload.get("tool_response")).get("llmContent"))
    return shell_of(event.command, text, event.cwd), None


def proposed_edits(event: HookEvent) -> Iterator[ProposedEdit]:
    return EDITS.proposed(event.tool, event.payload.get("tool_input"), event.cwd)
