"""Where a client keeps its settings, and what to put there. Each has a `settings` module that meets `Settings`."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, Protocol, cast


class Addition(NamedTuple):
    """A value under some keys of a settings file."""

    file: Path
    keys: tuple[str, ...]
    value: Any
    is_item: bool = True  # of a list


class Locks(NamedTuple):
    """For the layers that the client itself enforces."""

    paths: Sequence[str]  # files and folders, from the top of the worktree
    patterns: Sequence[str]  # in gitignore's style
    hidden: Sequence[str]  # folders that may not be read
    sandbox: bool  # switch it on


class Layer(NamedTuple):
    name: str
    holds: bool
    detail: str


class Settings(Protocol):
    TITLE: str
    EVENTS: dict[str, str | None]  # each with its matcher
    AFTERWARDS: str  # what the user has yet to do

    def hook_file(self, root: Path, *, for_user: bool) -> Path: ...

    def switched_off(self, root: Path) -> str | None:
        """A setting that keeps every hook from running."""

    def locks(self, root: Path, locks: Locks) -> Iterator[Addition]: ...

    def layers(self, root: Path, added: Sequence[Addition]) -> Iterator[Layer]:
        """`added` are the locks that are in place."""

    def distrust(self, root: Path) -> tuple[bool | None, str] | None:
        """Whether the client trusts our hooks, if it has such a notion, and the details."""


def for_client(client: str) -> Settings:
    return cast(Settings, import_module(f"couldfail.agents.clients.{client}.settings"))
