"""Claude Code's settings."""

import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from couldfail.agents.clients.documents import peek
from couldfail.agents.clients.settings import Addition, Layer, Layout, Locks

LAYOUT = Layout()
LIMITS = ""
STOP_EVENT = "Stop"
AFTERWARDS = "Start a new Claude Code session for the hooks to load."
EVENTS = {
    "SessionStart": None,
    "UserPromptSubmit": None,
    "PreToolUse": "Bash|Edit|Write|MultiEdit|NotebookEdit",
    "PostToolUse": "Bash|mcp__.*",
    "PostToolUseFailure": "Bash",
    "Stop": None,
    "ConfigChange": None,
}
_OWN = (".claude/settings.json", ".claude/settings.local.json")


def home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def hook_file(root: Path, *, for_user: bool) -> Path:
    return home() / "settings.json" if for_user else root / _OWN[1]


def _setting(root: Path, *keys: str) -> tuple[Path, object]:
    """Return a setting and its file: the one with the highest precedence that sets it."""
    found = ((file, peek(file, *keys)) for file in (root / _OWN[1], root / _OWN[0], home() / "settings.json"))
    return next((item for item in found if item[1] is not None), (root, None))


def hook_entry(command: str, seconds: int) -> dict[str, object]:
    return {"type": "command", "command": command, "timeout": seconds}


def switched_off(root: Path) -> str | None:
    file, value = _setting(root, "disableAllHooks")
    return f"disableAllHooks is set in {file}" if value else None


def locks(root: Path, locks: Locks) -> Iterator[Addition]:
    file, deny = root / _OWN[1], ("permissions", "deny")
    for path in (*_OWN, *locks.paths):
        escaped = re.sub(r"([][*?()\\])", r"\\\1", path)
        yield Addition(file, deny, f"Edit(/{escaped}{'/**' if (root / path).is_dir() else ''})")
        yield Addition(file, ("sandbox", "filesystem", "denyWrite"), f"./{path}")
    for pattern in locks.patterns:
        is_anchored = "/" in pattern.rstrip("/")
        rule = ("/" + pattern.lstrip("/") if is_anchored else f"/**/{pattern}") + "**" * pattern.endswith("/")
        yield Addition(file, deny, f"Edit({rule})")
    for folder in locks.hidden:
        yield Addition(file, deny, f"Read(/{folder}/**)")
        yield Addition(file, ("sandbox", "filesystem", "denyRead"), folder)
    if locks.sandbox:
        yield Addition(file, ("sandbox", "enabled"), True, is_item=False)


def layers(root: Path, added: Sequence[Addition]) -> Iterator[Layer]:
    rules = [each for each in added if each.keys[0] == "permissions"]
    yield Layer("permission rules", bool(rules), f"{len(rules)} rules stop edit tools and simple commands")
    missing = [name for name in ("bwrap", "socat") if sys.platform == "linux" and not shutil.which(name)]
    if not _setting(root, "sandbox", "enabled")[1]:
        yield Layer(
            "sandbox", False, "it is off, so a script can write a locked file; install with --sandbox"
        )
    elif missing:
        yield Layer("sandbox", False, f"it needs {' and '.join(missing)} on PATH")
    else:
        yield Layer(
            "sandbox",
            any("denyWrite" in each.keys for each in added),
            "it stops scripts from writing locked files",
        )


def trust(root: Path) -> None:
    return None
