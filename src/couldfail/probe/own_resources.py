"""Knows what a worker's runs made themselves: the ports that they bound, and their temporary files.

The list is a file, as one process may start the server that another calls.
"""

from __future__ import annotations

import os

from . import processes
from .order import Real, emit, order

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

names_of: dict[str, set[str]] = {}  # an IP address -> the host names that were resolved to it
_known: set[str] = set()


def add(resource: str) -> None:
    if resource in _known:
        return
    _known.add(resource)
    try:
        descriptor = Real.open(order.own_resources, Real.flags, 0o600)
    except OSError:
        return
    try:
        Real.write(descriptor, os.fsencode(resource) + b"\0")
    finally:
        Real.close(descriptor)


def everything() -> set[str]:
    _known.update(os.fsdecode(processes.read(order.own_resources)).split("\0")[:-1])
    return _known


def has_address(address: str) -> bool:
    host, _, port = address.rpartition(":")
    is_local = host == "localhost" or host.startswith("127.")
    resource = f"localhost:{port}" if is_local else address
    if resource not in _known and resource not in everything():
        if not is_local or not port.isdigit() or not processes.is_served_by_the_run(int(port)):
            return False
        add(resource)
        _report("bound" if int(port) < 32768 else "assigned", resource)  # where Linux's own choices begin
    _report("own", resource)
    return True


_reported: set[tuple[str, str]] = set()


def _report(kind: str, resource: str) -> None:
    if order.record and (kind, resource) not in _reported:
        _reported.add((kind, resource))
        emit("effect", name=kind, path=resource)


def follow_sockets(socket: Any) -> None:
    """Audit events come before the call, when the port and the addresses are not yet known."""
    original_bind, original_lookup = socket.socket.bind, socket._socket.getaddrinfo

    def bind(self: Any, address: Any, /) -> None:
        original_bind(self, address)
        name = socket._socket.socket.getsockname(self)
        if self.family in (socket.AF_INET, socket.AF_INET6):
            for resource in (f"localhost:{name[1]}", f"{name[0]}:{name[1]}"):
                add(resource)
            _report("bound" if address[1] else "assigned", f"localhost:{name[1]}")
        elif name and isinstance(name, (str, bytes)):
            path = os.fsdecode(name)
            add("@" + path[1:] if path.startswith("\0") else os.path.realpath(path))

    def getaddrinfo(host: Any, *args: Any, **kwargs: Any) -> Any:
        found = original_lookup(host, *args, **kwargs)
        for entry in found if host else ():
            names_of.setdefault(entry[4][0], set()).add(os.fsdecode(host))
        return found

    socket.socket.bind, socket._socket.getaddrinfo = bind, getaddrinfo
