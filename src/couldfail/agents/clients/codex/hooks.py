"""Turns Codex's hook payloads into neutral events, and decisions into its answers."""

from __future__ import annotations

from couldfail.agents.clients.hooks import Decision, HookEvent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from couldfail.agents.clients.hooks import EventKind, Payload

_KINDS: dict[str, EventKind] = {
    "SessionStart": "session_start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before_tool",
    "PostToolUse": "after_tool",
    "Stop": "stop",
}


def parse(payload: Payload) -> HookEvent | None:
    kind = _KINDS.get(str(payload.get("hook_event_name")))
    if not kind or (kind == "prompt" and not _is_from_the_user(payload)):
        return None
    session_id, cwd = str(payload.get("session_id") or ""), str(payload.get("cwd") or "")
    event = HookEvent(kind, payload, session_id=session_id, cwd=cwd)
    event.transcript = payload.get("transcript_path")
    if kind == "session_start":
        event.is_compaction = payload.get("source") == "compact"
    elif kind == "stop":
        event.follows_block = bool(payload.get("stop_hook_active"))
        if "last_assistant_message" in payload:
            event.last_message = str(payload["last_assistant_message"] or "")
    else:
        event.tool = str(payload.get("tool_name") or "")
        event.call_id = str(payload.get("tool_use_id") or "") or None
        if event.tool == "Bash":
            event.command = str(payload["tool_input"].get("command", ""))
    return event


def _is_from_the_user(payload: Payload) -> bool:
    """A subagent's task and a hook's feedback arrive as prompts too."""
    return not payload.get("agent_id") and not str(payload.get("prompt", "")).startswith("<hook_prompt")


def render(event: HookEvent, decision: Decision) -> Payload:
    specific = {"hookEventName": event.payload["hook_event_name"]}
    match decision.action:
        case "deny":
            refusal = {"permissionDecision": "deny", "permissionDecisionReason": decision.text}
            return {"hookSpecificOutput": specific | refusal}
        case "tell_agent":
            return {"hookSpecificOutput": specific | {"additionalContext": decision.text}}
        case "block":
            return {"decision": "block", "reason": decision.text}
        case "tell_user":
            return {"systemMessage": decision.text}


def start_payload(session_id: str, cwd: str) -> Payload:
    return {"hook_event_name": "SessionStart", "session_id": session_id, "cwd": cwd, "source": "startup"}
