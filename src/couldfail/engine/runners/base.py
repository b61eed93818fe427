"""What the lab asks of a runner, and what it gets back."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from couldfail.change.files import Change
from couldfail.core.config import Config
from couldfail.core.model import Environment, Location, Side
from couldfail.engine.runners import failure_kinds
from couldfail.engine.runners.counterexamples import Seed, Target
from couldfail.engine.runners.failure_kinds import FailureKind
from couldfail.engine.runners.launcher import Launcher
from couldfail.engine.runners.observations import Observation
from couldfail.engine.runners.scratch_copy import ScratchCopy
from couldfail.languages.base import Spot, Swap
from couldfail.system.process import Child

Outcome = Literal["passed", "failed", "error", "skipped", "xfailed", "xpassed", "unfinished", "not_run"]

_BARE_RUNNER = re.compile(r"(python -m (pytest|unittest)|vitest|jest|mocha|playwright|bun test)\b")

OnProgress = Callable[[int, int], None]  # done, and of how many


class SuiteCommand(NamedTuple):
    """The command that runs a package's tests."""

    text: str  # for a shell
    reason: str  # how it was chosen, for a message
    folder: str = ""  # where it runs, from the top of the repository

    def may_be_replaced(self, run: "Run") -> bool:
        """Whether another command may be tried after this one ran no test.

        A command that failed counts as a red suite, unless it is our own guess at a runner that is not
        installed or that finds no tests.
        """
        if run.status == 0 or run.timed_out:
            return not run.timed_out
        is_guess = bool(_BARE_RUNNER.match(self.text))
        return is_guess and (run.status == 127 or (run.status == 5 and run.reached_runner))


class RunnerSetup(NamedTuple):
    """What a runner for one package is made from."""

    change: Change
    config: Config
    scratch: Path
    ecosystem: str
    folder: str
    command: SuiteCommand | None  # the user's; without one, the runner finds its own
    is_changed: bool  # False: the package is tested only because the change may break it
    python: str | None  # the interpreter that the user named
    junit: str | None  # patterns for the reports that the command writes
    coverage: str | None


class Site(NamedTuple):
    """Where a statement starts."""

    path: str
    spot: Spot


@dataclass
class TestResult:
    """A test, or a test file that could not be loaded or was skipped whole."""

    id: str  # `path::name`
    location: Location  # where it is defined, which for an inherited test may be another file
    function: str = ""  # qualified within that file
    outcome: Outcome = "not_run"
    error: str = ""  # the name of the error, only for display: decide by `kind`
    message: str = ""
    cause: str = ""  # the first error in the chain, where that is another
    frames: list[Location] = field(default_factory=list)  # the project's own, outermost first
    seconds: float = 0.0
    cpu: float = 0.0
    is_file: bool = False
    rewritten: bool = False  # it raised, and a hook reported a pass
    retried: bool = False
    can_be_planted: bool = True  # its body can be replaced with a failure
    launch: int = 0  # which of the command's runner processes ran it
    kind: FailureKind = "other"
    missing: tuple[str, ...] = ()  # names that the failure says are not there, or are wrong
    miscalled: str = ""  # a function that the test called with the wrong arguments

    def set_failure(self, error: str, message: str, kind: FailureKind | None = None) -> None:
        """Record why the test failed. By default `error` is the name of an exception, which decides the kind."""
        self.error, self.message = error, message
        self.kind = kind or failure_kinds.kind_of_exception(error, message)
        self.missing = failure_kinds.missing_names(self.kind, message)
        self.miscalled = failure_kinds.miscalled_function(self.kind, message)

    @property
    def file(self) -> str:
        return file_of(self.id)

    @property
    def is_red(self) -> bool:
        return self.outcome in ("failed", "error")

    @property
    def hung(self) -> bool:
        return self.kind == "hang"

    @property
    def is_doctest(self) -> bool:
        return self.function == "<doctest>"

    @property
    def failure(self) -> str:
        """The error and its message, as a witness shows them."""
        # Below a bare `assert`, pytest adds a diff that cannot be read on one line.
        message = self.message.partition("\n")[0] if self.message.startswith("assert ") else self.message
        return ": ".join(part for part in (self.error, message.strip()) if part) or self.outcome


def file_of(test: str) -> str:
    return test.partition("::")[0]


@dataclass
class StatementCoverage:
    """Which tests ran one statement."""

    tests: set[str] = field(default_factory=set)  # while they ran
    sharers: set[str] = field(default_factory=set)  # tests that share a fixture or an import that ran it
    at_import: bool = False  # before any test
    is_guess: bool = False  # coverage could not place it, so these tests only may have run it
    times: int = 0  # how often it ran, at least; counted only for a request to `observe`

    @property
    def watchers(self) -> set[str]:
        """Every test that could notice an edit to the statement."""
        return self.tests | self.sharers


@dataclass
class Inputs:
    """What a run of the test command was seen to read, and to leave behind for later tests."""

    variables: set[str] = field(default_factory=set)  # of the environment; "*" for all
    # Those outside the snapshot, as `open PATH`, `stat PATH` or `list PATH`, each with its stamp at the time.
    files: dict[str, str] = field(default_factory=dict)
    texts: set[str] = field(default_factory=set)  # the project's own files, read other than by an import
    programs: set[str] = field(default_factory=set)  # started, with reads that cannot be seen
    collected: set[str] = field(default_factory=set)  # the project's modules, as loaded before the first test
    imported: set[str] = field(default_factory=set)  # and after the last
    leftovers: set[str] = field(default_factory=set)  # variables that the tests changed and did not restore
    has_coverage_floor: bool = False


@dataclass
class Entries:
    """Which tests entered each of the project's functions, by `path::name`."""

    tests: dict[str, list[str]] = field(default_factory=dict)
    everywhere: set[str] = field(default_factory=set)  # at import, in shared set-up, or behind a cache

    def seen_by(self, tests: set[str]) -> set[str]:
        """Return the functions that can affect these tests."""
        return self.everywhere | {name for name, own in self.tests.items() if not tests.isdisjoint(own)}


@dataclass
class Footprint:
    """What a run of the test command did outside its worker's folder."""

    # What it reached and did not start: `localhost:5432`, `10.0.0.7:80`, a host name, a socket's path.
    services: set[str] = field(default_factory=set)
    ports: set[int] = field(default_factory=set)  # fixed ones that it bound
    paths: set[str] = field(default_factory=set)  # written; a folder that it made stands for its contents
    drivers: set[str] = field(default_factory=set)  # C libraries whose connections cannot be seen
    caches: set[str] = field(default_factory=set)  # written too, but harmless to share
    system: set[str] = field(default_factory=set)  # reached too, but harmless to share
    programs: set[str] = field(default_factory=set)  # started, with effects that cannot be seen
    databases: set[str] = field(default_factory=set)  # servers on which each run had a database of its own
    statements: set[str] = field(default_factory=set)  # digests of SQL that alters a whole server
    is_known: bool = False  # the runner can see all this

    def __or__(self, other: "Footprint") -> "Footprint":
        return Footprint(*(getattr(self, each.name) | getattr(other, each.name) for each in fields(self)))


@dataclass
class Run:
    """The result of one run of tests."""

    status: int | None = None  # None: we stopped it
    output: str = ""
    seconds: float = 0.0
    tests: dict[str, TestResult] = field(default_factory=dict)
    deselected: set[str] = field(default_factory=set)
    reach: dict[Site, StatementCoverage] = field(default_factory=dict)
    observations: list[Observation] = field(default_factory=list)
    calls: list[Seed] = field(default_factory=list)
    entries: Entries | None = None
    inputs: Inputs | None = None
    reached_runner: bool = False
    finished: bool = False  # every runner that started came to its end
    is_wrapped: bool = False  # the command is more than one runner process
    may_fail_otherwise: bool = True  # False: nothing but a test can have made a part of the suite fail
    is_reused: bool = False  # its process has run tests before, so a pass may rest on what they left
    timed_out: bool = False
    is_kept: bool = False  # a `KeptRunner` ran it, and each test that failed passes there without the edits
    unbuilt: bool = False  # it did not compile
    is_traced: bool = True  # False: there is no coverage, and `reach` has every test everywhere
    foreign: list[str] = field(default_factory=list)  # code that was loaded from outside the scratch copy
    written: list[str] = field(default_factory=list)  # project files that the run made or altered
    footprint: Footprint = field(default_factory=Footprint)
    blocked: list[str] = field(default_factory=list)  # what confinement stopped, such as "write /etc/hosts"
    gaps: list[str] = field(
        default_factory=list
    )  # each says which of the project's tests were left out, and why

    def having(self, *outcomes: Outcome) -> list[TestResult]:
        return [test for test in self.tests.values() if test.outcome in outcomes]

    @property
    def red(self) -> list[TestResult]:
        return self.having("failed", "error")

    def result(self, test: str) -> TestResult | None:
        """A test's result, or that of the file that kept it from running."""
        if test in self.tests:
            return self.tests[test]
        blockers = (other for other in self.tests.values() if other.is_file)
        return next((b for b in blockers if test.startswith(b.id) or b.id.endswith("conftest.py")), None)

    def passed(self, tests: Sequence[str]) -> bool:
        return all(test in self.tests and self.tests[test].outcome == "passed" for test in tests)


@dataclass(frozen=True)
class Request:
    """One run. It repeats the runner processes that the suite used, unless `command` is set."""

    command: Side | None = None  # go through that side's own test command
    tests: tuple[str, ...] | None = None  # in this order
    files: tuple[str, ...] | None = None  # collect only these
    adds_files: bool = False  # `files` are new to the project, so the command may not look for them
    keep_order: bool = False  # run `tests` in the suite's own order; a file then stands for its tests
    mapping: bool = False  # record `Run.entries`
    record_inputs: bool = False  # and `Run.inputs`
    on_failure: Callable[[str], None] | None = field(default=None, compare=False)
    plant: str | None = None  # a test whose body is replaced
    plant_fails: bool = True  # with a failure, or else with a pass
    trace: tuple[Site, ...] = ()  # the statements to record in `Run.reach`
    observe: bool = False  # record `Run.observations` for them
    # Run with the real objects in place of these mocks. Such a run is sealed: it reaches nothing outside its copy.
    undo: tuple[str, ...] = ()
    record_calls: tuple[Target, ...] = ()  # record `Run.calls` for these functions
    variables: tuple[tuple[str, str], ...] = ()  # added to the environment of a Python `command`
    as_is: bool = False  # leave coverage, workers and reporting as the project has them
    explain: bool = False  # keep the runner's own account of each failure
    stop_at_first: bool = False  # failure
    is_fresh: bool = False  # no `KeptRunner` may run it
    skips_others: bool = False  # a `KeptRunner` leaves out the other tests in the files of `tests`
    limits: Mapping[str, float] | None = field(default=None, hash=False)  # CPU seconds by test
    # Seconds, and CPU seconds, after which a test fails as hanging and the run goes on.
    patience: tuple[float, float] | None = None
    stall: float = 120.0  # how long a run may go without progress
    deadline: float | None = field(default=None, compare=False)  # by time.monotonic

    @property
    def is_users_own(self) -> bool:
        """Whether it is the user's own command on the suite, or on files that they named, and only observes.

        Some tests alone are not: they may lack what another does to keep them harmless. Nor is a request
        with any field that is not listed below, so a new kind of experiment is confined by default.
        """
        is_whole = (self.tests is None or self.keep_order) and (self.files is None or self.adds_files)
        others = (each for each in fields(self) if each.name not in _SELECTING | _OBSERVING)
        return self.command == "new" and is_whole and all(getattr(self, f.name) == f.default for f in others)


_SELECTING = {"command", "tests", "files", "adds_files", "keep_order"}
_OBSERVING = {
    "mapping",
    "record_inputs",
    "on_failure",
    "trace",
    "observe",
    "as_is",
    "explain",
    "stall",
    "deadline",
}


class WarmProcess(Protocol):
    """A test process that has collected the tests once, and runs them again without starting afresh."""

    def is_warm(self, request: Request) -> bool:
        """Whether it has collected this request's tests."""

    def warm_up(self, request: Request) -> None:
        """Collect the request's tests on unmutated code."""

    def run_warm(self, request: Request, swaps: Sequence[tuple[str, Swap]]) -> Run | None:
        """Run collected tests with functions swapped. Return None when that cannot be done soundly."""

    def cool_down(self) -> None:
        """Forget the collected tests."""

    def stop_processes(self) -> None:
        """End every process that waits for a next run."""


class KeptRunner(Protocol):
    """A runner's process that stays after a run, and runs tests again on the files as they then are."""

    def attempts(self, request: Request) -> list[Request]:
        """Return the request, after any part of it that may fail sooner. Nothing if it needs a fresh process."""

    def run(self, request: Request) -> Run:
        """The run counts only if `Run.is_kept` is set."""

    def control(self, run: Run, request: Request) -> Request | None:
        """Return what must yet pass here, without the edits, for a run's failures to count."""


class Executor(Protocol):
    """A runner, set up in one scratch copy. It starts every process through its launcher."""

    launcher: Launcher

    @property
    def warm(self) -> WarmProcess | None:
        """None if every run needs a fresh process."""

    @property
    def kept(self) -> KeptRunner | None: ...

    def run(self, request: Request, progress: OnProgress | None = None) -> Run: ...

    def start(self, command: str, variables: Mapping[str, str]) -> Child:
        """Start any shell command at the top of the copy, with the environment that tests get."""

    def close(self) -> None: ...


class Runner(Protocol):
    """Knows how one package's tests are run, and makes an executor for each scratch copy."""

    expects: str  # what the test command has to do, for a message
    runs_whole_files: bool  # a selection of tests costs as much as their files
    is_compiled: bool  # a second worker would build it all again, and the first uses every core

    def environment(self) -> Environment: ...

    def toolchain_key(self) -> str:
        """Return a digest of the toolchain and the installed packages, or "" if results must not be cached."""

    def executor(self, workspace: ScratchCopy) -> Executor: ...

    def accept_first_run(self, run: Run) -> bool:
        """Take the first run as the suite's. Return False to have it repeated with the next candidate command."""

    def reproduce(self, tests: Sequence[str]) -> str | None:
        """Return a plain command that runs these tests in the work tree, if there is one."""

    def reads(self, path: str, old: bytes | None, new: bytes | None) -> bool:
        """Whether this edit to a configuration file can alter a run."""
