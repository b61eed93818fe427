"""Gemini CLI's settings."""

import os
from pathlib import Path

from couldfail.agents.clients.documents import peek
from couldfail.agents.clients.settings import Layout, no_layers, no_locks

LAYOUT = Layout(allows_comments=True)
STOP_EVENT = "AfterAgent"
AFTERWARDS = "Start `gemini` here and trust the folder: until then, it ignores the project's settings."
LIMITS = "no hook learns how a command in the background ended, so its result stays unknown"
EVENTS = {
    "SessionStart": None,
    "BeforeAgent": None,
    "BeforeTool": "^(run_shell_command|replace|write_file|read_file|read_many_files|grep_search|glob)$",
    "AfterTool": "^(run_shell_command|mcp_.*)$",
    "AfterAgent": None,
}

locks, layers = no_locks, no_layers


def home() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini")


def hook_file(root: Path, *, for_user: bool) -> Path:
    return (home() if for_user else root / ".gemini") / "settings.json"


def hook_entry(command: str, seconds: int) -> dict[str, object]:
    return {"name": "couldfail", "type": "command", "command": command, "timeout": seconds * 1000}


def switched_off(root: Path) -> str | None:
    files = [hook_file(root, for_user=for_user) for for_user in (False, True)]
    for file in files:
        if "couldfail" in str(peek(file, "hooksConfig", "disabled", allows_comments=True)):
            return f"hooksConfig.disabled names couldfail in {file}"
    for file in files:
        if (is_enabled := peek(file, "hooksConfig", "enabled", allows_comments=True)) is not None:
            return None if is_enabled else f"hooksConfig.enabled is false in {file}"
    return None


def trust(root: Path) -> tuple[None, str]:
    return None, "a project's hooks run only in a folder that Gemini CLI trusts"
