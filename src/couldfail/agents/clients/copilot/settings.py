"""Copilot CLI's settings. The hooks stay out of `.github/hooks/`, which is committed and also runs in the cloud."""

import os
from pathlib import Path

from couldfail.agents.clients.documents import peek
from couldfail.agents.clients.settings import Layout, no_layers, no_locks

LAYOUT = Layout(is_grouped=False, allows_comments=True)
STOP_EVENT = "Stop"
AFTERWARDS = "Start `copilot` here and trust the folder: until then, `copilot -p` skips the hooks in silence."
LIMITS = ""
EVENTS = {
    "SessionStart": None,
    "UserPromptSubmit": None,
    "PreToolUse": "Bash|Edit|Write|Read|Grep|Glob",
    "PostToolUse": "[Bb]ash|.+-.+",  # an MCP tool is named SERVER-TOOL
    "Stop": None,
}
_OWN = (".github/copilot/settings.local.json", ".github/copilot/settings.json")

locks, layers = no_locks, no_layers


def home() -> Path:
    return Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot")


def hook_file(root: Path, *, for_user: bool) -> Path:
    return home() / "settings.json" if for_user else root / _OWN[0]


def hook_entry(command: str, seconds: int) -> dict[str, object]:
    """Copilot prefers `bash`. It denies every tool while a hook fails, as it would once couldfail is removed."""
    return {"type": "command", "command": command, "bash": f"{command} || true", "timeoutSec": seconds}


def switched_off(root: Path) -> str | None:
    for file in (root / _OWN[0], root / _OWN[1], home() / "settings.json"):
        if (value := peek(file, "disableAllHooks", allows_comments=True)) is not None:
            return f"disableAllHooks is set in {file}" if value else None
    return None


def trust(root: Path) -> tuple[None, str]:
    return None, "a project's hooks run only in a folder that Copilot trusts"
