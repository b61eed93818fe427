"""What the live hooks need to know of a client. Each has a `hooks` module that meets `Hooks`."""

import os
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any, NamedTuple, Protocol, cast

from couldfail.agents.clients.events import Shell
from couldfail.agents.clients.lines import HEAD, TAIL

Payload = dict[str, Any]


class Proposal(NamedTuple):
    """An edit that a tool is about to make."""

    path: str
    # From the file's text to its new one, or to None when it goes. It raises LookupError if it cannot tell.
    apply: Callable[[str], str | None]


class Hooks(Protocol):
    def shell(self, payload: Payload) -> tuple[Shell, str | None]:
        """A shell call that has returned, and the file that its output goes to while it runs on."""

    def finished(self, payload: Payload, call: str, transcript: str, output: str | None) -> Shell | None:
        """A call whose end no hook saw, if it has ended by now."""

    def proposals(self, payload: Payload) -> Iterator[Proposal]: ...

    def is_a_prompt(self, payload: Payload) -> bool:
        """Whether a person wrote it."""

    def is_still_working(self, payload: Payload) -> bool:
        """Whether a subagent outlives this Stop, so that another will follow."""


def of(client: str) -> Hooks:
    return cast(Hooks, import_module(f"couldfail.agents.clients.{client}.hooks"))


def saved_output(file: object) -> str:
    """The start and the end of a file that holds a command's output."""
    if not isinstance(file, str) or not os.path.isfile(file):
        return ""
    with open(file, "rb") as stream:
        start = stream.read(HEAD)
        is_cut = os.path.getsize(file) > HEAD + TAIL
        stream.seek(-TAIL, os.SEEK_END) if is_cut else None
        return (start + b"\n[... truncated ...]\n" * is_cut + stream.read(TAIL)).decode(errors="replace")
