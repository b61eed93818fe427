"""Where a client keeps its settings, and what to put there. Each has a `settings` module that meets `Settings`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, cast

from couldfail.agents import clients
from couldfail.agents.clients.documents import Document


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


class Layout(NamedTuple):
    """How a settings file holds hooks: in a table with a list of entries for each event."""

    keys: tuple[str, ...] = ("hooks",)  # those that lead to the table
    is_grouped: bool = True  # entries are in groups of a `matcher` and `hooks`; else each has its own matcher
    allows_comments: bool = False
    header: tuple[str, object] | None = None  # a key and a value that a new file needs


class Settings(Protocol):
    LAYOUT: Layout
    # The events to hook, by the client's names, each with its matcher for tools.
    EVENTS: dict[str, str | None]
    STOP_EVENT: str  # the one among them that may run the tests, and so gets a long timeout
    AFTERWARDS: str  # what the user still has to do after `install`
    LIMITS: str  # what the gate cannot do in this client, for `doctor`

    def hook_file(self, root: Path, *, for_user: bool) -> Path:
        """Return the settings file for the hooks: the project's, or the user's own."""

    def hook_entry(self, command: str, seconds: int) -> Any:
        """Return the entry that runs a command with a timeout: an object with `command`, or a list ending in one."""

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


def document(client: str, file: Path | str) -> Document:
    return Document(Path(file), allows_comments=for_client(client).LAYOUT.allows_comments)


def no_locks(root: Path, locks: Locks) -> Iterator[Addition]:
    """For a client in which only the hooks protect frozen files."""
    return iter(())


def no_layers(root: Path, added: Sequence[Addition]) -> Iterator[Layer]:
    yield Layer("the client's own rules", False, "none are written, so a script can write a frozen file")
