"""The one way to run anything in a scratch copy. It confines every run but the user's own tests on their code."""

import contextlib
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from couldfail.core.errors import NotMeasured, OutOfBudget, Refused
from couldfail.core.words import clip
from couldfail.engine.lab.builds import Builder, BuildPlan
from couldfail.engine.lab.isolation import Isolation
from couldfail.engine.lab.workspace import Workspace
from couldfail.engine.runners.base import Executor, OnProgress, Request, Run
from couldfail.languages.base import Swap
from couldfail.system import process, sandbox
from couldfail.system.sandbox.rules import Confinement

T = TypeVar("T", Run, Run | None)

BUILD_SECONDS = 600


@dataclass
class Started:
    """A command that is no test run. `refused` is filled in once it has been stopped."""

    child: process.Child
    refused: list[str] = field(default_factory=list)


class ConfinedExecutor:
    """Checks reach a runner only through this class, so an experiment is confined without asking to be."""

    def __init__(
        self, executor: Executor, workspace: Workspace, isolation: Isolation, plan: BuildPlan
    ) -> None:
        self._builder = Builder(plan, workspace)
        self._executor, self._launcher, self._workspace, self._isolation = (
            executor,
            executor.launcher,
            workspace,
            isolation,
        )
        self._launcher.claim = partial(isolation.claim, workspace.number)
        self._warm_under: Confinement | None = None
        self._is_wrapped = False  # the test command is a script, whose temporary files later runs may need

    def open_hosts(self, hosts: frozenset[str]) -> None:
        """Let confined runs reach the servers that were started for this worker alone."""
        self._launcher.own_hosts = hosts

    @property
    def _holds_users_code(self) -> bool:
        return not (self._workspace.edited or self._workspace.change.is_past)

    def run(self, request: Request, progress: OnProgress | None = None) -> Run:
        """Run tests, confined unless the run is the user's own. What was refused is in `Run.blocked`."""
        if run := self._run_in_kept_runner(request):
            return run
        run = self._builder.run(partial(self._run_tests, request, progress), partial(self._build, request))
        self._builder.guess_coverage(run, request.trace)
        return run

    def _run_in_kept_runner(self, request: Request) -> Run | None:
        """Return None, with what the attempt wrote undone, if it takes a fresh process to be sure."""
        kept = self._executor.kept
        if not kept or self._builder.plan.needed:
            return None

        def attempt(request: Request) -> Run | None:
            self._remove_temporary_files()
            tests = partial(self._run_confined, request, partial(kept.run, request))
            run = self._builder.run(tests, partial(self._build, request))
            return run if run.is_kept and not run.blocked else None

        for each in kept.attempts(request):
            if (run := attempt(each)) and (control := kept.control(run, each)):
                self._workspace.tidy()
                with self._workspace.unedited():
                    run = run if attempt(control) else None
            if run and (run.red or each is request):
                return run
            self._workspace.tidy()
        return None

    def _build(self, request: Request, command: str) -> Run:
        began = time.monotonic()
        with self.command(command, {}) as started:
            status = started.child.wait(request.deadline - began if request.deadline else BUILD_SECONDS)
        if status is None:
            raise OutOfBudget if request.deadline else NotMeasured(f"`{command}` did not finish")
        return Run(status, self.output(), time.monotonic() - began, blocked=started.refused)

    def _remove_temporary_files(self) -> None:
        if self._workspace.edited and not self._is_wrapped:
            # Or a file that an earlier run wrote would hide that this code does not write it.
            self._launcher.remove_temporary_files()

    def _run_tests(self, request: Request, progress: OnProgress | None) -> Run:
        self._remove_temporary_files()
        if request.undo:
            return self._run_sealed(request, progress)
        if not (self._holds_users_code and request.is_users_own):
            return self._run_confined(request, partial(self._executor.run, request, progress))
        with self._under(None):
            run = self._executor.run(request, progress)
        self._isolation.observe(run.footprint)
        self._is_wrapped |= run.is_wrapped
        if request.files is None:
            self._isolation.own_run = replace(
                request, trace=(), observe=False, mapping=False, record_inputs=False, on_failure=None
            )
        return run

    def run_warm(self, warm: Request, request: Request, swaps: Sequence[tuple[str, Swap]]) -> Run | None:
        """Run some of the tests that `warm` collects, with functions swapped. None: that cannot be done soundly."""
        if not (waiting := self._executor.warm):
            return None

        def run() -> Run | None:
            if not waiting.is_warm(warm):
                with self._workspace.unedited():
                    waiting.warm_up(warm)
                if refused := self._launcher.end_run(keep_files=True):
                    waiting.cool_down()
                    return Run(blocked=refused)
            return waiting.run_warm(request, swaps)

        return self._run_confined(request, run)

    def _run_sealed(self, request: Request, progress: OnProgress | None) -> Run:
        """A mock may stand in for mail or payments. So a run without it gets nothing that the user's own tests
        use or that the configuration opens, and it does not happen at all without a sandbox."""
        if not self._isolation.mechanism:
            raise NotMeasured("mocks are undone only in a sandbox")
        with self._under(Confinement(is_sealed=True)):
            try:
                run = self._executor.run(request, progress)
            finally:
                refused = self._launcher.end_run()
        run.blocked += refused
        return run

    def _run_confined(self, request: Request, start: Callable[[], T]) -> T:
        """Run under confinement. After a refusal, repeat the run if the user's own tests turn out to do more."""
        while True:
            before = self._isolation.confinement()
            with self._under(before):
                try:
                    run = start()
                finally:
                    refused = self._launcher.end_run()
            if run is None or before is None:
                return run
            run.blocked = run.blocked or refused or self._printed_refusals(run)
            if not run.blocked:
                return run
            if not any(refusal.startswith("share ") for refusal in run.blocked):
                self._watch_own_tests(request.deadline)
                if self._isolation.confinement() == before:
                    return run
            self._workspace.tidy()

    def _printed_refusals(self, run: Run) -> list[str]:
        """Return the refusal that a program printed, for a sandbox that does not report its own."""
        failures = (f"{test.failure} {test.cause}" for test in run.red)
        mechanism = self._isolation.mechanism if run.status else None
        line = sandbox.refusal_in("\n".join([*failures, run.output]), mechanism) if mechanism else None
        return [clip(line)] if line else []

    def _watch_own_tests(self, deadline: float | None) -> None:
        """Repeat the first run, once for all workers, and allow from now on whatever it does."""
        isolation = self._isolation
        with isolation.watching:
            if isolation.is_watched or self._workspace.change.is_past or not (rules := isolation.learning):
                return
            self._workspace.tidy()
            with self._workspace.unedited(), self._under(rules if isolation.mechanism else None):
                run = self._executor.run(replace(isolation.own_run, deadline=deadline))
                isolation.learn(self._launcher.learned())
                self._workspace.tidy()
            isolation.observe(run.footprint)
            isolation.is_watched = True

    @contextlib.contextmanager
    def _under(self, rules: Confinement | None, *, is_aside: bool = False) -> Iterator[None]:
        """`is_aside`: what is to run shares nothing with the tests, so their warm processes can wait meanwhile."""
        with self._isolation.turn(alone=bool(rules and rules.is_learning)):
            if rules != self._warm_under and self._executor.warm and not is_aside:
                self._executor.warm.stop_processes()  # a process keeps the confinement that it started with
                self._warm_under = rules
            self._launcher.confinement = rules
            yield

    @contextlib.contextmanager
    def command(
        self, text: str, variables: Mapping[str, str], *, is_users_own: bool = False, watch: bool = False
    ) -> Iterator[Started]:
        """Run a shell command at the top of the copy. One that the user wrote is not confined, on their own code.

        With `watch`, whatever it does there is allowed from then on. Setuid programs fail while it is watched.
        """
        isolation, is_free = self._isolation, is_users_own and self._holds_users_code
        is_watched = watch and is_free and isolation.mechanism
        rules = isolation.learning if is_watched else None if is_free else isolation.confinement()
        if self._executor.warm:  # it may hold a port or a database that the command needs
            self._executor.warm.cool_down()
        with self._under(rules), self._started(text, variables, learns=bool(is_watched)) as started:
            yield started

    @contextlib.contextmanager
    def offline_command(self, text: str) -> Iterator[Started]:
        """Run a shell command with none of the services and paths that the tests use or the configuration opens."""
        is_enclosed = self._isolation.is_enclosed
        if self._launcher.container or not (is_enclosed or sandbox.available()):
            raise NotMeasured("that needs a sandbox on this machine, and tests that run outside a container")
        with (
            self._under(None if is_enclosed else Confinement(), is_aside=True),
            self._started(text, {}) as started,
        ):
            yield started

    @contextlib.contextmanager
    def _started(self, text: str, variables: Mapping[str, str], *, learns: bool = False) -> Iterator[Started]:
        started = Started(self._executor.start(text, variables))
        try:
            yield started
        finally:
            status = started.child.wait(0)
            started.child.stop()
            if learns:
                self._isolation.learn(self._launcher.learned())
            started.refused = self._launcher.end_run()
            if (
                status
                and not started.refused
                and (rules := self._launcher.confinement)
                and not rules.is_learning
            ):
                started.refused = self._printed_refusals(Run(status, self.output()))

    def helper(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], log: Path) -> process.Child:
        """Start a program of ours beside a `command`, such as a browser, under the same confinement."""
        with log.open("wb") as output:
            return process.Child(argv, cwd=cwd, env=env, output=output, sandbox=self._launcher.new_sandbox())

    def tool(
        self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], seconds: float, cache: Path
    ) -> process.Completed:
        """Run a program that may load the project's code, such as a linter. It may also write to `cache`."""
        rules = self._isolation.confinement()
        cache.mkdir(parents=True, exist_ok=True)
        with self._under(rules, is_aside=True):
            box = self._launcher.new_sandbox(cache)
            try:
                return process.run(argv, cwd=cwd, env=env, timeout=seconds, sandbox=box)
            finally:
                self._launcher.end_run()

    @property
    def temporary(self) -> str:
        return self._launcher.variables["TMPDIR"]

    def output(self) -> str:
        """Return the end of the last command's output."""
        return self._launcher.output()

    def close(self) -> None:
        self._executor.close()


class RefusedRun(Refused):
    def __init__(self, run: Run) -> None:
        super().__init__(run.blocked[0])
        self.run = run


def require_unrefused(run: Run) -> None:
    """Raise if a run failed after confinement refused it something, since we may have caused the failure."""
    if run.blocked and (run.status != 0 or run.red or not run.finished):
        raise RefusedRun(run)
