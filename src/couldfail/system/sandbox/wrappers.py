"""Confinement by a program that wraps the command: bubblewrap on Linux, and Seatbelt on macOS.

Neither can judge a request or take a write back. So they open only the tests' own cache files,
and a service only when it is open for anything.
"""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Sequence
from typing import Any

from couldfail.system import traits
from couldfail.system.sandbox import addresses
from couldfail.system.sandbox.rules import Confinement, is_under


def needs_network(rules: Confinement) -> bool:
    return rules.network or any(not name.startswith("/") for name in rules.hosts | rules.databases)


def _system_sockets(rules: Confinement) -> Sequence[str]:
    return () if rules.is_sealed else addresses.SYSTEM_SOCKETS


def _is_open_socket(path: str, rules: Confinement) -> bool:
    names = {os.path.basename(server) for server in rules.databases}  # a driver may not name the folder
    return (
        is_under(path, (*rules.writable, *rules.hosts, *_system_sockets(rules)))
        or os.path.basename(path) in names
    )


def bubblewrap(rules: Confinement) -> list[str]:
    argv = [shutil.which("bwrap") or "bwrap", "--ro-bind", "/", "/", "--dev", "/dev"]
    for path in sorted(filter(os.path.exists, rules.writable | rules.changed)):
        argv += ["--bind", path, path]
    # A read-only socket can still be connected to, so each is covered up.
    sockets = () if rules.network else (name for name in addresses.services() if name.startswith("/"))
    for path in sorted({os.path.realpath(name) for name in sockets if os.path.exists(name)}):
        if not _is_open_socket(path, rules) and not path.startswith("/dev/"):
            argv += ["--ro-bind", "/dev/null", path]
    if os.geteuid() == 0:
        argv += ["--cap-drop", "CAP_SYS_ADMIN"]  # or root could mount it all writable again
    return [*argv, *([] if needs_network(rules) else ["--unshare-net"]), "--"]


def seatbelt(rules: Confinement) -> list[str]:
    profile = ["(version 1)", "(allow default)", "(deny file-write*)", "(deny appleevent-send)"]
    profile += ["(deny signal)", "(allow signal (target same-sandbox))"]
    for path in sorted({"/dev", *rules.writable, *rules.changed}):
        profile.append(f"(allow file-write* (subpath {_quoted(path)}))")
    return [
        traits.system_program("sandbox-exec"),
        "-p",
        "".join(profile + ([] if rules.network else _seatbelt_network(rules))),
    ]


def _seatbelt_network(rules: Confinement) -> list[str]:
    """The loopback is the machine's own, so the ports that are in use already are closed one by one."""
    if rules.is_sealed:
        return ["(deny network-outbound)"]
    profile = ["(deny network-outbound)", '(allow network-outbound (remote ip "localhost:*"))']
    profile += [f'(deny network-outbound (remote ip "{name}"))' for name in sorted(addresses.services())]
    for name in sorted({*rules.writable, *rules.hosts, *rules.databases, *addresses.SYSTEM_SOCKETS}):
        if name.startswith("/"):
            path = os.path.realpath(f"/tmp{name}" if name.startswith("/.s.PGSQL.") else name)
            profile.append(f"(allow network-outbound (remote unix-socket (subpath {_quoted(path)})))")
        else:  # Seatbelt knows no host but this one
            host = "localhost" if name.startswith(("localhost", "127.")) else "*"
            port = found[1] if (found := re.search(r":(\d+)$", name)) else "*"
            profile.append(f'(allow network-outbound (remote ip "{host}:{port}"))')
    return profile


def _quoted(path: str) -> str:
    return json.dumps(path, ensure_ascii=False)


class Wrapper:
    def __init__(self, prefix: Callable[[Confinement], list[str]], rules: Confinement) -> None:
        self._prefix, self._rules = prefix, rules
        self.is_closed = False

    def popen(self, argv: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
        if self._rules.is_learning:
            return subprocess.Popen(argv, **options)
        again = traits.loader_variables(options.get("env") or os.environ)
        return subprocess.Popen(
            [*self._prefix(self._rules), *(["env", *again] if again else []), *argv], **options
        )

    def end_run(self, *, keep_files: bool = False) -> list[str]:
        """These sandboxes do not report what they refused."""
        return []

    def learned(self) -> Confinement:
        return Confinement()

    def close(self) -> None:
        self.is_closed = True
