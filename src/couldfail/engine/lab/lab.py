"""The lab: runs the old or the new tests on the old or the new code, on demand and only once."""

import contextlib
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Protocol, TypeVar, cast

from couldfail.change import submodules
from couldfail.change.files import Change
from couldfail.change.git import SUBMODULE
from couldfail.change.roles import Role
from couldfail.change.versions import Version
from couldfail.core.config import Config
from couldfail.core.errors import NotMeasured, OutOfBudget, UserError
from couldfail.core.model import Side
from couldfail.core.progress import Progress
from couldfail.engine.lab import copying
from couldfail.engine.lab.affected.scope import ScopeChooser, SuiteScope
from couldfail.engine.lab.builds import BuildPlan
from couldfail.engine.lab.confined import ConfinedExecutor, require_unrefused
from couldfail.engine.lab.isolation import Isolation
from couldfail.engine.lab.services import Services
from couldfail.engine.lab.workspace import Overlay, Workspace
from couldfail.engine.runners import registry
from couldfail.engine.runners.base import Request, Run, Runner, Site, StatementCoverage, file_of
from couldfail.engine.runners.toolchain import Toolchain

T = TypeVar("T")


@dataclass
class Worker:
    workspace: Workspace
    executor: ConfinedExecutor
    services: Services


class Memory(Protocol):
    """Runs and answers from an earlier check."""

    def as_kept(self, request: Request, overlay: Overlay) -> Request:
        """The request, with whatever must be recorded for its run to be kept."""

    def find(self, request: Request, overlay: Overlay) -> Run | None: ...

    def keep(self, request: Request, overlay: Overlay, run: Run) -> None: ...

    def recall(self, question: object, kind: type[T]) -> T | None: ...

    def remember(self, question: object, functions: Collection[str], answer: object) -> None:
        """Keep an answer until an edit reaches a test, or one of these functions, each named `path::name`."""


def only(tests: Iterable[str], /, **more: object) -> Request:
    """A request for some tests, which collects no more than their files."""
    names = tuple(tests)
    request = Request(tests=names, files=tuple(sorted({file_of(test) for test in names})))
    return replace(request, **more)  # type: ignore[arg-type]


class Lab:
    def __init__(
        self,
        change: Change,
        runner: Runner,
        config: Config,
        scratch: Path,
        watched: Callable[[], Iterable[Site]] = tuple,
        watcher: Progress | None = None,
    ) -> None:
        """`watched` gives the statements whose execution the suite's run records."""
        self.change = change
        self.whole_change = change  # with the other packages' shares
        self.runner = runner
        self.config = config
        self.scratch = scratch
        self._watched = watched
        self.watcher = watcher
        self.progress = watcher.advance if watcher else None
        self.isolation = Isolation(change.root, config)
        self.builds = BuildPlan(change)
        self.scope = SuiteScope()
        self.draw = 0  # which of each statement's mutants to take
        self.tries_all_mutants = False
        self.memory: Memory | None = None
        self.deadline: float | None = None
        self._workers: list[Worker] = []
        self._runs: dict[object, Run] = {}
        self._results: dict[object, object] = {}  # by experiment: what it returned or raised

    def close(self) -> None:
        for worker in self._workers:
            worker.executor.close()

    @cached_property
    def watched(self) -> tuple[Site, ...]:
        return tuple(dict.fromkeys(self._watched()))

    @cached_property
    def contents(self) -> copying.Contents:
        return copying.survey(self.change)

    @property
    def toolchain(self) -> Toolchain:
        return registry.TOOLCHAINS[self.runner.environment().ecosystem]

    @property
    def workers_started(self) -> int:
        return len(self._workers)

    def worker(self, number: int) -> Worker:
        while len(self._workers) <= number:
            first = self._workers[0].workspace if self._workers else None
            workspace = Workspace(self.change, self.contents, self.scratch / str(len(self._workers)), first)
            services = Services(self.config, self.scratch, workspace)
            services.start()
            executor = ConfinedExecutor(
                self.runner.executor(workspace), workspace, self.isolation, self.builds
            )
            executor.open_hosts(services.addresses)
            self._workers.append(Worker(workspace, executor, services))
        return self._workers[number]

    @cached_property
    def suite(self) -> Run:
        """The run of the new tests on the new code, by the project's own command. The budget starts after it."""
        worker = self.worker(0)
        chooser = ScopeChooser(self.change, self.runner, self.config, self.contents)
        self.scope = chooser.scope()
        run = self._first_run()
        if self.scope.tests is not None and (reason := self._why_not_enough(chooser, run)):
            worker.workspace.tidy()
            self.scope = SuiteScope(reason=reason)
            run = self._first_run()
        # What a wrapper builds, later runs need. A baseline that a run writes must not judge them.
        run.written = worker.workspace.tidy(
            lambda path: run.is_wrapped and self.change.role(path) is Role.SOURCE
        )
        if self.scope.tests is None:
            chooser.save_map(run)
        self.deadline = time.monotonic() + self.config.budget
        return run

    @property
    def whole(self) -> Request:
        """A request for the suite, or for the part of it that the change affects."""
        return Request(tests=self.scope.tests, keep_order=True)

    @cached_property
    def collected(self) -> Request:
        """What a warm process collects. It is traced as the first run was, so that nothing is compiled again."""
        tests = (test.id for test in self.suite.having("passed", "xfailed", "xpassed"))
        limits = {"stall": self.config.stall_seconds, "deadline": self.deadline}
        return only(tests, trace=self.watched, mapping=self.suite.entries is not None, **limits)

    def _first_run(self) -> Run:
        worker, is_whole = self.worker(0), self.scope.tests is None
        if self.watcher and self.scope.seconds:
            self.watcher.estimate("the whole suite" if is_whole else "the affected tests", self.scope.seconds)
        request = replace(
            self.whole,
            command="new",
            trace=self.watched,
            observe=bool(self.watched),
            as_is=is_whole,  # a coverage floor cannot hold for a part
            mapping=is_whole,
            record_inputs=True,
            stall=self.config.stall_seconds,
            on_failure=self.watcher.failed if self.watcher else None,
        )
        while not self.runner.accept_first_run(run := self._with_needed_builds(request)):
            worker.workspace.tidy()
        require_unrefused(run)  # only a past commit's first run is confined
        return run

    def _with_needed_builds(self, request: Request) -> Run:
        """Run the tests, and learn which builds they need."""
        worker = self.worker(0)

        def attempt(files: tuple[str, ...] | None) -> Run:
            worker.workspace.tidy()
            part = Request(command="new", files=files, stall=request.stall)
            return worker.executor.run(part if files else request, self.progress)

        run = self.builds.settle(worker.executor.run(request, self.progress), attempt)
        if run.unbuilt:
            require_unrefused(run)
        return run

    def _why_not_enough(self, chooser: ScopeChooser, run: Run) -> str | None:
        """Why a run of the affected tests cannot stand for the whole suite."""
        if not self._stands_alone(run):
            return "the affected tests do not pass without the others"
        return chooser.effect_on_others(run)

    def _stands_alone(self, run: Run) -> bool:
        """Whether a run of the affected tests can be trusted without the rest of the suite.

        It cannot if a test that passed in the whole suite fails by itself even on the base.
        """
        if not run.red:
            return run.timed_out or (run.status == 0 and bool(run.having("passed")))
        worker = self.worker(0)
        worker.workspace.tidy()
        with contextlib.suppress(NotMeasured), worker.workspace.overlaid(self.overlay("old", "old")):
            base = worker.executor.run(
                replace(only(test.id for test in run.red), command="old", stall=self.config.stall_seconds)
            )
            return self.scope.passed.isdisjoint(test.id for test in base.red)
        return False

    @contextlib.contextmanager
    def scratch_copy(self, overlay: Overlay) -> Iterator[Worker]:
        """Lend the first worker with these files laid over its copy, to run something other than `run` does.
        Afterwards the files are restored, and what the run wrote is removed."""
        worker = self.worker(0)
        with worker.workspace.overlaid(overlay):
            try:
                yield worker
            finally:
                worker.workspace.tidy()

    def result(self, experiment: Callable[["Lab"], T]) -> T:
        """Run an experiment once. Later calls return the same result, or raise the same error."""
        if experiment not in self._results:
            try:
                self._results[experiment] = experiment(self)
            except (NotMeasured, UserError) as error:
                self._results[experiment] = error
        if isinstance(result := self._results[experiment], NotMeasured | UserError):
            raise result
        return cast("T", result)

    def has_run(self, experiment: Callable[["Lab"], object]) -> bool:
        return experiment in self._results

    def reach(self, site: Site) -> StatementCoverage:
        return self.suite.reach.get(site) or StatementCoverage()

    def run(
        self,
        request: Request,
        *,
        oracle: Side = "new",
        code: Side = "new",
        edits: Sequence[Version] = (),
        attempt: int = 0,
        budgeted: bool = True,
        warm: bool = False,
    ) -> Run:
        """One experiment. `edits` go on top, and a new `attempt` runs the same one again. With `warm`, a run of
        the snapshot may be in the process that mutants use.

        Raises Refused when it failed after confinement had stopped it from doing something."""
        if not request.command and (
            not self.suite.reached_runner or (oracle == "old" and self.settings_differ)
        ):
            request = replace(request, command=oracle)
        key = (request, oracle, code, tuple(edits), attempt)
        if key not in self._runs:
            overlay = {**self.overlay(oracle, code), **{edit.path: edit for edit in edits}}
            memory = self.memory if budgeted and not attempt else None
            request = memory.as_kept(request, overlay) if memory else request
            if not (run := memory.find(request, overlay) if memory else None):
                if budgeted:
                    self.check_budget()
                limited = replace(
                    request, stall=self.config.stall_seconds, deadline=self.deadline if budgeted else None
                )
                run = self._carry_out(limited, overlay, warm=warm)
                if memory:
                    memory.keep(request, overlay, run)
            self._runs[key] = run
        require_own_code(self._runs[key])
        require_unrefused(self._runs[key])
        return self._runs[key]

    def _carry_out(self, request: Request, overlay: Overlay, *, warm: bool) -> Run:
        worker = self.worker(0)
        with worker.workspace.overlaid(overlay):
            run = worker.executor.run_warm(self.collected, request, ()) if warm and not overlay else None
            if not run or run.blocked or not run.finished:
                run = worker.executor.run(request, self.progress)
            run.written = worker.workspace.tidy()
        return run

    @cached_property
    def patience(self) -> tuple[float, float]:
        """The seconds, and CPU seconds, that a test may take on code that it was not written for."""
        tests = self.suite.tests.values()
        return 1.5 + 5 * max(test.seconds for test in tests), 0.3 + 5 * max(test.cpu for test in tests)

    @property
    def quickest(self) -> float:
        """The seconds that the shortest whole experiment took."""
        return min(
            run.seconds
            for run in (self.suite, *self._runs.values())
            if run is self.suite or (run.finished and not run.unbuilt and not run.is_kept)
        )

    def forget(self) -> None:
        self._runs.clear()

    @property
    def seconds_left(self) -> float:
        """What remains of the budget. All of it, until the suite has run."""
        return self.deadline - time.monotonic() if self.deadline else self.config.budget

    def check_budget(self) -> None:
        if self.deadline is not None and time.monotonic() >= self.deadline:
            raise OutOfBudget

    @cached_property
    def settings_differ(self) -> bool:
        """Whether the change edits configuration that the test command reads."""
        return any(
            self.runner.reads(file.path, file.data("old"), file.data("new"))
            for file in self.change.with_role(Role.CONFIG)
        )

    def overlay(self, oracle: Side, code: Side) -> Overlay:
        return overlay_of(self.whole_change if oracle == code == "old" else self.change, oracle, code)


def overlay_of(change: Change, oracle: Side, code: Side) -> Overlay:
    """The files that turn the snapshot into one side's oracle over one side's code."""
    absent: dict[str, Version | None] = {}
    present: dict[str, Version | None] = {}
    for file in change.files:
        side = oracle if file.role.is_oracle else code
        if any(version.mode == SUBMODULE for version in file.versions):
            absent |= submodules.on_base(change, file) if side == "old" else {}
            continue
        version = file.at(side)
        if file.role is Role.SOURCE and oracle != code and version and file.measurable and file.at(oracle):
            version = replace(
                version, data=file.measurable.with_inline_tests(version.data, file.data(oracle))
            )
        if version != file.new:
            absent |= {file.new.path: None} if file.new else {}
            present |= {version.path: version} if version else {}
    return absent | present


def require_own_code(run: Run) -> None:
    if run.foreign:
        raise NotMeasured(
            f"the tests imported {run.foreign[0]} from the work tree and not from the scratch copy; "
            "remove the absolute path that leads there"
        )
