"""Turns Cursor's hook payloads into neutral events, and decisions into its answers."""

from __future__ import annotations

from couldfail.agents.clients import payloads
from couldfail.agents.clients.hooks import Decision, HookEvent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from couldfail.agents.clients.hooks import EventKind, Payload

_KINDS: dict[str, EventKind] = {
    "sessionStart": "session_start",
    "beforeSubmitPrompt": "prompt",
    "preToolUse": "before_tool",
    "postToolUse": "after_tool",
    "postToolUseFailure": "after_tool",
    "stop": "stop",
}
SHELL = "Shell"


def is_sender(payload: Payload) -> bool:
    return "conversation_id" in payload


def parse(payload: Payload) -> HookEvent | None:
    kind = _KINDS.get(str(payload.get("hook_event_name")))
    if not kind or (kind == "prompt" and payloads.is_feedback(payload.get("prompt"))):
        return None
    if kind == "stop" and payload.get("status") != "completed":
        return None  # the user stopped the agent, or it failed
    session_id = str(payload.get("conversation_id") or "")
    project = str(next(iter(payload.get("workspace_roots") or ()), ""))
    event = HookEvent(kind, payload, session_id=session_id, cwd=str(payload.get("cwd") or project))
    event.project_folder, event.transcript = project, payload.get("transcript_path")
    event.follows_block = bool(payload.get("loop_count"))
    event.needs_an_answer = True
    if kind in ("before_tool", "after_tool"):
        event.tool, arguments = str(payload.get("tool_name")), payloads.as_object(payload.get("tool_input"))
        event.call_id = str(payload.get("tool_use_id") or "") or None
        folder = arguments.get("working_directory") or arguments.get("cwd")
        payloads.read_tool(event, arguments, is_shell=event.tool == SHELL, folder=folder)
    elif (generation := payload.get("generation_id")) and generation != session_id:
        event.key = f"{session_id} {kind} {generation} {payload.get('loop_count')}"
    return event


def render(event: HookEvent, decision: Decision) -> Payload:
    match decision.action:
        case "deny":
            return {"permission": "deny", "user_message": decision.text, "agent_message": decision.text}
        case "block":
            return {"followup_message": decision.text}
        case "tell_agent":
            return {"additional_context": decision.text}
        case "tell_user":  # Cursor keeps it in its log of hooks
            return {"user_message": decision.text}


def start_payload(session_id: str, cwd: str) -> Payload:
    return {"hook_event_name": "sessionStart", "conversation_id": session_id, "workspace_roots": [cwd]}
