"""Where a client keeps its settings, and what to put there. Each has a `settings` module that meets `Settings`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, cast

from couldfail.agents import clients


class Addition(NamedTuple):
    """A value under some keys of a settings file."""

    file: Path
    keys: tuple[str, ...]
    value: Any
    is_item: bool = True  # of a list


class Locks(NamedTuple):
    """What the client itself should protect, by its permission rules or its sandbox."""

    paths: Sequence[str]  # files and folders, from the top of the worktree
    patterns: Sequence[str]  # in gitignore's style
    hidden: Sequence[str]  # folders that may not be read
    sandbox: bool  # switch it on


class Layer(NamedTuple):
    """One of the freeze's protections, and whether it works."""

    name: str
    holds: bool
    detail: str


class Settings(Protocol):
    """Hooks are installed in the layout that clients share: `hooks` > event > groups of a `matcher` and `hooks`."""

    EVENTS: dict[
        str, str | None
    ]  # the events to hook, by the client's names, each with its matcher for tools
    STOP_EVENT: str  # the one among them that may run the tests, and so gets a long timeout
    AFTERWARDS: str  # what the user still has to do after `install`

    def hook_file(self, root: Path, *, for_user: bool) -> Path:
        """Return the settings file for the hooks: the project's, or the user's own."""

    def hook_entry(self, command: str, seconds: int) -> dict[str, object]:
        """Return the entry that runs a command with a timeout."""

    def switched_off(self, root: Path) -> str | None:
        """Describe the setting that keeps every hook from running, if there is one."""

    def locks(self, root: Path, locks: Locks) -> Iterator[Addition]:
        """Yield the settings by which the client itself protects frozen files."""

    def layers(self, root: Path, added: Sequence[Addition]) -> Iterator[Layer]:
        """Tell `doctor` which of those protections work. `added` are the settings that are still there."""

    def trust(self, root: Path) -> tuple[bool | None, str] | None:
        """Return whether the client trusts our hooks, with details; or None if it runs any hook."""


def for_client(client: str) -> Settings:
    clients.require_hooks(client)
    return cast(Settings, clients.load_module(client, "settings"))
