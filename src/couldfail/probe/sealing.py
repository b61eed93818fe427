"""In a run without mocks, lets no test start a program or use a socket's address. The sandbox stands behind this."""

from __future__ import annotations

import sys

from . import confining, observing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_STARTING = {"subprocess.Popen": 0, "os.system": 0, "os.exec": 0, "os.posix_spawn": 0, "os.spawn": 1}
_REACHING = {"socket.connect": 1, "socket.sendto": 1, "socket.getaddrinfo": 0, "socket.gethostbyname": 0}


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if event in _STARTING or event in _REACHING:
        observing.stop()  # whatever goes wrong from here on may be our doing
        kind, index = ("start", _STARTING[event]) if event in _STARTING else ("connect", _REACHING[event])
        confining.refuse(kind, str(args[index]))


def install() -> None:
    sys.addaudithook(_audit)
