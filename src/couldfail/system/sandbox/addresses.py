"""Socket addresses, and who listens on this machine."""

import contextlib
import ipaddress
import os
import re
import socket
import struct
from functools import cache
from pathlib import Path
from typing import NamedTuple

from couldfail.system import process, traits

# The C library's and the logger's sockets keep no state that a test could read.
SYSTEM_SOCKETS = (
    *("/dev/log", "/run/nscd", "/var/run/nscd", "/var/lib/sss/pipes/nss"),
    *("/run/systemd/journal", "/run/systemd/userdb", "/run/systemd/resolve"),
    *("/private/var/run/syslog", "/private/var/run/mDNSResponder"),
)
_LISTENING = "0A"


class Address(NamedTuple):
    family: int
    host: str  # an IP address, a socket's path, or `@` and an abstract name
    port: int = 0

    @classmethod
    def parse(cls, data: bytes) -> "Address":
        """From a `struct sockaddr`. The host is empty for other families."""
        (family,) = struct.unpack_from("H", data := data.ljust(2, b"\0"))
        if family == socket.AF_UNIX:
            name = b"@" + data[3:] if data[2:3] == b"\0" else data[2:].partition(b"\0")[0]
            return cls(family, os.fsdecode(name))
        packed = {int(socket.AF_INET): data[4:8], int(socket.AF_INET6): data[8:24]}.get(family, b"")
        host = socket.inet_ntop(family, packed) if len(packed) in (4, 16) else ""
        return cls(family, host, int.from_bytes(data[2:4], "big"))

    @property
    def is_unix(self) -> bool:
        return self.family == socket.AF_UNIX

    @property
    def is_local(self) -> bool:
        return not self.is_unix and _is_this_machine(self.family, self.host)

    @property
    def for_connect(self) -> str | tuple[str, int]:
        return re.sub("^@", "\0", self.host) if self.is_unix else (self.host, self.port)

    def __str__(self) -> str:
        if self.is_unix:
            return self.host
        host = "localhost" if self.is_local else f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}"

    def is_named_by(self, name: str) -> bool:
        """`name` is as a user writes it: a host, `host:port`, or a socket's path."""
        if self.is_unix or name.startswith(("/", "@")):
            return self.host == (os.path.realpath(name) if name.startswith("/") else name)
        host, port = (
            found.groups() if (found := re.fullmatch(r"([^:]+|\[.*\]):(\d+)", name)) else (name, None)
        )
        if port and int(port) != self.port:
            return False
        try:
            found_at = socket.getaddrinfo(host.strip("[]"), self.port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            return False
        return str(self) in {str(Address(entry[0], str(entry[4][0]), self.port)) for entry in found_at}


@cache
def _is_this_machine(family: int, host: str) -> bool:
    address = ipaddress.ip_address(host)
    address = getattr(address, "ipv4_mapped", None) or address
    if address.is_loopback or address.is_unspecified or address.is_multicast:
        return not address.is_multicast
    with contextlib.suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as trial:
        trial.connect((host, 9))  # this sends nothing, and only asks for the route
        return bool(trial.getsockname()[0] == host)
    return False


def _table(name: str) -> list[list[str]]:
    try:
        return [
            row.split(maxsplit=10)
            for row in os.fsdecode(Path("/proc/net", name).read_bytes()).split("\n")[1:-1]
        ]
    except OSError:
        return []


def sockets_on(port: int, protocol: str) -> set[int]:
    """The inodes of the sockets that wait on a port, by "tcp" or "udp"."""
    rows = (row for name in (protocol, f"{protocol}6") for row in _table(name))
    return {
        int(row[9])
        for row in rows
        if row[1].endswith(f":{port:04X}") and (protocol == "udp" or row[3] == _LISTENING)
    }


def services() -> set[str]:
    """The address of every server on this machine."""
    if not traits.HAS_PROCFS:
        argv = [traits.system_program("netstat"), "-anp", "tcp"]  # lsof would miss other users' servers
        listing = os.fsdecode(process.run(argv, timeout=10).stdout)
        return {f"localhost:{port}" for port in re.findall(r"\.(\d+) +\*\.\* +LISTEN", listing)}
    ports = {int(row[1][-4:], 16) for name in ("tcp", "tcp6") for row in _table(name) if row[3] == _LISTENING}
    return {f"localhost:{port}" for port in ports} | {" ".join(row[7:]) for row in _table("unix") if row[7:]}


@cache
def name_servers() -> frozenset[str]:
    with contextlib.suppress(OSError):
        text = Path("/etc/resolv.conf").read_text(errors="replace")
        return frozenset(re.findall(r"(?m)^nameserver\s+([^\s%]+)", text))
    return frozenset()
