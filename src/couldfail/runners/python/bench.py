"""Runs Python tests in one scratch copy: by the project's command, or by repeating the runner
processes that the command led to, forked where that is safe."""

import marshal
import os
import shutil
import signal
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from couldfail import process
from couldfail.change.git import clean_environment
from couldfail.errors import NotMeasured, OutOfBudget
from couldfail.languages.base import Swap
from couldfail.model import Side
from couldfail.runners.base import Place, Request, Run, Site
from couldfail.runners.python import events, footprint, shadow
from couldfail.runners.python.detect import Command
from couldfail.runners.python.events import Launch
from couldfail.runners.python.forks import POLL_SECONDS, ForkServer, ServerLost
from couldfail.runners.python.interpreter import Interpreter

OUTPUT_BYTES = 256 * 1024
Progress = Callable[[int, int], None]


@dataclass
class Project:
    """What every bench of one check shares."""

    root: Path
    scratch: Path
    interpreter: Interpreter
    packages: dict[str, str]
    can_fork: bool
    command: Callable[[Side], Command]
    launches: list[Launch] = field(default_factory=list)
    runners: list[str] = field(default_factory=list)
    launched_in: str = ""  # the folder of the bench that ran the suite
    launch_of: dict[str, int] = field(default_factory=dict)
    no_early_fork: set[int] = field(default_factory=set)
    no_late_fork: set[int] = field(default_factory=set)


class _Watch:
    """Follows a run's events, to show progress and to tell when it has stalled."""

    def __init__(self, bench: "PythonBench", request: Request, progress: Progress | None = None) -> None:
        self.bench, self.request, self.progress = bench, request, progress
        self.last_progress = time.monotonic()
        self.read = self.printed = self.begun = self.ended = self.total = 0

    def overdue(self) -> bool:
        with self.bench.events.open("rb") as stream:
            stream.seek(self.read)
            data = stream.read()
        data = data[: data.rfind(b"\n") + 1]
        self.read += len(data)
        fresh = [event for event in events.decode(data) if event.kind != "hit"]
        self.begun += sum(event.kind == "begin" for event in fresh)
        self.ended += sum(event.kind == "end" for event in fresh)
        for event in fresh:
            if self.request.on_failure and event.outcome in ("failed", "error"):
                self.request.on_failure(event.name)
        self.total = max([self.total, *(len(event.cases) for event in fresh)])
        printed = self.bench.log.stat().st_size
        # A build that prints is at work, but a test that prints may be looping.
        if fresh or (printed > self.printed and self.begun == self.ended and self.request.command):
            self.last_progress = time.monotonic()
        self.printed = printed
        if self.progress and self.total:
            self.progress(self.ended, max(self.total, self.ended))
        return self.is_out_of_budget or time.monotonic() - self.last_progress > self.request.stall

    @property
    def is_out_of_budget(self) -> bool:
        return self.request.deadline is not None and time.monotonic() > self.request.deadline


@lru_cache(maxsize=4)
def _numbered(sites: tuple[Site, ...]) -> dict[str, dict[tuple[int, int], int]]:
    trace: dict[str, dict[tuple[int, int], int]] = {}
    for number, (path, (line, column)) in enumerate(sites):
        trace.setdefault(path, {})[line, column] = number
    return trace


class PythonBench:
    def __init__(self, project: Project, place: Place) -> None:
        self.project = project
        self.place = place
        self.events = place.folder / "events"
        self.log = place.folder / "output"
        self.order = place.folder / "order"
        self.env = place.folder / "env"
        self.boot = place.folder / "boot"
        self.servers: dict[int, ForkServer] = {}
        self.warm_trace: tuple[Site, ...] = ()
        (place.folder / "tmp").mkdir()
        shadow.write_boot(self.boot, project.scratch, self.order)
        shadow.build(self.env, project.interpreter, project.scratch, self.order)
        place.substitute(Path(project.interpreter.prefix), self.env)

    def run(self, request: Request, progress: Progress | None = None) -> Run:
        self.cool_down()
        started = self._reset()
        watch = _Watch(self, request, progress)
        if request.command:
            return self._run_command(request, self.project.command(request.command), watch, started)
        status: int | None = 0
        for index, part in self._parts(request):
            ended = self._fork_early(index, part, watch)
            status = ended if status == 0 or ended is None else status
            if status is None or (status and request.stop_at_first):
                break
        return self._read(request, status, started, watch).run

    def warm_up(self, request: Request) -> None:
        self.warm_trace = request.trace
        for index, _ in self._parts(request) if self.project.can_fork else ():
            server = self.servers.get(index)
            if index in self.project.no_late_fork or (server and server.is_collected):
                continue
            self._reset()
            whole = replace(request, tests=None)
            overdue = _Watch(self, request).overdue
            try:
                if server := self._early_server(index, whole, overdue):
                    self._write_order(whole, channel=server.channel, collect_first=True)
                    server.collect(overdue)
                else:
                    self._start_server(index, whole, overdue, collect_first=True).is_collected = True
            except ServerLost:
                self._drop(index)
                self.project.no_late_fork.add(index)

    def run_warm(self, request: Request, swaps: Sequence[tuple[str, Swap]]) -> Run | None:
        request = replace(request, trace=self.warm_trace)
        started = self._reset()
        watch = _Watch(self, request)
        plain = [(path, swap.source, swap.after_line, swap.shift) for path, swap in swaps]
        status: int | None = 0
        for index, part in self._parts(request):
            server = self.servers.get(index)
            if not server or not server.is_collected:
                return None
            self._write_order(part, swaps=plain)
            try:
                status = server.fork(watch.overdue)
            except ServerLost:
                self._drop(index)
                return None
            if status != 0:
                break
        reading = self._read(request, status, started, watch)
        return None if reading.unswappable else reading.run

    def cool_down(self) -> None:
        for index, server in list(self.servers.items()):
            try:
                if server.can_rewind:
                    server.rewind()
            except ServerLost:
                server.is_collected = True
            if server.is_collected:
                self._drop(index)

    def close(self) -> None:
        for index in list(self.servers):
            self._drop(index)

    def _drop(self, index: int) -> None:
        if server := self.servers.pop(index, None):
            server.close()

    def _parts(self, request: Request) -> list[tuple[int, Request]]:
        """The request, split among the runner processes that own its tests."""
        everyone = range(len(self.project.launches))
        if request.tests is None or any(test not in self.project.launch_of for test in request.tests):
            return [(index, request) for index in everyone]
        shares: dict[int, list[str]] = {}
        for test in request.tests:
            shares.setdefault(self.project.launch_of[test], []).append(test)
        return [(index, replace(request, tests=tuple(tests))) for index, tests in shares.items()]

    def _run_command(self, request: Request, command: Command, watch: _Watch, started: float) -> Run:
        self._write_order(request)
        shell = shutil.which("bash") or "/bin/sh"
        child = self._spawn(
            [shell, "-c", self._in_tree(command.text)], self.place.tree / command.folder, self._environment()
        )
        reading = self._read(request, self._wait(child, watch), started, watch)
        is_plain = list(reading.pids)[:1] == [child.pid] and len(reading.launches) == 1
        reading.run.is_wrapped = not is_plain or command.text.endswith((".sh", "/test"))
        if not self.project.launches:
            self.project.launches, self.project.runners = reading.launches, reading.runners
            self.project.launched_in = str(self.place.folder)
        return reading.run

    def _fork_early(self, index: int, request: Request, watch: _Watch) -> int | None:
        try:
            if server := self._early_server(index, request, watch.overdue):
                self._write_order(request)
                return server.fork(watch.overdue)
        except ServerLost:
            self._drop(index)
            raise NotMeasured("the test process was lost") from None
        self._write_order(request)
        return self._wait(self._relaunch(index), watch)

    def _early_server(self, index: int, request: Request, overdue: Callable[[], bool]) -> ForkServer | None:
        project = self.project
        if not project.can_fork or project.runners[index] != "pytest" or index in project.no_early_fork:
            return None
        try:
            return self.servers.get(index) or self._start_server(index, request, overdue, collect_first=False)
        except ServerLost:
            self._drop(index)
            project.no_early_fork.add(index)
            return None

    def _start_server(
        self, index: int, request: Request, overdue: Callable[[], bool], *, collect_first: bool
    ) -> ForkServer:
        def start(channel: int) -> process.Child:
            self._write_order(request, channel=channel, collect_first=collect_first)
            return self._relaunch(index, channel)

        self.servers[index] = ForkServer(start)
        self.servers[index].wait_until_ready(overdue)
        return self.servers[index]

    def _relaunch(self, index: int, *pass_fds: int) -> process.Child:
        launch = self.project.launches[index]

        def here(text: str) -> str:
            return text.replace(self.project.launched_in + "/", f"{self.place.folder}/")

        # An environment that the command built, as tox does, exists in the first copy alone.
        python = here(launch.argv[0]) if os.path.exists(here(launch.argv[0])) else launch.argv[0]
        env = {name: here(value) for name, value in launch.env.items()}
        return self._spawn([python, *map(here, launch.argv[1:])], Path(here(launch.cwd)), env, pass_fds)

    def _spawn(
        self, argv: list[str], cwd: Path, env: dict[str, str], pass_fds: Sequence[int] = ()
    ) -> process.Child:
        try:
            with self.log.open("ab") as output:
                return process.Child(argv, cwd=cwd, env=env, output=output, pass_fds=pass_fds)
        except OSError as error:
            raise NotMeasured(f"the tests did not start: {error}") from None

    def _wait(self, child: process.Child, watch: _Watch) -> int | None:
        try:
            while (status := child.wait(POLL_SECONDS)) is None and not watch.overdue():
                pass
            return status
        finally:
            child.stop()

    def _in_tree(self, text: str) -> str:
        """Point the paths in a command or a variable at the scratch copy."""
        real = self.project.interpreter.prefix
        if os.path.exists(f"{real}/pyvenv.cfg"):
            text = text.replace(f"{real}/bin/", f"{self.env}/bin/")
        root, *rest = text.split(str(self.project.root))
        own = (str(self.place.tree if part[:1] in "/:'\" " else self.project.root) + part for part in rest)
        return root + "".join(own)

    def _environment(self) -> dict[str, str]:
        env = clean_environment()
        for name in (
            "PYTEST_CURRENT_TEST",
            "PYTEST_XDIST_WORKER",
            "PYTEST_XDIST_WORKER_COUNT",
            "FORCE_COLOR",
        ):
            env.pop(name, None)
        paths = [str(self.boot), self._in_tree(env.get("PYTHONPATH", ""))]
        return env | {
            "PATH": os.pathsep.join([f"{self.env}/bin", self._in_tree(env.get("PATH", os.defpath))]),
            "PYTHONPATH": os.pathsep.join(filter(None, paths)),
            "TMPDIR": str(self.place.folder / "tmp"),
            "VIRTUAL_ENV": str(self.env),
            "UV_PROJECT_ENVIRONMENT": str(self.env),
            "UV_NO_SYNC": "1",
        }

    def _write_order(self, request: Request, **more: Any) -> None:
        order: dict[str, Any] = {
            "root": str(self.project.root),
            "tree": str(self.place.tree),
            "boot": str(self.boot),
            "cache": str(self.project.scratch / "bytecode"),
            "events": str(self.events),
            "belongings": str(self.place.folder / "belongings"),
            "private": [str(self.place.folder), str(self.project.scratch / "bytecode")],
            "record": bool(request.command) and not request.confined,
            "confinement": None,
            "site_folders": self.project.interpreter.site_folders,
            "packages": self.project.packages,
            "trace": _numbered(request.trace),
            "edited": self.place.edited,
            "limits": dict(request.limits or {}),
            "swaps": [],
            "channel": None,
            "collect_first": False,
        }
        for name in (
            "tests",
            "files",
            "plant",
            "plant_fails",
            "as_is",
            "explain",
            "stop_at_first",
            "keep_order",
            "mapping",
            "patience",
        ):
            order[name] = getattr(request, name)
        # Version 2 of the format is one that every Python reads.
        self.order.write_bytes(marshal.dumps(order | more, 2))

    def _reset(self) -> float:
        self.events.write_bytes(b"")
        self.log.write_bytes(b"")
        return time.monotonic()

    def _read(self, request: Request, status: int | None, started: float, watch: _Watch) -> events.Reading:
        if status is None and watch.is_out_of_budget:
            raise OutOfBudget
        seen = events.decode(self.events.read_bytes())
        reading = events.read(seen, request.trace)
        run = reading.run
        run.footprint = footprint.read(seen)
        run.status, run.seconds = status, time.monotonic() - started
        run.timed_out = status is None or status == -signal.SIGPROF
        with self.log.open("rb") as stream:
            stream.seek(max(0, self.log.stat().st_size - OUTPUT_BYTES))
            run.output = stream.read().decode(errors="replace").replace(f"{self.place.tree}/", "")
        return reading
