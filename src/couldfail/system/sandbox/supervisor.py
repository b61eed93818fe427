"""Starts a command under Landlock, and answers each write, connection and signal that it attempts.

Landlock is the kernel's own barrier, but it knows only whole folders, and tells nobody what it refused. The
supervisor narrows that to single files, judges addresses and requests, and lists the refusals. It works the
same for every language and for every child process.
"""

import contextlib
import errno
import os
import queue
import select
import shutil
import subprocess
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from couldfail.system.janitor import family
from couldfail.system.sandbox import landlock, linux, seccomp
from couldfail.system.sandbox.files import CACHE, TEMPORARY, Files
from couldfail.system.sandbox.network import Network
from couldfail.system.sandbox.rules import Confinement
from couldfail.system.sandbox.seccomp import Call, Listener
from couldfail.system.sandbox.undo import Undo
from couldfail.system.sandbox.writes import Write, writes_of

_SOCKET_CALLS = ("connect", "bind", "listen", "sendto", "sendmsg", "sendmmsg")
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm")


class Supervisor:
    def __init__(
        self, rules: Confinement, scratch: Path, sockets: set[int | str], claim: Callable[[str], bool]
    ) -> None:
        self._rules = rules
        self._refusals: list[str] = []
        self._undo = Undo(scratch)
        self._files = Files(rules, self._undo, self._refusals.append, claim)
        self._network = Network(rules, self._files, sockets, self._refusals, claim)
        self._callers: set[int] = set()
        self._leader = 0
        self._answering = threading.Lock()
        self._stop: int | None = None
        self.is_closed = False

    def popen(self, argv: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
        """Both mechanisms bind one thread and its children, so a thread is made just to start the command."""
        handed: queue.SimpleQueue[int | None] = queue.SimpleQueue()

        def start() -> "subprocess.Popen[bytes]":
            listener = None
            try:
                linux.drop_new_privileges()
                if not self._rules.is_learning:
                    landlock.restrict_this_thread(self._folders())
                if not self._rules.network:
                    listener = seccomp.watch_this_thread(watches_reads=self._may_copy)
            finally:
                handed.put(listener)
            return subprocess.Popen(argv, **options)

        with ThreadPoolExecutor(1) as starter:
            started = starter.submit(start)
            if (descriptor := handed.get()) is not None:
                stopped, self._stop = os.pipe()
                threading.Thread(
                    target=self._serve, args=(Listener(descriptor), stopped), daemon=True
                ).start()
        self._leader = started.result().pid
        return started.result()

    @property
    def _may_copy(self) -> bool:
        """Whether a file may be replaced by a private copy, which reads must then be led to as well."""
        return not self._rules.is_learning and not all(map(CACHE.search, self._rules.changed))

    def _folders(self) -> set[str]:
        """What Landlock leaves open: the folders in which the supervisor may allow something."""
        rules = self._rules
        if rules.network or rules.is_sealed:  # the first has no supervisor
            return {*rules.writable, *(f"/dev/{name}" for name in _DEVICES)}
        parents = {
            _existing_parent(path) for path in rules.writable | rules.changed if not os.path.isdir(path)
        }
        parents |= {os.path.dirname(path) for path in rules.changed | rules.removed}
        return {*rules.writable, *rules.growing, *parents, *TEMPORARY, "/dev", "/proc"}

    def _serve(self, listener: Listener, stopped: int) -> None:
        waiting = select.poll()
        for descriptor in (listener.fileno(), stopped):
            waiting.register(descriptor, select.POLLIN)
        try:
            while waiting.poll() == [(listener.fileno(), select.POLLIN)]:
                if call := listener.receive():
                    with self._answering:
                        self._answer(call, listener)
        finally:
            listener.close()
            os.close(stopped)

    def _answer(self, call: Call, listener: Listener) -> None:
        self._callers.add(call.thread)
        try:
            if call.name in _SOCKET_CALLS:
                self._network.answer(call, listener)
            elif call.name == "kill":
                self._answer_signal(call, listener)
            else:
                self._answer_write(call, listener)
        except OSError as error:
            # Some systems let us inspect only our descendants, and a daemon is none. Landlock still holds it.
            is_hidden = error.errno in (errno.EACCES, errno.EPERM)
            if self._rules.is_learning or (is_hidden and call.name not in ("connect", "sendto", "kill")):
                listener.allow(call)
                return
            if is_hidden:
                self._refusals.append(f"{call.name}, in a process that cannot be inspected")
            listener.fail(call, error.errno or errno.EIO)

    def _answer_write(self, call: Call, listener: Listener) -> None:
        for write in (writes := writes_of(call)):
            answer = self._files.answer(write)
            if isinstance(answer, Path):
                return _use_copy(call, listener, writes, answer)
            if answer:
                return listener.fail(call, answer)
        return listener.allow(call)

    def _answer_signal(self, call: Call, listener: Listener) -> None:
        target = call.integer(0)
        if self._rules.is_learning or (target != -1 and self._is_own_process(abs(target))):
            listener.allow(call)
        else:
            self._refusals.append("signal a process that it did not start")
            listener.fail(call, errno.EPERM)

    def _is_own_process(self, pid: int) -> bool:
        with contextlib.suppress(ProcessLookupError):
            is_near = not pid or pid in self._callers or os.getsid(pid) in (self._leader, *self._callers)
            return is_near or pid in dict(family(self._leader))
        return True  # the call will fail by itself

    def end_run(self, *, keep_files: bool = False) -> list[str]:
        """Undo what was done outside, and return what was refused, since the last call."""
        with self._answering:
            if keep_files:
                self._undo.keep_made()
            self._undo.run()
            refusals, self._refusals[:] = list(dict.fromkeys(self._refusals)), []
        return refusals

    def learned(self) -> Confinement:
        with self._answering:
            return self._files.learned() | Confinement(requests=self._network.learned())

    def close(self) -> None:
        """Call once the command has ended."""
        self.is_closed = True
        if self._stop is not None:
            os.close(self._stop)
            self._stop = None
        with self._answering:
            self._undo.close()


def _use_copy(call: Call, listener: Listener, writes: list[Write], copy: Path) -> None:
    """Carry out a call on a private copy. A change of owner, mode or times is only said to succeed."""
    if writes[-1].kind == "open":
        with open(os.open(copy, writes[-1].flags), "rb", buffering=0) as opened:
            return listener.give(call, opened.fileno())
    if writes[-1].kind == "put":
        shutil.move(writes[0].path, copy)
    elif call.name == "truncate":
        os.truncate(copy, call.args[1])
    return listener.succeed(call)


def _existing_parent(path: str) -> str:
    while not os.path.isdir(path := os.path.dirname(path)):
        pass
    return path
