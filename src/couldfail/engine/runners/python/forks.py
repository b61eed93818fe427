"""The lab's end of the probe's fork server."""

from collections.abc import Callable

from couldfail.engine.runners.python.channel import Server, ServerLost
from couldfail.system import process


class ForkServer(Server):
    """A runner process that waits before it imports the project. One of its forks may go on to
    collect the tests and become a server in turn, on the same socket."""

    def __init__(self, start: Callable[[int], process.Child]) -> None:
        super().__init__(start)
        self._groups: list[int] = []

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

    def run(self, overdue: Callable[[], bool]) -> int | None:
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
        for group in self._groups:
            process.release(group)
        super().close()
