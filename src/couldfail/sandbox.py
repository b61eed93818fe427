"""The operating system's confinement for a command: bubblewrap on Linux, sandbox-exec on macOS."""

import json
import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from couldfail import process

# What a program prints when the sandbox refuses it.
REFUSALS = ("Read-only file system", "Network is unreachable", "EROFS", "ENETUNREACH")


@dataclass(frozen=True)
class Sandbox:
    """Everything can be read. Where a writable and a protected path overlap, the deeper one counts."""

    writable: tuple[str, ...] = ()
    protected: tuple[str, ...] = ()
    network: bool = False  # without it, a command has a loopback of its own

    def wrap(self, argv: Sequence[str], also_writable: Sequence[str] = ()) -> list[str]:
        paths = dict.fromkeys((*self.writable, *also_writable), True) | dict.fromkeys(self.protected, False)
        layers = sorted((os.path.realpath(path), is_open) for path, is_open in paths.items())
        layers = [(path, is_open) for path, is_open in layers if os.path.exists(path)]
        wrapper = _seatbelt if sys.platform == "darwin" else _bubblewrap
        return [*wrapper(layers, self.network), *argv]


def _bubblewrap(layers: list[tuple[str, bool]], network: bool) -> list[str]:
    argv = [shutil.which("bwrap") or "bwrap", "--ro-bind", "/", "/", "--dev", "/dev"]
    for path, is_open in layers:
        argv += ["--bind" if is_open else "--ro-bind", path, path]
    if os.geteuid() == 0:
        argv += ["--cap-drop", "CAP_SYS_ADMIN"]  # or root could mount it all writable again
    return [*argv, *([] if network else ["--unshare-net"]), "--"]


def _seatbelt(layers: list[tuple[str, bool]], network: bool) -> list[str]:
    rules = ["(version 1)", "(allow default)", "(deny file-write*)", '(allow file-write* (subpath "/dev"))']
    for path, is_open in layers:
        quoted = json.dumps(path, ensure_ascii=False)
        rules.append(f"({'allow' if is_open else 'deny'} file-write* (subpath {quoted}))")
    if not network:
        rules += ["(deny network-outbound (remote ip))", '(allow network-outbound (remote ip "localhost:*"))']
    return ["/usr/bin/sandbox-exec", "-p", "".join(rules)]


@cache
def available() -> str | None:
    """The name of the mechanism, if it works here. Containers often forbid it."""
    argv = Sandbox().wrap(["/bin/sh", "-c", ":"])
    try:
        works = process.run(argv, timeout=10).status == 0
    except OSError:
        return None
    return ("sandbox-exec" if sys.platform == "darwin" else "bubblewrap") if works else None
