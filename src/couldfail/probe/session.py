"""Reports one runner process's tests, in the same events for every runner."""

from __future__ import annotations

import _thread
import os
import signal
import sys
import time

from . import imports, launching, mapping, observing, pipes, processes, tracing
from .order import emit, now, order

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any, TypeVar

    T = TypeVar("T")

PLANTED = "planted by couldfail"

current: RunnerSession | None = None
_announced = False
_MAIN_THREAD = _thread.get_ident()
_TIMERS = ((signal.ITIMER_REAL, signal.SIGALRM), (signal.ITIMER_PROF, signal.SIGPROF))

_RUNNER = "COULDFAIL_RUNNER"
_launch: dict[str, Any] = {"cwd": os.getcwd(), "env": dict(os.environ)}


def _marker(pid: int | str) -> str:
    return f"{order.events}.{pid}"


def is_nested() -> bool:
    """Whether a runner that starts now was started by a test. Its results are that test's business."""
    if current:
        return True
    folder, _, stem = _marker("").rpartition("/")
    testing = {name[len(stem) :] for name in os.listdir(folder) if name.startswith(stem)}
    starts = (int(_launch["env"].get(_RUNNER, 0)), os.getppid())  # a daemon has lost its parent
    return bool(testing) and any(str(pid) in testing for start in starts for pid in processes.lineage(start))


def _argv() -> list[str]:
    if hasattr(sys, "orig_argv"):
        return list(sys.orig_argv[1:])
    try:
        with open("/proc/self/cmdline", "rb") as cmdline:
            return [os.fsdecode(word) for word in cmdline.read().split(b"\0")[1:-1]]
    except OSError:
        spec = sys.modules["__main__"].__spec__
        return ["-m", spec.name.removesuffix(".__main__"), *sys.argv[1:]] if spec else list(sys.argv)


def portable(name: str) -> str:
    """A test's name without what differs from run to run."""
    name = name.replace(order.tree + "/", "")
    if " at 0x" in name:
        import re

        name = re.sub(r" at 0x[0-9a-f]+", "", name)
    return name.encode("utf-8", "backslashreplace").decode()


def definition(function: Any) -> tuple[str, int, str]:
    """The file, line and qualified name of a test function, behind its decorators."""
    for _ in range(20):
        function = getattr(function, "__wrapped__", None) or getattr(function, "__func__", function)
    code = getattr(function, "__code__", None)
    if code is None:
        return "", 1, ""
    return order.relative(code.co_filename), code.co_firstlineno, function.__qualname__


def select(named: Sequence[tuple[str, T]]) -> list[T]:
    """The ordered tests. A name that is gone stands for every row of the same test."""
    if order.keep_order:
        wanted = set(order.tests or [])
        stems = {name.partition("[")[0] for name in wanted - {name for name, _ in named}}
        return [
            test
            for name, test in named
            if name in wanted or name.partition("[")[0] in stems or name.partition("::")[0] in wanted
        ]
    by_name: dict[str, list[T]] = {}
    for name, test in named:
        by_name.setdefault(name, []).append(test)
    chosen = []
    widened = set()
    for name in order.tests or []:
        stem = name.partition("[")[0] + "["
        if name in by_name:
            chosen += by_name[name]
        elif "[" in name and stem not in widened:
            widened.add(stem)
            chosen += [
                test for other, test in named if other.startswith(stem) and other not in (order.tests or [])
            ]
    return chosen


def describe(error: BaseException | None) -> dict[str, Any]:
    if error is None:
        return {}
    try:
        text = str(error)
    except Exception:
        text = ""
    kind = "AssertionError" if isinstance(error, AssertionError) else type(error).__name__
    frames, traceback = [], error.__traceback__
    while traceback:
        file = traceback.tb_frame.f_code.co_filename
        if file.startswith(order.tree) and "/site-packages/" not in file:
            frames.append({"path": order.relative(file), "line": traceback.tb_lineno or 1})
        traceback = traceback.tb_next
    ends = frames if len(frames) <= 10 else frames[:5] + frames[-5:]
    first = error
    for _ in range(10):
        first = first.__cause__ or first.__context__ or first
    cause = f"{type(first).__name__}: {first.args!r:.300}" if isinstance(first, OSError) else ""
    return {"error": kind, "message": portable(text[:2000]), "frames": ends, "cause": cause}


def _counted(hits: dict[int, int]) -> dict[str, Any]:
    return {"hits": list(hits), "times": list(hits.values()) if order.observe else []}


def run_planted() -> None:
    if order.plant_fails:
        raise AssertionError(PLANTED)


def watch_script(path: str) -> None:
    """Report a failing import under `python test_x.py`, where it comes before any runner has started."""
    original = sys.excepthook

    def report(kind: Any, error: BaseException, traceback: Any) -> None:
        if not _announced and not is_nested():
            session = RunnerSession("unittest")
            session.announce()
            session.broken(path, error)
            session.finish()
        original(kind, error, traceback)

    sys.excepthook = report


class Hang(BaseException):
    """Raised in a test that has run out of time."""


class RunnerSession:
    def __init__(self, runner: str) -> None:
        global current
        current = self
        pipes.outlast_readers()
        self.runner = runner
        self.failed = False
        self.hung = False  # threads that never end may now be about
        self._testing = False

    def announce(self, *, is_worker: bool = False) -> None:
        global _announced
        _announced = True
        if order.record and order.databases and os.path.exists(order.databases["marks"]) and not is_worker:
            from . import databases

            databases.keep_prepared()
        launch = None if is_worker else {"argv": [sys.executable, *_argv()], **_launch}
        emit("session", name=self.runner, launch=launch, parent=os.getppid())

    def broken(self, name: str, error: BaseException | None) -> None:
        """A file, or a class, that did not load."""
        emit("broken", name=name, **describe(error))

    def begin(self, name: str) -> None:
        if not self._testing:
            self._testing = launching.running_tests = True
            open(_marker(os.getpid()), "w").close()
            os.putenv(_RUNNER, str(os.getpid()))
            tracing.gather()
            mapping.in_tests(True)
            if order.observe and self.runner != "pytest":
                observing.watch_warnings()
        observing.begin()
        emit("begin", name=name)
        if name in order.limits:
            signal.setitimer(signal.ITIMER_PROF, order.limits[name])
        if order.patience and _thread.get_ident() == _MAIN_THREAD:
            for (timer, number), seconds in zip(_TIMERS, order.patience):
                signal.signal(number, self._give_up)
                signal.setitimer(timer, seconds, 0.2)  # again and again, as clean-up may block too
        if order.record_calls:
            from .counterexamples.recording import Recorder

            self._recorder = Recorder()
        self._cpu = time.process_time()

    def _give_up(self, number: int, frame: Any) -> None:
        while frame and not frame.f_code.co_filename.startswith(order.tree):
            frame = frame.f_back
        if frame:  # in the project's code, and not in the runner's own
            self.hung = True
            raise Hang("it was stopped for taking far longer than any test of the suite")

    def end(self, name: str, outcome: str, error: dict[str, Any], **more: Any) -> None:
        cpu = time.process_time() - self._cpu
        if order.record_calls:
            self._recorder.finish(name)
        if order.limits:
            signal.setitimer(signal.ITIMER_PROF, 0)
        for timer, _ in _TIMERS if order.patience else ():
            signal.setitimer(timer, 0)
        self.failed |= outcome in ("failed", "error")
        hits = tracing.take()
        mapping.report("entered_by", name)
        observing.end(name)
        emit("end", name=name, outcome=outcome, **_counted(hits), cpu=cpu, **error, **more)

    def shared(self, scope: str, since: float) -> None:
        """Report that what ran since then was set-up for every test whose name starts with `scope`."""
        mapping.report("entered_for", scope)
        hits = tracing.take()
        if hits or now() - since > 0.005:
            emit("shared", name=scope, **_counted(hits), since=since)

    def finish(self) -> None:
        emit("finish", foreign=imports.foreign_modules())
        self.close()

    def close(self) -> None:
        global current
        current = None
        if self._testing:
            self._testing = launching.running_tests = False
            os.unlink(_marker(os.getpid()))
            tracing.report_each()
            mapping.in_tests(False)
