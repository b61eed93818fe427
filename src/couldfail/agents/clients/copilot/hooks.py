"""Turns Copilot's hook payloads into neutral events, and decisions into its answers.

The events are hooked by Claude Code's names for them, so they have one shape whichever settings they come from.
"""

from __future__ import annotations

from couldfail.agents.clients import payloads
from couldfail.agents.clients.hooks import Decision, HookEvent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from couldfail.agents.clients.hooks import EventKind, Payload

_KINDS: dict[str, EventKind] = {
    "SessionStart": "session_start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before_tool",
    "PostToolUse": "after_tool",
    "PostToolUseFailure": "after_tool",
    "Stop": "stop",
}
SHELLS = ("Bash", "bash", "run_in_terminal")


def is_sender(payload: Payload) -> bool:
    """Claude Code always names a transcript, two folders below `projects`."""
    return str(payload.get("transcript_path")).split("/")[-3:-2] != ["projects"]


def parse(payload: Payload) -> HookEvent | None:
    kind = _KINDS.get(str(payload.get("hook_event_name")))
    if not kind or (kind == "prompt" and not is_from_the_user(str(payload.get("prompt")))):
        return None
    parent = payload.get("parent_agent_id")
    if parent and kind not in ("before_tool", "after_tool"):
        return None  # a subagent's task or report; its tool calls count in the parent's session
    session_id, time = str(parent or payload.get("session_id") or ""), payload.get("timestamp")
    event = HookEvent(kind, payload, session_id=session_id, cwd=str(payload.get("cwd") or ""))
    event.transcript = payload.get("transcript_path")
    event.follows_block = bool(payload.get("stop_hook_active"))
    if kind in ("before_tool", "after_tool"):
        event.tool = str(payload.get("tool_name") or "")
        arguments = payloads.as_object(payload.get("tool_input"))
        payloads.read_tool(event, arguments, is_shell=event.tool in SHELLS)
        payloads.make_up_call_id(event, time)
    elif time:
        event.key = f"{session_id} {kind} {time}"
    return event


def is_from_the_user(prompt: str) -> bool:
    return not payloads.is_feedback(prompt) and not prompt.lstrip().startswith("<system_notification>")


def render(event: HookEvent, decision: Decision) -> Payload:
    """The CLI reads an answer's top level, and VS Code reads `hookSpecificOutput` and `systemMessage`."""
    match decision.action:
        case "tell_user":
            return {"type": "progress", "message": decision.text, "systemMessage": decision.text}
        case "deny":
            fields = {"permissionDecision": "deny", "permissionDecisionReason": decision.text}
        case "block":
            fields = {"decision": "block", "reason": decision.text}
        case "tell_agent":
            fields = {"additionalContext": decision.text}
    return {**fields, "hookSpecificOutput": {"hookEventName": event.payload["hook_event_name"], **fields}}


def start_payload(session_id: str, cwd: str) -> Payload:
    return {"hook_event_name": "SessionStart", "session_id": session_id, "cwd": cwd, "source": "new"}
