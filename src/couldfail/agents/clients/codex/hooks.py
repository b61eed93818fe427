"""Reads Codex's hook payloads. They hold no exit code, so that comes from the transcript."""

import functools
import os
from collections.abc import Iterator

from couldfail.agents.clients.codex import patches
from couldfail.agents.clients.codex.items import shell_of
from couldfail.agents.clients.events import Shell
from couldfail.agents.clients.hooks import Payload, Proposal
from couldfail.agents.clients.lines import rows_holding, shortened, text_of

_RECENT_BYTES = 2 * 1024 * 1024


def _item(transcript: str, call: str, last_bytes: int | None = None) -> Shell | None:
    for row in rows_holding(transcript, call, last_bytes=last_bytes):
        item = row.get("payload", {}).get("item", {})
        if item.get("id") == call and item.get("type") == "CommandExecution":
            return shell_of(item)
    return None


def shell(payload: Payload) -> tuple[Shell, str | None]:
    call = _item(str(payload.get("transcript_path")), str(payload.get("tool_use_id")), _RECENT_BYTES)
    output = shortened(text_of(payload.get("tool_response")))
    call = call or Shell(command="", output=output)
    call.command = str(payload["tool_input"].get("command", ""))
    call.cwd, call.output = call.cwd or str(payload.get("cwd", "")), call.output or output
    return call, None


def finished(payload: Payload, call: str, transcript: str, output: str | None) -> Shell | None:
    return _item(transcript, call)


def proposals(payload: Payload) -> Iterator[Proposal]:
    patch = str(payload["tool_input"].get("command", "")) if payload["tool_name"] == "apply_patch" else ""
    for verb, path, body in patches.sections(patch):
        apply = functools.partial(patches.applied, verb, body)
        yield Proposal(os.path.join(str(payload.get("cwd", "")), path), apply)


def is_a_prompt(payload: Payload) -> bool:
    return not payload.get("agent_id") and not str(payload.get("prompt", "")).startswith("<hook_prompt")


def is_still_working(payload: Payload) -> bool:
    return False  # it does not tell
