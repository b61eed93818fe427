"""Cursor's settings."""

from pathlib import Path

from couldfail.agents.clients.settings import Layout, no_layers, no_locks

LAYOUT = Layout(is_grouped=False, allows_comments=True, header=("version", 1))
STOP_EVENT = "stop"
LIMITS = (
    "Cursor shows the user no message at Stop, so read `couldfail log` for warnings; "
    "claims are read from its transcripts, so keep those on"
)
AFTERWARDS = f"Start a new chat in a trusted workspace. {LIMITS}."
EVENTS = {
    "sessionStart": None,
    "beforeSubmitPrompt": None,
    "preToolUse": "Shell|Write|StrReplace|ApplyPatch|Delete|Read|Grep",
    "postToolUse": "Shell|MCP:.*",
    "postToolUseFailure": "Shell",
    "stop": None,
}

locks, layers = no_locks, no_layers


def home() -> Path:
    return Path.home() / ".cursor"


def hook_file(root: Path, *, for_user: bool) -> Path:
    return (home() if for_user else root / ".cursor") / "hooks.json"


def hook_entry(command: str, seconds: int) -> dict[str, object]:
    return {"command": command, "timeout": seconds}


def switched_off(root: Path) -> None:
    return None


def trust(root: Path) -> tuple[None, str]:
    return None, "a project's hooks run only in a workspace that Cursor trusts"
