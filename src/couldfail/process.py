"""Every child process: each gets a session of its own and no standard input, and none outlives us."""

import contextlib
import os
import select
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from couldfail.janitor import groups_below, signal_groups

GRACE_SECONDS = 1.0


class Completed(NamedTuple):
    status: int | None  # None: stopped at the time limit
    stdout: bytes
    stderr: bytes


class Stopped(BaseException):
    """Raised in a worker thread that asks for a process while `stopping` is in force."""


_lock = threading.RLock()
_groups: set[int] = set()
_stopping = False
_janitor: subprocess.Popen[bytes] | None = None


def _tell_janitor(entry: bytes) -> None:
    global _janitor
    with _lock:
        if _janitor is None:
            _janitor = subprocess.Popen(
                [sys.executable, "-I", "-S", str(Path(__file__).with_name("janitor.py"))],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                bufsize=0,
                start_new_session=True,
            )
        assert _janitor.stdin
        with contextlib.suppress(OSError):
            _janitor.stdin.write(entry + b"\0")


@contextlib.contextmanager
def removed_if_killed(folder: Path) -> Iterator[None]:
    _tell_janitor(b"+d" + os.fsencode(folder))
    try:
        yield
    finally:
        if not folder.exists():  # a second Ctrl-C may have cut its removal short
            _tell_janitor(b"-d" + os.fsencode(folder))


def _kill(group: int) -> None:
    signal_groups(groups_below(group), signal.SIGKILL)


def adopt(group: int) -> None:
    """Answer for a process group, until `release`."""
    with _lock:
        _groups.add(group)
        _tell_janitor(b"+g%d" % group)
        if _stopping:
            _kill(group)


def release(group: int) -> None:
    """Kill what is left of a group."""
    with _lock:
        if group in _groups:
            _kill(group)
            _groups.remove(group)
            _tell_janitor(b"-g%d" % group)


@contextlib.contextmanager
def stopping() -> Iterator[None]:
    """Kill every child and refuse new ones, so that worker threads can be joined."""
    global _stopping
    with _lock:
        _stopping = True
        for group in _groups:
            _kill(group)
    try:
        yield
    finally:
        _stopping = False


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
    ) -> None:
        with _lock:
            if _stopping:
                raise Stopped
            self._process = subprocess.Popen(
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

    def wait(self, seconds: float) -> int | None:
        """The exit status, or None while it runs."""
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


def run(
    argv: Sequence[str],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    timeout: float | None = None,
) -> Completed:
    """Run a short command to its end. Raises OSError when it cannot start."""
    pipe = subprocess.PIPE
    is_watched = _janitor is not None  # a short command is not worth starting one
    with subprocess.Popen(
        argv, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
    ) as child:
        try:
            if is_watched:
                _tell_janitor(b"+g%d" % child.pid)
            stdout, stderr = child.communicate(stdin, timeout)
        except BaseException as error:
            _kill(child.pid)
            if isinstance(error, subprocess.TimeoutExpired):
                return Completed(None, error.stdout or b"", error.stderr or b"")
            raise
        finally:
            if is_watched:
                _tell_janitor(b"-g%d" % child.pid)
        return Completed(child.returncode, stdout, stderr)


def converse(
    argv: Sequence[str], cwd: Path, asked: bytes, is_answer: Callable[[bytes], bool], seconds: float
) -> bytes | None:
    """One line from a server that would quit if its input closed."""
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
