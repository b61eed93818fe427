"""Gives one spelling to each path and network address that a run may write to or reach."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    # "write" and a real path, "connect" and an address, "lookup" and a host, "run" or "driver" and a name,
    # "database" and the address of a server on which the run has a database of its own.
    Effect = tuple[str, str]

_LOOPBACK = ("", "localhost", "127.0.0.1", "0.0.0.0", "::", "::1", "::ffff:127.0.0.1")
_NODE = os.uname().nodename.lower()
_readlink, _getcwd, _lstat = os.readlink, os.getcwd, os.lstat  # before a test replaces them


def exists(path: str) -> bool:
    try:
        _lstat(path)
    except (OSError, ValueError):
        return False
    return True


def is_under(path: str, folders: Any) -> bool:
    return any(path == folder or path.startswith(folder.rstrip("/") + "/") for folder in folders)


def _path_of(descriptor: int) -> str:
    if sys.platform == "darwin":
        import fcntl

        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return _readlink(f"/proc/self/fd/{descriptor}")


def resolve(path: Any, folder: int | None = None, *, follow: bool = True) -> str:
    """The real path. Without `follow`, a link at its end stands for itself."""
    path = _path_of(path) if isinstance(path, int) else os.fsdecode(path)
    if not path.startswith("/"):
        path = f"{_getcwd() if folder is None or folder < 0 else _path_of(folder)}/{path}"
    pending, real, links = path.split("/")[::-1], "", 0
    while pending:
        part = pending.pop()
        if part == "..":
            real = real.rpartition("/")[0]
        elif part not in ("", "."):
            try:
                is_followed = (follow or pending) and links < 40 and real not in ("/dev", "/proc")
                target = _readlink(f"{real}/{part}") if is_followed else None
            except OSError:
                target = None
            if target is None:
                real += "/" + part
            else:
                links += 1
                real = "" if target.startswith("/") else real
                pending += target.split("/")[::-1]
    return real or "/"


def address(host: Any, port: Any) -> str:
    """One spelling for each address: `localhost:80`, `example.com:443`, `[2001:db8::1]:53`."""
    name = os.fsdecode(host or "").lower().rstrip(".")
    name = "localhost" if name in _LOOPBACK or name == _NODE else f"[{name}]" if ":" in name else name
    return f"{name}:{port}" if port else name
