"""OpenCode's settings. One entry of their `plugin` list loads `plugin.js`, and gives it the hook's command."""

import os
from pathlib import Path

from couldfail.agents.clients.settings import Layout, no_layers, no_locks

# OpenCode writes `$schema` into a file that lacks it, which would outlast `uninstall`.
LAYOUT = Layout(
    keys=(), is_grouped=False, allows_comments=True, header=("$schema", "https://opencode.ai/config.json")
)
STOP_EVENT = "plugin"
LIMITS = (
    "`opencode run` exits when the agent stops, so there it cannot be sent back, and you are told instead; "
    "the terminal UI and `opencode serve` can send it back"
)
AFTERWARDS = f"Start OpenCode again for the plugin to load. {LIMITS}."
EVENTS: dict[str, str | None] = {"plugin": None}

locks, layers = no_locks, no_layers


def hook_file(root: Path, *, for_user: bool) -> Path:
    own = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "opencode")
    folder = own if for_user else root / ".opencode"
    with_comments = folder / "opencode.jsonc"  # its list of plugins would replace that of the other file
    return with_comments if with_comments.exists() else folder / "opencode.json"


def hook_entry(command: str, seconds: int) -> list[object]:
    return [Path(__file__).with_name("plugin.js").as_uri(), {"command": command, "timeout": seconds}]


def switched_off(root: Path) -> str | None:
    is_pure = os.environ.get("OPENCODE_PURE", "").lower() in ("1", "true")
    return "OPENCODE_PURE is set, so no plugin loads" if is_pure else None


def trust(root: Path) -> None:
    return None
