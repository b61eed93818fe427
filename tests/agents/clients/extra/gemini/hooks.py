from couldfail.agents.clients.hooks import HookEvent

_KINDS = {
    "SessionStart": "session_start",
    "BeforeAgent": "prompt",
    "BeforeTool": "before_tool",
    "AfterTool": "after_tool",
    "AfterAgent": "stop",
}


def parse(payload):
    if not (kind := _KINDS.get(payload["hook_event_name"])):
        return None
    event = HookEvent(kind, payload, session_id=payload["session_id"], cwd=payload["cwd"])
    event.tool, event.last_message = payload.get("tool_name", ""), payload.get("prompt_response")
    if event.tool == "run_shell_command":
        event.command = payload["tool_input"]["command"]
    return event


def render(event, decision):
    if decision.action in ("deny", "block"):
        return {"decision": decision.action, "reason": decision.text}
    if decision.action == "tell_agent":
        return {"hookSpecificOutput": {"additionalContext": decision.text}}
    return {"systemMessage": decision.text}


def start_payload(session_id, cwd):
    return {"hook_event_name": "SessionStart", "session_id": session_id, "cwd": cwd}
