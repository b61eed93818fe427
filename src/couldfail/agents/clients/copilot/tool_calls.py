"""Reads the tool calls in Copilot's hook payloads."""

import os
from collections.abc import Iterator
from pathlib import Path

from couldfail.agents.clients.copilot import tools
from couldfail.agents.clients.copilot.transcript import read
from couldfail.agents.clients.events import Late, Shell
from couldfail.agents.clients.hooks import HookEvent
from couldfail.agents.clients.lines import shortened, text_of
from couldfail.agents.clients.payloads import as_object, command_mark
from couldfail.agents.clients.tool_calls import ProposedEdit


def shell_result(event: HookEvent) -> tuple[Shell, str | None]:
    """A command in the background has no output file. Its shell's id leads to its result instead."""
    payload = event.payload
    text = as_object(payload.get("tool_result")).get("text_result_for_llm") or payload.get("tool_response")
    call = tools.shell_of(event.command, text_of(text or payload.get("error")))
    call.cwd = event.cwd
    return call, call.id or None


def late_result(stop: HookEvent, call_id: str, transcript: str, output_file: str | None) -> Shell | None:
    if not output_file or not os.path.isfile(str(stop.transcript)):
        return None
    call = None
    for event in read(Path(str(stop.transcript))).events:
        if isinstance(event, Shell) and event.id == output_file:
            call = event if call_id.startswith(command_mark(event.command)) else None
        elif isinstance(event, Late) and call and event.id == call.id:
            call.output = shortened(call.output + event.output)
            if event.exit_code is not None:
                call.exit_code, call.state = event.exit_code, "ended"
    return call if call and call.state == "ended" else None


def proposed_edits(event: HookEvent) -> Iterator[ProposedEdit]:
    if tools.is_edit(event.tool, arguments := event.payload.get("tool_input")):
        yield from tools.EDITS.proposed(event.tool, arguments, event.cwd)
