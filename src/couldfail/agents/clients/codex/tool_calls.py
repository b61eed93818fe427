"""Reads the tool calls in Codex's hook payloads. They hold no exit code, so that comes from the transcript."""

import functools
import os
from collections.abc import Iterator

from couldfail.agents.clients import patches
from couldfail.agents.clients.codex.items import shell_of
from couldfail.agents.clients.events import Shell
from couldfail.agents.clients.hooks import HookEvent
from couldfail.agents.clients.lines import rows_holding, shortened, text_of
from couldfail.agents.clients.tool_calls import ProposedEdit

_RECENT_BYTES = 2 * 1024 * 1024


def _item(transcript: str, call: str, last_bytes: int | None = None) -> Shell | None:
    for row in rows_holding(transcript, call, last_bytes=last_bytes):
        item = row.get("payload", {}).get("item", {})
        if item.get("id") == call and item.get("type") == "CommandExecution":
            return shell_of(item)
    return None


def shell_result(event: HookEvent) -> tuple[Shell, str | None]:
    output = shortened(text_of(event.payload.get("tool_response")))
    call = _item(str(event.transcript), str(event.call_id), _RECENT_BYTES) or Shell(command="")
    call.command = event.command
    call.cwd, call.output = call.cwd or event.cwd, call.output or output
    return call, None


def late_result(stop: HookEvent, call_id: str, transcript: str, output_file: str | None) -> Shell | None:
    return _item(transcript, call_id)


def proposed_edits(event: HookEvent) -> Iterator[ProposedEdit]:
    patch = str(event.payload["tool_input"].get("command", "")) if event.tool == "apply_patch" else ""
    for verb, path, body in patches.sections(patch):
        yield ProposedEdit(os.path.join(event.cwd, path), functools.partial(patches.applied, verb, body))
