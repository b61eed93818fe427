"""Every child process: each gets a session of its own and no standard input, and none outlives us."""

import contextlib
import io
import os
import select
import selectors
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple, Protocol

from couldfail.core import limits
from couldfail.core.errors import PastLimit
from couldfail.system import traits
from couldfail.system.janitor import family, groups_below, signal_groups

GRACE_SECONDS = 1.0
LOOK_SECONDS = 1.0  # between looks at how much a command has printed


class Completed(NamedTuple):
    status: int | None  # None: stopped at the time limit
    stdout: bytes
    stderr: bytes


class Starter(Protocol):
    """Starts a command in a sandbox."""

    def popen(self, argv: Sequence[str], **options: Any) -> subprocess.Popen[bytes]: ...

    def close(self) -> None:
        """Called once the command has ended."""


class Stopped(BaseException):
    """Raised in a worker thread that asks for a process while `stopping` is in force."""


_lock = threading.RLock()
_groups: dict[int, threading.Thread] = {}  # each running process group, and the thread that started it
_stopping: set[threading.Thread] = set()
_janitor: subprocess.Popen[bytes] | None = None
_watched: set[bytes] = set()  # the groups and folders that the janitor would clean up


def _watch(entry: bytes) -> None:
    """Have the janitor clean up a group or a folder if this process is killed. Starts it if need be."""
    global _janitor
    with _lock:
        if _janitor is None:
            script = Path(__file__).with_name("janitor.py")
            _janitor = subprocess.Popen(
                [sys.executable, "-I", "-S", str(script), *map(os.path.abspath, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                bufsize=0,
                start_new_session=True,
            )
        assert _janitor.stdin
        _watched.add(entry)
        with contextlib.suppress(OSError):
            _janitor.stdin.write(b"+" + entry + b"\0")


def _unwatch(entry: bytes) -> None:
    """Undo `_watch`. The janitor ends with its last entry, so that a finished check leaves no process."""
    global _janitor
    with _lock:
        _watched.discard(entry)
        if (janitor := _janitor) is None:
            return
        assert janitor.stdin
        with contextlib.suppress(OSError):
            janitor.stdin.write(b"-" + entry + b"\0")
        if not _watched:
            _janitor = None
            janitor.kill()
            janitor.stdin.close()
            janitor.wait()


@contextlib.contextmanager
def removed_if_killed(folder: Path) -> Iterator[None]:
    _watch(entry := b"d" + os.fsencode(folder))
    try:
        yield
    finally:
        if not folder.exists():  # a second Ctrl-C may have cut its removal short
            _unwatch(entry)


def _kill(group: int) -> None:
    signal_groups(groups_below(group), signal.SIGKILL)


def adopt(group: int) -> None:
    """Register a process group, to be killed by `release`, by `stopping`, or when this process ends."""
    with _lock:
        _groups[group] = threading.current_thread()
        _watch(b"g%d" % group)
        if _groups[group] in _stopping:
            _kill(group)


def release(group: int) -> None:
    """Kill what is left of a registered group, and forget it."""
    with _lock:
        if group in _groups:
            _kill(group)
            del _groups[group]
            _unwatch(b"g%d" % group)


@contextlib.contextmanager
def stopping(threads: Collection[threading.Thread]) -> Iterator[None]:
    """Kill the children of these threads and refuse them new ones, so that they can be joined.

    Other threads may be running another check, so their children are left alone.
    """
    with _lock:
        _stopping.update(threads)
        for group, starter in _groups.items():
            if starter in threads:
                _kill(group)
    try:
        yield
    finally:
        with _lock:
            _stopping.difference_update(threads)


def flood(most: int = limits.PRINTED_BYTES) -> PastLimit:
    """The error for a command that printed too much."""
    return PastLimit(f"printed past the limit of {limits.size(most)}, and was stopped", "the command")


def _captured_bytes(pids: Sequence[int]) -> Iterator[int]:
    """The size of each file with no name that these processes print to, as under pytest."""
    if not traits.HAS_PROCFS:
        argv = [traits.system_program("lsof"), "-nPwa", "+L1", "-d1,2", "-Fs", "-p", ",".join(map(str, pids))]
        with contextlib.suppress(OSError):
            yield from (int(line[1:]) for line in run(argv, timeout=10).stdout.split() if line[:1] == b"s")
        return
    for name in (f"/proc/{pid}/fd/{stream}" for pid in pids for stream in (1, 2)):
        with contextlib.suppress(OSError):
            if not (status := os.stat(name)).st_nlink:
                yield status.st_size


class Child:
    """A running command whose output goes to a file."""

    def __init__(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        output: IO[bytes],
        pass_fds: Sequence[int] = (),
        sandbox: Starter | None = None,
    ) -> None:
        self._sandbox = sandbox
        with _lock:
            if threading.current_thread() in _stopping:
                raise Stopped
            self._process = (sandbox.popen if sandbox else subprocess.Popen)(
                argv,
                cwd=cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=pass_fds,
                start_new_session=True,
            )
            self.pid = self._process.pid
            adopt(self.pid)
        self._log = output.name if isinstance(output.name, str) else os.devnull  # a pipe has no name
        self._next_look = time.monotonic() + LOOK_SECONDS
        self.is_flooding = False

    def wait(self, seconds: float) -> int | None:
        """The exit status, or None while it runs. One that prints past the limit is killed."""
        deadline = time.monotonic() + seconds
        while (status := self._wait(max(0, min(deadline, self._next_look) - time.monotonic()))) is None:
            if (now := time.monotonic()) >= self._next_look:
                self._next_look = now + LOOK_SECONDS
                self._stop_a_flood()
            if now >= deadline:
                break
        return status

    def _stop_a_flood(self) -> None:
        printed = [0, *_captured_bytes([pid for pid, _ in family(self.pid)])]
        with contextlib.suppress(OSError):
            printed.append(os.stat(self._log).st_size)
        if max(printed) > limits.PRINTED_BYTES:
            self.is_flooding = True
            _kill(self.pid)
            with contextlib.suppress(OSError), open(self._log, "a") as log:
                print(f"\ncouldfail: {flood()}", file=log)

    def _wait(self, seconds: float) -> int | None:
        if self._process.returncode is None:
            with contextlib.suppress(AttributeError, OSError):  # without pidfds, Popen polls
                descriptor = os.pidfd_open(self.pid)
                try:
                    select.select([descriptor], [], [], seconds)
                finally:
                    os.close(descriptor)
                return self._process.poll()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        return self._process.returncode

    def stop(self) -> None:
        """End the command and all that it started."""
        groups: set[int] = set()
        try:
            if self._process.poll() is None:
                for group in (groups := groups_below(self.pid)):
                    adopt(group)
                signal_groups(groups, signal.SIGTERM)
                self.wait(GRACE_SECONDS)
        finally:
            for group in groups | {self.pid}:
                release(group)
            self._process.wait()
            if self._sandbox:
                self._sandbox.close()


def run(
    argv: Sequence[str],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    timeout: float | None = None,
    most: int | None = limits.ANSWER_BYTES,
    into: IO[bytes] | None = None,
    sandbox: Starter | None = None,
) -> Completed:
    """Run a short command to its end. Raises OSError when it cannot start, and PastLimit when it prints
    more than `most` bytes. With `into`, its standard output goes there."""
    pipe = subprocess.PIPE
    is_watched = _janitor is not None  # a short command is not worth starting one
    with (sandbox.popen if sandbox else subprocess.Popen)(
        argv, cwd=cwd, env=env, stdin=pipe, stdout=into or pipe, stderr=pipe, start_new_session=True
    ) as child:
        try:
            if is_watched:
                _watch(b"g%d" % child.pid)
            return _exchange(child, stdin, timeout, most)
        finally:
            _kill(child.pid)
            if sandbox:
                sandbox.close()
            if is_watched:
                _unwatch(b"g%d" % child.pid)


def _exchange(
    child: subprocess.Popen[bytes], stdin: bytes, timeout: float | None, most: int | None
) -> Completed:
    """As `communicate`, within a bound on memory."""
    assert child.stdin
    deadline = None if timeout is None else time.monotonic() + timeout
    stdout, stderr, unsent, status = io.BytesIO(), io.BytesIO(), memoryview(stdin), None

    def left() -> float | None:
        return None if deadline is None else max(0, deadline - time.monotonic())

    with selectors.PollSelector() as pipes:
        os.set_blocking(child.stdin.fileno(), False)
        pipes.register(child.stdin, selectors.EVENT_WRITE)
        for source, sink in ((child.stdout, stdout), (child.stderr, stderr)):
            if source:
                pipes.register(source, selectors.EVENT_READ, sink)
        while pipes.get_map() and left() != 0:
            for key, _ in pipes.select(left()):
                if key.data:
                    if not key.data.write(os.read(key.fd, 1 << 16)):
                        pipes.unregister(key.fd)
                    continue
                try:
                    unsent = unsent[os.write(key.fd, unsent[: 1 << 16]) :]
                except BrokenPipeError:
                    unsent = unsent[:0]
                if not unsent:
                    pipes.unregister(key.fd)
                    child.stdin.close()
            if most and stdout.tell() + stderr.tell() > most:
                raise flood(most)
        with contextlib.suppress(subprocess.TimeoutExpired):
            status = None if pipes.get_map() else child.wait(left())
    return Completed(status, stdout.getvalue(), stderr.getvalue())


def converse(
    argv: Sequence[str], cwd: Path, asked: bytes, is_answer: Callable[[bytes], bool], seconds: float
) -> bytes | None:
    """Send a request to a server and return its answering line. Its input stays open, or it would quit."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        argv, cwd=cwd, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, bufsize=0, start_new_session=True
    ) as child:
        assert child.stdin and child.stdout
        timer = threading.Timer(seconds, _kill, [child.pid])
        try:
            timer.start()
            child.stdin.write(asked)
            return next(filter(is_answer, child.stdout), None)
        except BrokenPipeError:
            return None
        finally:
            timer.cancel()
            _kill(child.pid)


def relay(argv: Sequence[str], see: Callable[[bytes], None]) -> int:
    """Run the user's own command, on their terminal, and show `see` all that it prints. Gives a shell's status."""
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        assert child.stdout and child.stderr
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda number, frame: child.send_signal(number))
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the terminal sends it to the command too
        outlets = {child.stdout.fileno(): 1, child.stderr.fileno(): 2}
        while outlets:
            has_ended = child.poll() is not None  # a server that it left behind may hold the pipes open
            ready = select.select(list(outlets), [], [], 0 if has_ended else 0.2)[0]
            if has_ended and not ready:
                break
            for source in ready:
                see(data := os.read(source, 1 << 16))
                if not data:
                    del outlets[source]
                with contextlib.suppress(OSError):  # `| head` must not change the result
                    while data:
                        data = data[os.write(outlets[source], data) :]
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
