"""The neutral events that a client's hooks report, and the decisions that couldfail answers with.

Every hook call loads this module and the client's own `hooks` module, so neither imports `typing` or `dataclasses`.
"""

from __future__ import annotations

import os

from couldfail.agents import clients
from couldfail.core.clients import CLIENTS

PREFIX = "couldfail: "  # of all that we say

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal, Protocol

    Payload = dict[str, Any]  # a client's own JSON, which only its package may look into
    EventKind = Literal["session_start", "prompt", "before_tool", "after_tool", "stop", "config_change"]
    # deny: the tool must not run. block: the agent must not stop, or the new settings must not load.
    Action = Literal["deny", "block", "tell_agent", "tell_user"]

    class HookProtocol(Protocol):
        def parse(self, payload: Payload) -> HookEvent | None:
            """Return None for a payload that needs no answer and no record."""

        def render(self, event: HookEvent, decision: Decision) -> Payload:
            """Return the JSON to print, by which the client learns of the decision."""

        def start_payload(self, session_id: str, cwd: str) -> Payload:
            """Return what the client sends when a session starts. `doctor` tries the hook with it."""

        def is_sender(self, payload: Payload) -> bool:
            """Confirm that a payload with its `payload_key` is its own. Only a client with one needs this."""


class HookEvent:
    """Something that is happening in a session. A client's `parse` sets the fields that its kind has."""

    project_folder = ""  # where the session began, if the client tells
    transcript: str | None = None
    key = ""  # the same for each hook that gets this event, where several may; a tool call has its id instead
    needs_an_answer = False  # the client may take silence for a broken hook

    # session_start
    is_compaction = False  # the same session goes on, with a shortened history

    # before_tool and after_tool
    tool = ""  # the client's name for it
    call_id: str | None = None  # the same before and after
    call_id_prefix = ""  # where the client gives no id: all that the two made-up ids have in common
    command = ""  # empty unless the tool is a shell
    paths: tuple[str, ...] = ()  # the paths and patterns among the tool's arguments

    # stop
    last_message: str | None = None  # None: it has to be read from the transcript
    follows_block = False  # a hook has already sent the agent back in this turn
    can_send_back = True

    def __init__(self, kind: EventKind, payload: Payload, *, session_id: str, cwd: str) -> None:
        self.kind = kind
        self.payload = payload
        self.session_id = session_id
        self.cwd = cwd or os.getcwd()


class Decision:
    """What couldfail answers to an event. No decision at all lets the agent carry on."""

    def __init__(self, action: Action, text: str) -> None:
        self.action = action
        self.text = text


def sender(client: str, payload: Payload) -> str:
    """Return the client that really calls a hook which was installed for `client`."""
    for other in CLIENTS:
        may_be = other.runs_hooks_of == client and other.payload_key in payload
        if may_be and protocol_for(other.name).is_sender(payload):
            return other.name
    return client


def protocol_for(client: str) -> HookProtocol:
    clients.require_hooks(client)
    return clients.load_module(client, "hooks")  # type: ignore[return-value]  # `cast` would import `typing`
