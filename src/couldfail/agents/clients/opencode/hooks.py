"""Turns the payloads of `plugin.js` into neutral events, and decisions into the answers that it expects."""

from __future__ import annotations

import os

from couldfail.agents.clients import payloads
from couldfail.agents.clients.hooks import Decision, HookEvent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from couldfail.agents.clients.hooks import Payload

SHELL = "bash"


def database() -> str:
    data = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    return os.path.join(data, "opencode", "opencode.db")


def parse(payload: Payload) -> HookEvent | None:
    if payload.get("event") not in ("session_start", "prompt", "before_tool", "after_tool", "stop"):
        return None
    session_id, cwd = str(payload.get("session") or ""), str(payload.get("cwd") or "")
    event = HookEvent(payload["event"], payload, session_id=session_id, cwd=cwd)
    event.project_folder = cwd
    if event.kind == "stop":
        event.transcript = os.path.join(database(), session_id)
        event.last_message = str(payload.get("text") or "")
        event.follows_block = bool(payload.get("follows_block"))
        event.can_send_back = bool(payload.get("can_send_back"))
    elif "tool" in payload:
        event.tool, arguments = str(payload["tool"]), payloads.as_object(payload.get("args"))
        event.call_id = str(payload.get("call") or "") or None
        payloads.read_tool(event, arguments, is_shell=event.tool == SHELL, folder=arguments.get("workdir"))
    return event


def render(event: HookEvent, decision: Decision) -> Payload:
    return {decision.action: decision.text}


def start_payload(session_id: str, cwd: str) -> Payload:
    return {"event": "session_start", "session": session_id, "cwd": cwd}
