"""The lab's end of the socket on which a runner process waits for orders."""

import select
import socket
from collections.abc import Callable

from couldfail.engine.runners.launcher import POLL_SECONDS
from couldfail.system import process


class ServerLost(Exception):
    """The server ended, refused to serve, or did not answer in time."""


class Server:
    def __init__(self, start: Callable[[int], process.Child]) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            self.channel = theirs.fileno()
            self._child = start(self.channel)
        self._buffer = b""
        self.is_collected = False
        self.is_reused = False  # its last run may have met what came before
        self.is_spent = False  # it can serve no further run

    def _line(self, overdue: Callable[[], bool]) -> list[bytes] | None:
        while b"\n" not in self._buffer:
            if select.select([self._socket], [], [], POLL_SECONDS)[0]:
                try:
                    data = self._socket.recv(4096)
                except OSError:
                    data = b""
                if not data:
                    raise ServerLost
                self._buffer += data
            elif self._child.wait(0) is not None:
                raise ServerLost
            elif overdue():
                return None
        line, _, self._buffer = self._buffer.partition(b"\n")
        return line.split()

    def _expect(self, word: bytes, overdue: Callable[[], bool]) -> list[bytes]:
        line = self._line(overdue)
        if not line or line[0] != word:
            raise ServerLost
        return line

    def _send(self, byte: bytes) -> None:
        try:
            self._socket.sendall(byte)
        except OSError:
            raise ServerLost from None

    def wait_until_ready(self, overdue: Callable[[], bool]) -> None:
        self._expect(b"ready", overdue)

    def run(self, overdue: Callable[[], bool]) -> int | None:
        """Carry out the order that was last written. None: it was stopped for being overdue."""
        raise NotImplementedError

    def close(self) -> None:
        self._socket.close()
        self._child.stop()
