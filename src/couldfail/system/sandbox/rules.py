"""What a confined run may do, as plain data."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from typing import Any

_NONE: frozenset[Any] = frozenset()


@dataclass(frozen=True)
class Confinement:
    """Everything can be read. Paths are real paths, and an address is `host:port` or a socket's path."""

    writable: frozenset[str] = _NONE  # open without limit, with all that lies below
    hosts: frozenset[str] = _NONE  # addresses and host names that are open for any request
    databases: frozenset[str] = _NONE  # servers on which the probe gives Python a private database
    programs: frozenset[str] = _NONE  # what Python may start where no sandbox would confine it
    network: bool = False  # every address is open
    is_sealed: bool = False  # not even name look-ups, system sockets or new files in /tmp are open

    # What the user's own tests were seen to do.
    changed: frozenset[str] = _NONE  # files that they open for writing; a confined run gets a private copy
    removed: frozenset[str] = _NONE  # paths that they remove or move; each is put back after a confined run
    growing: frozenset[str] = _NONE  # folders in which they make files
    requests: frozenset[tuple[str, bytes]] = _NONE  # what they send to a service, by its address
    statements: frozenset[str] = _NONE  # digests of the SQL with which they alter a whole database server

    is_learning: bool = False  # refuse nothing, and record; only for the user's own tests on their own code

    def __or__(self, other: "Confinement") -> "Confinement":
        names = (field.name for field in fields(self) if isinstance(field.default, frozenset))
        return replace(self, **{name: getattr(self, name) | getattr(other, name) for name in names})

    def renamed(self, rename: Callable[[str], str]) -> "Confinement":
        """Apply a substitution, such as one worker's id for another's, to every path, address and request."""
        names = ("writable", "hosts", "changed", "removed", "growing")
        renamed: dict[str, Any] = {name: frozenset(map(rename, getattr(self, name))) for name in names}
        requests = frozenset(
            (rename(address), rename(data.decode("latin-1")).encode("latin-1"))
            for address, data in self.requests
        )
        return replace(self, requests=requests, **renamed)


def is_under(path: str, folders: Iterable[str]) -> bool:
    return f"{path}/".startswith(tuple(f"{folder.rstrip('/')}/" for folder in folders))
