"""What the `hooks` modules of several clients share. Like them, it imports neither `typing` nor `dataclasses`."""

from __future__ import annotations

import json
import os
import zlib

from couldfail.agents.clients.hooks import PREFIX

TYPE_CHECKING = False
if TYPE_CHECKING:
    from couldfail.agents.clients.hooks import HookEvent, Payload

_PATHS = ("file_path", "filePath", "path", "paths", "dir_path", "pattern", "glob", "include")


def is_feedback(prompt: object) -> bool:
    """Whether a prompt is our own message. A client may send the agent back with it, as if the user spoke."""
    return str(prompt).lstrip().startswith(PREFIX)


def as_object(value: object) -> Payload:
    """Return an object that may have come as JSON text, or else an empty one."""
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except ValueError:
            return {}
    return value if isinstance(value, dict) else {}


def read_tool(event: HookEvent, arguments: Payload, *, is_shell: bool, folder: object = None) -> None:
    """Set an event's command or paths. `folder` is where a command runs, if the call says."""
    if is_shell:
        event.command = str(arguments.get("command") or "")
        event.cwd = os.path.normpath(os.path.join(event.cwd, str(folder or "")))
    else:
        values = (arguments[key] for key in _PATHS if key in arguments)
        event.paths = tuple(str(path) for v in values for path in (v if isinstance(v, list) else [v]))


def command_mark(command: str) -> str:
    """Enough to tell apart the commands that run at once, and too little to guess one from."""
    return f"{zlib.crc32(command.encode(errors='replace')) & 0xFFFF:04x} "


def make_up_call_id(event: HookEvent, time: object) -> None:
    """For a client that gives none. A result then belongs to the last start of the same command."""
    event.call_id_prefix = command_mark(event.command)
    event.call_id = f"{event.call_id_prefix}{time or os.urandom(8).hex()}"
