"""Turns Gemini CLI's hook payloads into neutral events, and decisions into its answers."""

from __future__ import annotations

import os

from couldfail.agents.clients import payloads
from couldfail.agents.clients.hooks import Decision, HookEvent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from couldfail.agents.clients.hooks import EventKind, Payload

_KINDS: dict[str, EventKind] = {
    "SessionStart": "session_start",
    "BeforeAgent": "prompt",
    "BeforeTool": "before_tool",
    "AfterTool": "after_tool",
    "AfterAgent": "stop",
}
SHELL = "run_shell_command"


def parse(payload: Payload) -> HookEvent | None:
    kind = _KINDS.get(str(payload.get("hook_event_name")))
    if not kind or (kind == "prompt" and payloads.is_feedback(payload.get("prompt"))):
        return None
    session_id, cwd = str(payload.get("session_id") or ""), str(payload.get("cwd") or "")
    event = HookEvent(kind, payload, session_id=session_id, cwd=cwd)
    event.project_folder = cwd
    event.transcript = transcript = str(payload.get("transcript_path") or "")
    if kind == "stop":
        # `stop_hook_active` is false again once the agent has used a tool, so without a record it cannot end a loop.
        event.follows_block = True
        # The response holds all that was said in the turn, even an answer that was sent back.
        if not (transcript.endswith(".jsonl") and os.path.isfile(transcript)):
            event.last_message = str(payload.get("prompt_response") or "")
    elif kind in ("before_tool", "after_tool"):
        event.tool, arguments = str(payload.get("tool_name")), payloads.as_object(payload.get("tool_input"))
        payloads.read_tool(event, arguments, is_shell=event.tool == SHELL, folder=arguments.get("dir_path"))
        payloads.make_up_call_id(event, payload.get("timestamp"))
    return event


def render(event: HookEvent, decision: Decision) -> Payload:
    if decision.action == "tell_user":
        return {"systemMessage": decision.text}
    if decision.action == "tell_agent":
        name = event.payload["hook_event_name"]
        return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": decision.text}}
    return {"decision": decision.action, "reason": decision.text}


def start_payload(session_id: str, cwd: str) -> Payload:
    return {"hook_event_name": "SessionStart", "session_id": session_id, "cwd": cwd, "source": "startup"}
