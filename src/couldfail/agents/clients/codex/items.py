"""Reads the items by which Codex reports a command, to transcripts and hooks alike."""

from urllib.parse import unquote

from couldfail.agents.clients.codex import calls
from couldfail.agents.clients.events import Shell
from couldfail.agents.clients.lines import Row, shortened


def shell_of(item: Row) -> Shell:
    code = item.get("exit_code")
    is_killed = code in (-1, 137) or not isinstance(code, int)
    return Shell(
        command=calls.command_text(item["command"]),
        cwd=unquote(str(item.get("cwd", "")).removeprefix("file://")),
        output=shortened(str(item.get("aggregated_output") or "")),
        exit_code=None if is_killed else code,
        state="refused" if item.get("status") == "declined" else "stopped" if is_killed else "ended",
    )
