"""Codex's settings."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from couldfail import __version__
from couldfail.agents.clients.documents import peek
from couldfail.agents.clients.settings import Addition, Layer, Layout, Locks
from couldfail.system import process

LAYOUT = Layout()
LIMITS = ""
STOP_EVENT = "Stop"
AFTERWARDS = (
    "Start `codex` here and trust the project and its hooks: until then, `codex exec` skips them in silence."
)
EVENTS = {
    "SessionStart": None,
    "UserPromptSubmit": None,
    "PreToolUse": "Bash|apply_patch",
    "PostToolUse": "Bash|mcp__.*",
    "Stop": None,
}
PROFILE = "couldfail"


def home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def hook_file(root: Path, *, for_user: bool) -> Path:
    return (home() if for_user else root / ".codex") / "hooks.json"


def _configs(root: Path) -> tuple[Path, Path]:
    return root / ".codex" / "config.toml", home() / "config.toml"


def hook_entry(command: str, seconds: int) -> dict[str, object]:
    """The same in every mode, since Codex distrusts a hook whose entry changes."""
    return {"type": "command", "command": command, "timeout": seconds}


def switched_off(root: Path) -> str | None:
    file = next((file for file in _configs(root) if peek(file, "features", "hooks") is False), None)
    return f"features.hooks is false in {file}" if file else None


def _own_choice(root: Path) -> str | None:
    """A setting of the user's that our profile would override."""
    for file in _configs(root):
        for key, same in (
            ("default_permissions", PROFILE),
            ("sandbox_mode", "workspace-write"),
            ("sandbox_workspace_write", {}),
        ):
            if peek(file, key) not in (None, same):
                return f"{key} in {file}"
    return None


def locks(root: Path, locks: Locks) -> Iterator[Addition]:
    """Lock paths through a sandbox profile. Codex takes no patterns, and protects `.codex` itself."""
    if not (locks.paths or locks.hidden) or _own_choice(root):
        return
    file, profile = _configs(root)[0], ("permissions", PROFILE)
    yield Addition(file, ("default_permissions",), PROFILE, is_item=False)
    yield Addition(file, (*profile, "extends"), ":workspace", is_item=False)
    for folder in locks.hidden:
        yield Addition(file, (*profile, "filesystem", folder), "deny", is_item=False)
    for path in (path for path in locks.paths if not set("*?[]") & set(path)):
        yield Addition(file, (*profile, "filesystem", ":workspace_roots", path), "read", is_item=False)


def layers(root: Path, added: Sequence[Addition]) -> Iterator[Layer]:
    name = "sandbox profile"
    if choice := _own_choice(root):
        yield Layer(name, False, f"it would override {choice}, so it is not written")
    elif not added:
        yield Layer(name, False, "there is no baseline or named path to lock")
    elif peek(home() / "config.toml", "projects", str(root), "trust_level") != "trusted":
        yield Layer(name, False, "Codex does not trust this project yet, so it ignores its settings")
    else:
        yield Layer(name, True, "locked paths are read-only, unless Codex is started with --sandbox")


def trust(root: Path) -> tuple[bool | None, str]:
    if not (codex := shutil.which("codex")):
        return None, "`codex` is not on PATH, so it cannot be asked"
    requests = (
        {
            "id": 1,
            "method": "initialize",
            "params": {"clientInfo": {"name": "couldfail", "version": __version__}},
        },
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(root)]}},
    )
    asked = "".join(f"{json.dumps(request)}\n" for request in requests).encode()
    line = process.converse([codex, "app-server"], root, asked, lambda line: line.startswith(b'{"id":2,'), 20)
    try:
        hooks = [hook for listed in json.loads(line or b"")["result"]["data"] for hook in listed["hooks"]]
        statuses = [hook["trustStatus"] for hook in hooks if "couldfail hook" in json.dumps(hook)]
    except (ValueError, KeyError, TypeError):
        return None, "`codex app-server` gave no list of hooks"
    if statuses and set(statuses) <= {"trusted", "managed"}:
        return True, "Codex trusts the hooks"
    what = (
        f"has not trusted {sum(s != 'trusted' for s in statuses)} of the hooks"
        if statuses
        else "has not trusted this project, so it loads no hook"
    )
    return False, f"Codex {what}; start `codex` here and accept"
