"""Runs Python tests in one scratch copy: by the project's command, or by repeating the runner
processes that the command led to, warm where that is safe."""

import os
import shlex
import signal
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from couldfail.core.errors import NotMeasured, OutOfBudget
from couldfail.engine.runners.base import OnProgress, Request, Run, SuiteCommand, WarmProcess
from couldfail.engine.runners.launcher import Launcher
from couldfail.engine.runners.python import events, footprint, inputs, results, shadow
from couldfail.engine.runners.python.channel import Server, ServerLost
from couldfail.engine.runners.python.forks import ForkServer
from couldfail.engine.runners.python.orders import Orders
from couldfail.engine.runners.python.project import Project
from couldfail.engine.runners.python.reuse import Controls, Experience, ReusedProcess
from couldfail.engine.runners.python.watch import Watch
from couldfail.engine.runners.scratch_copy import ScratchCopy
from couldfail.languages.base import Swap
from couldfail.system import process
from couldfail.system.janitor import remove_folder


class PythonExecutor:
    kept = None

    def __init__(self, project: Project, workspace: ScratchCopy) -> None:
        self.project = project
        self.workspace = workspace
        shared = [project.bytecode, project.databases]
        self.launcher = Launcher(project.config, project.root, project.scratch, workspace, shared)
        self.orders = Orders(project, self.launcher)
        self.env = workspace.folder / "env"
        self.servers: dict[int, Server] = {}  # by launch
        self._controls = Controls(self.launcher, self._run_waiting, self._renew)
        self._warm_request, self._is_warm = Request(), False
        shadow.write_boot(self.orders.boot, project.scratch, self.orders.file)
        if not self.launcher.container:
            shadow.build(self.env, project.interpreter, project.scratch, self.orders.file)
            workspace.substitute(Path(project.interpreter.prefix), self.env)

    def run(self, request: Request, progress: OnProgress | None = None) -> Run:
        self.cool_down()
        watch = self._begin(request, progress)
        if request.command:
            return self._run_command(request, self.project.command(request.command), watch)
        status: int | None = 0
        for launch, part in self._parts(request):
            ended = self._fork_early(launch, part, watch)
            status = ended if status == 0 or ended is None else status
            if status is None or (status and request.stop_at_first):
                break
        return self._read(request, status, watch).run

    def start(self, command: str, variables: Mapping[str, str]) -> process.Child:
        self._begin(request := Request(command="new", as_is=True))
        return self._start(request, SuiteCommand(command, ""), variables)

    @property
    def warm(self) -> WarmProcess:
        return self

    def is_warm(self, request: Request) -> bool:
        return self._is_warm and request == self._warm_request

    def warm_up(self, request: Request) -> None:
        self._warm_request, self._is_warm = request, True
        for launch, _ in self._parts(request) if not self.launcher.container else ():
            server = self.servers.get(launch)
            if launch in self.project.never_warm or (server and server.is_collected):
                continue
            whole = replace(request, tests=None)
            overdue = self._begin(request).overdue
            try:
                if not self.project.can_fork:
                    self._start_reused(launch, whole, overdue)
                elif early := self._early_server(launch, whole, overdue):
                    self.orders.write(whole, channel=early.channel, collect_first=True)
                    early.collect(overdue)
                else:
                    self._start_server(launch, whole, overdue, collect_first=True).is_collected = True
            except ServerLost:
                self._drop(launch)
                self.project.never_warm.add(launch)

    def run_warm(self, request: Request, swaps: Sequence[tuple[str, Swap]]) -> Run | None:
        return self._controls.run(request, swaps)

    def _renew(self) -> None:
        self.close()
        self.warm_up(self._warm_request)

    def _run_waiting(self, request: Request, swaps: Sequence[tuple[str, Swap]]) -> Run | None:
        watch, is_reused = self._begin(request), False
        plain = [(path, swap.source, swap.after_line, swap.shift) for path, swap in swaps]
        status: int | None = 0
        for launch, part in self._parts(request):
            server = self.servers.get(launch)
            if not server or not server.is_collected:
                return None
            self.orders.write(replace(part, trace=self._warm_request.trace), swaps=plain)
            try:
                status = server.run(watch.overdue)
            except ServerLost:
                self._drop(launch)
                return None
            is_reused |= server.is_reused
            if server.is_spent:
                self._drop(launch)
            if status != 0:
                break
        found = self._read(request, status, watch)
        found.run.is_reused = is_reused
        return None if found.unswappable else found.run

    def cool_down(self) -> None:
        self._is_warm = False
        for launch, server in list(self.servers.items()):
            try:
                if isinstance(server, ForkServer) and server.can_rewind:
                    server.rewind()
            except ServerLost:
                server.is_collected = True
            if server.is_collected:
                self._drop(launch)

    def stop_processes(self) -> None:
        self.close()
        self._is_warm = False
        self.project.never_warm.clear()  # it may have been confinement that kept the tests from loading

    def close(self) -> None:
        for launch in list(self.servers):
            self._drop(launch)

    def _drop(self, launch: int) -> None:
        self._is_warm = False
        if server := self.servers.pop(launch, None):
            server.close()

    def _parts(self, request: Request) -> list[tuple[int, Request]]:
        """The request, split among the runner processes that own its tests."""
        owners = self.project.launch_of
        if len(self.project.launches) == 1:
            return [(0, request)]
        if request.tests is None or any(test not in owners for test in request.tests):
            return [(index, request) for index in range(len(self.project.launches))]
        shares: dict[int, list[str]] = {}
        for test in request.tests:
            shares.setdefault(owners[test], []).append(test)
        return [(n, replace(request, tests=tuple(tests))) for n, tests in shares.items()]

    def _start(self, request: Request, command: SuiteCommand, variables: Mapping[str, str]) -> process.Child:
        self.orders.write(request)
        prelude = f'export PYTHONPATH={shlex.quote(str(self.orders.boot))}"${{PYTHONPATH:+:$PYTHONPATH}}"'
        env = {**self._environment(), **variables}
        return self.launcher.start_command(self._in_shadow(command.text), command.folder, env, prelude)

    def _run_command(self, request: Request, command: SuiteCommand, watch: Watch) -> Run:
        launcher, project = self.launcher, self.project
        child = self._start(request, command, dict(request.variables))
        found = self._read(request, launcher.wait(child, watch.overdue), watch)
        is_plain = list(found.pids)[:1] == [launcher.pid(child)] and len(found.launches) == 1
        found.run.is_wrapped = not is_plain or command.text.endswith((".sh", "/test"))
        if not project.launches and request.files is None:
            project.launches, project.runners = found.launches, found.runners
            project.launched_in = str(self.workspace.folder), launcher.variables["TMPDIR"]
        return found.run

    def _fork_early(self, launch: int, request: Request, watch: Watch) -> int | None:
        try:
            if server := self._early_server(launch, request, watch.overdue):
                self.orders.write(request)
                return server.run(watch.overdue)
        except ServerLost:
            self._drop(launch)
            raise NotMeasured("the test process was lost") from None
        self.orders.write(request)
        return self.launcher.wait(self._relaunch(launch), watch.overdue)

    def _early_server(self, launch: int, request: Request, overdue: Callable[[], bool]) -> ForkServer | None:
        project = self.project
        if not project.can_fork or project.runners[launch] != "pytest" or launch in project.no_early_fork:
            return None
        if isinstance(server := self.servers.get(launch), ForkServer):
            return server
        try:
            return self._start_server(launch, request, overdue, collect_first=False)
        except ServerLost:
            self._drop(launch)
            project.no_early_fork.add(launch)
            return None

    def _start_server(
        self, launch: int, request: Request, overdue: Callable[[], bool], *, collect_first: bool
    ) -> ForkServer:
        start = partial(self._start_waiting, launch, request, collect_first=collect_first)
        self.servers[launch] = server = ForkServer(start)
        server.wait_until_ready(overdue)
        return server

    def _start_reused(self, launch: int, request: Request, overdue: Callable[[], bool]) -> None:
        past = self.project.reuse.setdefault(launch, Experience())
        if not past.is_worthwhile:
            raise ServerLost
        start = partial(
            self._start_waiting, launch, request, collect_first=True, reuse=True, preload=past.late_imports
        )
        self.servers[launch] = server = ReusedProcess(start, self.launcher, past)
        server.wait_until_ready(overdue)
        server.is_collected = True

    def _start_waiting(self, launch: int, request: Request, channel: int, **more: object) -> process.Child:
        self.orders.write(request, channel=channel, **more)
        return self._relaunch(launch, channel)

    def _relaunch(self, index: int, *pass_fds: int) -> process.Child:
        project = self.project
        launch = project.launches[index]
        (first_folder, first_tmp), own_tmp = project.launched_in, self.launcher.variables["TMPDIR"]

        def here(text: str) -> str:
            return self.launcher.for_worker(
                text.replace(first_folder + "/", f"{self.workspace.folder}/").replace(first_tmp, own_tmp)
            )

        # An environment that the command built, as tox does, exists in the first copy alone.
        python = here(launch.argv[0]) if os.path.exists(here(launch.argv[0])) else launch.argv[0]
        env = {name: here(value) for name, value in launch.env.items()}
        argv = [python, *map(here, launch.argv[1:])]
        return self.launcher.start(argv, Path(here(launch.cwd)), env, pass_fds)

    def _in_shadow(self, text: str) -> str:
        real = self.project.interpreter.prefix
        is_shadowed = not self.launcher.container and os.path.exists(f"{real}/pyvenv.cfg")
        return text.replace(f"{real}/bin/", f"{self.env}/bin/") if is_shadowed else text

    def _environment(self) -> dict[str, str]:
        launcher = self.launcher
        env = launcher.environment()
        if launcher.container:
            return env
        paths = [str(self.orders.boot), launcher.in_tree(env.get("PYTHONPATH", ""))]
        programs = launcher.in_tree(self._in_shadow(os.environ.get("PATH", os.defpath)))
        return env | {
            "PATH": os.pathsep.join([f"{self.env}/bin", programs]),
            "PYTHONPATH": os.pathsep.join(filter(None, paths)),
            "VIRTUAL_ENV": str(self.env),
            "UV_PROJECT_ENVIRONMENT": str(self.env),
            "UV_NO_SYNC": "1",
        }

    def _begin(self, request: Request, progress: OnProgress | None = None) -> Watch:
        self.orders.events.write_bytes(b"")
        self.orders.marks.unlink(missing_ok=True)
        remove_folder(str(self.orders.copies))
        self.launcher.clear()
        return Watch(self.orders.events, self.launcher.log, request, progress)

    def _read(self, request: Request, status: int | None, watch: Watch) -> results.Results:
        if status is None and watch.is_out_of_budget:
            raise OutOfBudget
        seen = events.decode(self.orders.events.read_bytes())
        found = results.read(seen, self.orders.numbers(request.trace))
        run = found.run
        run.footprint = footprint.read(seen)
        if request.record_inputs:
            run.inputs = inputs.read(seen, self.launcher, run.footprint)
        run.status, run.seconds = status, time.monotonic() - watch.started
        run.timed_out = status is None or status == -signal.SIGPROF
        run.output = self.launcher.output()
        return found
