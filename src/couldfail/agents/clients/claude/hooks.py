"""Turns Claude Code's hook payloads into neutral events, and decisions into its answers."""

from __future__ import annotations

import os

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
    "ConfigChange": "config_change",
}
_PATH_ARGUMENTS = ("file_path", "path", "pattern", "glob")


def parse(payload: Payload) -> HookEvent | None:
    kind = _KINDS.get(str(payload.get("hook_event_name")))
    if not kind or (kind == "prompt" and _is_notification(payload)):
        return None
    if kind == "stop" and _has_running_subagent(payload):
        return None  # another Stop follows when the subagent ends
    session_id, cwd = str(payload.get("session_id") or ""), str(payload.get("cwd") or "")
    event = HookEvent(kind, payload, session_id=session_id, cwd=cwd)
    event.project_folder = os.environ.get("CLAUDE_PROJECT_DIR", "")
    event.transcript = payload.get("transcript_path")
    event.is_compaction = payload.get("source") == "compact"
    event.follows_block = bool(payload.get("stop_hook_active"))
    if "last_assistant_message" in payload:
        event.last_message = str(payload["last_assistant_message"] or "")
    _read_tool(payload, event)
    return event


def _is_notification(payload: Payload) -> bool:
    return str(payload.get("prompt", "")).lstrip().startswith("<task-notification>")


def _has_running_subagent(payload: Payload) -> bool:
    return any(task.get("type") == "subagent" for task in payload.get("background_tasks") or ())


def _read_tool(payload: Payload, event: HookEvent) -> None:
    event.tool = str(payload.get("tool_name") or "")
    event.call_id = str(payload.get("tool_use_id") or "") or None
    if event.tool == "Bash":
        event.command = str(payload["tool_input"].get("command", ""))
    elif isinstance(arguments := payload.get("tool_input"), dict):
        event.paths = tuple(str(arguments[key]) for key in _PATH_ARGUMENTS if key in arguments)


def render(event: HookEvent, decision: Decision) -> Payload:
    if decision.action == "tell_user":
        return {"systemMessage": decision.text}
    if decision.action == "block":
        return {"decision": "block", "reason": decision.text}
    if decision.action == "deny":
        fields = {"permissionDecision": "deny", "permissionDecisionReason": decision.text}
    else:
        fields = {"additionalContext": decision.text}
    return {"hookSpecificOutput": {"hookEventName": event.payload["hook_event_name"], **fields}}


def start_payload(session_id: str, cwd: str) -> Payload:
    return {"hook_event_name": "SessionStart", "session_id": session_id, "cwd": cwd, "source": "startup"}
