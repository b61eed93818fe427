"""One package per agent client, which turns that client's transcripts and hook payloads into neutral events.

A package is named like its entry in `core/clients.py`, and holds these modules:

- `transcript`, which meets `transcripts.TranscriptReader`. Only this one is required.
- `hooks`, which meets `hooks.HookProtocol`.
- `tool_calls`, which meets `tool_calls.ToolCallReader`.
- `settings`, which meets `settings.Settings`.

The last three come together, and let `install` hook the client. `payloads`, `edit_tools` and `patches` hold what
several clients' payloads have in common.
"""

from importlib import import_module
from importlib.util import find_spec

from couldfail.core.clients import CLIENTS, title
from couldfail.core.errors import UserError

NAMES = tuple(client.name for client in CLIENTS)


def has_hooks(client: str) -> bool:
    return find_spec(f"{__name__}.{client}.hooks") is not None


def names_with_hooks() -> list[str]:
    return [name for name in NAMES if has_hooks(name)]


def require_hooks(client: str) -> None:
    if not has_hooks(client):
        raise UserError(
            "no-hooks",
            f"couldfail cannot hook {title(client)}; `couldfail audit` reads its transcripts instead",
        )


def load_module(client: str, module: str) -> object:
    return import_module(f"{__name__}.{client}.{module}")
