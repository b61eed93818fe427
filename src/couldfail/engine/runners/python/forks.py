"""The lab's end of the probe's fork server."""

import select
import socket
from collections.abc import Callable

from couldfail.engine.runners.launcher import POLL_SECONDS
from couldfail.system import process


class ServerLost(Exception):
    """The server ended, refused to fork, or did not answer in time."""


class ForkServer:
    """A runner process that waits before it imports the project. One of its forks may go on to
    collect the tests and become a server in turn, on the same socket."""

    def __init__(self, start: Callable[[int], process.Child]) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            self.channel = theirs.fileno()
            self._child = start(self.channel)
        self._buffer = b""
        self._groups: list[int] = []
        self.is_collected = False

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

    def _start_fork(self) -> int:
        self._send(b"f")
        pid = int(self._expect(b"pid", lambda: False)[1])
        process.adopt(pid)
        self._groups.append(pid)
        return pid

    def _end_fork(self, overdue: Callable[[], bool]) -> int | None:
        line = self._line(overdue)
        pid = self._groups.pop()
        process.release(pid)
        if line is None:
            self._expect(b"exit", lambda: False)
            return None
        if line[:2] != [b"exit", b"%d" % pid]:
            raise ServerLost
        return int(line[2])

    def wait_until_ready(self, overdue: Callable[[], bool]) -> None:
        self._expect(b"ready", overdue)

    def fork(self, overdue: Callable[[], bool]) -> int | None:
        """Carry out the order that was last written. None: it was stopped for being overdue."""
        self._start_fork()
        return self._end_fork(overdue)

    def collect(self, overdue: Callable[[], bool]) -> None:
        self._start_fork()
        self.wait_until_ready(overdue)
        self.is_collected = True

    @property
    def can_rewind(self) -> bool:
        return bool(self._groups)

    def rewind(self) -> None:
        """End the server that holds the collected tests, and return to the one that forked it."""
        self._send(b"q")
        self._end_fork(lambda: True)
        self.is_collected = False

    def close(self) -> None:
        self._socket.close()
        for group in self._groups:
            process.release(group)
        self._child.stop()
