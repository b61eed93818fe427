"""One version of the code in a process of its own, which runs programs and keeps them from doing harm."""

from __future__ import annotations

import contextlib
import linecache
import marshal
import os
import re
import resource
import select
import signal
import sys
import time
import warnings
from collections import defaultdict
from importlib.machinery import SourceFileLoader
from typing import Any, NamedTuple

from ..order import order
from . import outcomes, programs
from .programs import Node

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType

CPU_SECONDS, WAIT_SECONDS, LOAD_SECONDS = 0.2, 3, 20
SPARE_BYTES = 192 << 20
_EFFECTS = re.compile(
    r"socket\.(?!__new__)|(subprocess|shutil|tempfile|ctypes|webbrowser|smtplib|urllib|http)\.|builtins\.input|_thread\.start"
    r"|os\.(?!listdir|scandir|walk|get)"
)
_LISTINGS = ("os.listdir", "os.scandir")


class Outcome(NamedTuple):
    seen: dict[tuple[int, str], Any]  # by step and template
    error: tuple[str, str] | None  # the module and the name of what it raised
    is_crash: bool
    missing_key: str | None
    lines: set[tuple[str, int]]  # of the watched files
    features: set[tuple[int, int, int]]  # the ways from line to line, and roughly how often each was taken
    work: int  # how many of those lines ran


class Code(NamedTuple):
    """A program, ready to run."""

    text: str
    watched: tuple[tuple[int, str], ...]  # the steps to observe, and their variables

    @classmethod
    def of(cls, program: Node) -> Code:
        """One that uses a step which it lacks fails to run."""
        program = programs.with_named_arguments(program)
        names, last = defaultdict(lambda: "_missing", programs.variables(program)), program.items[-1]
        text = "\n".join(f"{names[step.label[0]]} = {programs.source(step, names)}" for step in program.items)
        return cls(
            programs.spelled(text, _alias),
            tuple((n, names[n]) for n in (last.label[0], *programs.refs(last))),
        )


class _Stop(BaseException):
    """The call took too long, or tried to reach outside."""


class Version:
    def __init__(self, sources: dict[str, str], plan: dict[str, Any]) -> None:
        """`sources` stand in for the files of those paths."""
        self._sources, self._plan = sources, plan
        self._child = 0
        self.cpu = 0.0
        self.is_broken = False  # it does not load

    def _start(self) -> None:
        (requests, asking), (answers, answering) = os.pipe(), os.pipe()
        if not (child := os.fork()):
            try:
                os.close(asking)
                _Runner(self._sources, self._plan).serve(requests, answering)
            finally:
                os._exit(0)
        os.close(requests)
        os.close(answering)
        self._child, self._asking, self._answers = child, open(asking, "wb", 0), open(answers, "rb")  # noqa: SIM115
        self.is_broken = self._answer(LOAD_SECONDS) is None

    def run(self, code: Code, most_work: int) -> Outcome | None:
        """None if it gave no outcome that counts."""
        if not self._child and not self.is_broken:
            self._start()
        if self.is_broken:
            return None
        request = marshal.dumps((*code, most_work))
        try:
            self._asking.write(len(request).to_bytes(4, "big") + request)
        except OSError:
            return None
        return Outcome(*answer) if (answer := self._answer(WAIT_SECONDS)) else None

    def _answer(self, seconds: float) -> Any:
        is_ready = select.select([self._answers], [], [], seconds)[0]
        if not is_ready or not (data := _receive(self._answers)):
            self.close()
            return None
        cpu, answer = marshal.loads(data)
        self.cpu += cpu
        return answer

    def close(self) -> None:
        if self._child:
            os.kill(self._child, signal.SIGKILL)
            os.waitpid(self._child, 0)
            self._asking.close()
            self._answers.close()
            self._child = 0


def _receive(stream: Any) -> bytes:
    data: bytes = stream.read(int.from_bytes(stream.read(4), "big"))
    return data


class Guard:
    """While it is on, an effect or too much CPU time stops the code. The sandbox stands behind this."""

    def __init__(self) -> None:
        self.is_on = self.has_stopped = False
        sys.addaudithook(self._audit)
        signal.signal(signal.SIGPROF, self.stop)
        time.sleep = self.stop
        warnings.simplefilter("ignore")

    def stop(self, *details: Any) -> None:
        if self.is_on:
            self.has_stopped = True
            raise _Stop

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if self.is_on and event not in ("object.__getattr__", "builtins.id"):
            is_write = (
                event == "open"
                and args[2] & (os.O_WRONLY | os.O_RDWR)
                and not str(args[0]).startswith(order.cache)
            )
            # A scratch copy's folders hold other things than the checkout's. Imports list them too, and may.
            is_listing = event in _LISTINGS and "importlib" not in sys._getframe(1).f_code.co_filename
            is_database = event == "sqlite3.connect" and args[0] != ":memory:"
            if is_write or is_listing or is_database or _EFFECTS.match(event):
                self.stop()

    def switch(self, seconds: float) -> None:
        """On for so many seconds of CPU time, or off for 0."""
        self.is_on, self.has_stopped = bool(seconds), self.has_stopped and not seconds
        signal.setitimer(signal.ITIMER_PROF, seconds, seconds)


def limit_memory() -> None:
    with contextlib.suppress(OSError, ValueError), open("/proc/self/statm") as pages:
        most = int(pages.read().split()[0]) * resource.getpagesize() + SPARE_BYTES
        resource.setrlimit(resource.RLIMIT_AS, (most, most))


def load(plan: dict[str, Any]) -> dict[str, Any]:
    """Import what the programs need, as far as this version has it. From here on, nothing is printed."""
    for descriptor in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    scope: dict[str, Any] = {"sys": sys}
    for line in plan["set_up"]:
        exec(line, scope)
    for module, name in plan["imports"]:
        with contextlib.suppress(Exception):
            exec(f"{programs.import_line(module, name)} as {_alias(module, name)}", scope)
    return scope


def _alias(module: str, name: str) -> str:
    """Two modules may have the same name in them."""
    return name if module == "builtins" else f"{module.replace('.', '_')}__{name}"


class _Runner:
    def __init__(self, sources: dict[str, str], plan: dict[str, Any]) -> None:
        self.files = {f"{order.tree}/{path}": path for path in plan["files"]}
        self.tracers = {file: self._tracer(file) for file in self.files}
        self.others: set[str] = set()
        read = SourceFileLoader.get_data

        def get_data(loader: Any, path: str) -> bytes:
            if (text := sources.get(order.relative(path))) is None:
                return read(loader, path)
            linecache.cache[path] = len(text), None, text.splitlines(), path
            return text.encode("latin-1")

        SourceFileLoader.get_data = get_data  # type: ignore[assignment]
        self.guard = Guard()
        self.scope = load(plan)
        limit_memory()

    def serve(self, requests: int, answers: int) -> None:
        answer: Any = ()
        cpu = 0.0
        with open(requests, "rb") as asked, open(answers, "wb") as told:
            while True:
                data = marshal.dumps((time.process_time() - cpu, answer))
                cpu = time.process_time()
                told.write(len(data).to_bytes(4, "big") + data)
                told.flush()
                answer = self._run(*marshal.loads(_receive(asked)))

    def _run(self, text: str, watched: Any, most_work: int) -> Any:
        self.ways: dict[tuple[str, int, int], int] = {}
        self.last, self.left = 0, most_work
        scope, seen, error, is_crash, key = dict(self.scope), {}, None, False, None
        try:
            code = compile(text, "<program>", "exec")
            self.guard.switch(CPU_SECONDS)
            sys.settrace(self._on_call)
            try:
                exec(code, scope)
                seen = {
                    (n, form): each for n, name in watched for form, each in outcomes.observe(scope[name])
                }
            finally:
                sys.settrace(None)
                self.guard.switch(0)
        except (_Stop, MemoryError, RecursionError, SyntaxError):
            self.guard.switch(0)
            return ()
        except BaseException as raised:
            error, is_crash = (type(raised).__module__, type(raised).__qualname__), outcomes.is_crash(raised)
            key = str(raised).strip("'") if type(raised) is KeyError else None
        if self.guard.has_stopped:
            return ()
        lines = {(self.files[file], line) for file, _, line in self.ways}
        features = {(last, line, times.bit_length()) for (_, last, line), times in self.ways.items()}
        return seen, error, is_crash, key, lines, features, most_work - self.left

    def _on_call(self, frame: FrameType, event: str, arg: Any) -> Any:
        """A frame's code is audited whenever it is read, so other files are passed over by their globals."""
        name = frame.f_globals.get("__file__")
        if name in self.others:
            return None
        if (file := frame.f_code.co_filename) == name and file not in self.tracers:
            self.others.add(file)
        return self.tracers.get(file)

    def _tracer(self, file: str) -> Any:
        def on_line(frame: FrameType, event: str, arg: Any) -> Any:
            if event == "line":
                way = file, self.last, frame.f_lineno
                self.ways[way] = self.ways.get(way, 0) + 1
                self.last, self.left = way[2], self.left - 1
                if self.left < 0:
                    self.guard.stop()
            return on_line

        return on_line
