"""What a tool call did or is about to do. A hook loads this only for a call that may write a file or run tests."""

import os
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol, cast

from couldfail.agents import clients
from couldfail.agents.clients.events import Shell
from couldfail.agents.clients.hooks import HookEvent
from couldfail.agents.clients.lines import HEAD, TAIL


class InexactEdit(LookupError):
    """An edit does not match the file exactly, and the client may apply it all the same."""


class ProposedEdit(NamedTuple):
    """An edit that a tool is about to make."""

    path: str
    # Maps the file's text to its new text, or to None for a deletion. Raises LookupError if it cannot tell.
    apply: Callable[[str], str | None]


class ToolCallReader(Protocol):
    def proposed_edits(self, event: HookEvent) -> Iterator[ProposedEdit]:
        """Yield the edits of a `before_tool` event whose tool is not a shell."""

    def shell_result(self, event: HookEvent) -> tuple[Shell, str | None]:
        """Return the command of an `after_tool` event, and where its output is if it went to the background."""

    def late_result(
        self, stop: HookEvent, call_id: str, transcript: str, output_file: str | None
    ) -> Shell | None:
        """Return a command whose end no hook reported, if it has ended by the time of a `stop` event."""


def reader_for(client: str) -> ToolCallReader:
    return cast(ToolCallReader, clients.load_module(client, "tool_calls"))


def no_late_result(stop: HookEvent, call_id: str, transcript: str, output_file: str | None) -> None:
    """For a client that reports a command's end to a hook or not at all."""


def saved_output(file: object) -> str:
    """Return the start and the end of a file that holds a command's output."""
    if not isinstance(file, str) or not os.path.isfile(file):
        return ""
    with open(file, "rb") as stream:
        start = stream.read(HEAD)
        if os.path.getsize(file) > HEAD + TAIL:
            start += b"\n[... truncated ...]\n"
            stream.seek(-TAIL, os.SEEK_END)
        return (start + stream.read(TAIL)).decode(errors="replace")
