"""Keeps Vitest or Jest waiting after a run, so that the next one does not start the test command again.

Edits stay on disk. The runner compiles again only the files that changed, and each test file loads its modules
anew, so an edit to code that runs at import counts like any other.
"""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from msgspec import Struct

from couldfail.change.roles import Role
from couldfail.core.ecosystems import JAVASCRIPT
from couldfail.engine.runners import event_lines
from couldfail.engine.runners.base import Request, Run, file_of
from couldfail.engine.runners.common.executor import CommandExecutor
from couldfail.system.process import Child
from couldfail.system.sandbox.rules import Confinement

POLL_SECONDS = 0.01
LIKELIEST = 12  # tests, which get a run of their own
WORTH_A_SHORTLIST = 0.5  # seconds that the other tests take


class Answer(Struct):
    """The event with which the runner ends a run and starts to wait."""

    kind: str
    status: int = 0
    held: list[str] = []  # the project's files that the runner itself has loaded, and will not load again
    saw_edits: bool = False  # the tests loaded an edited file


class WarmRunner:
    def __init__(self, executor: CommandExecutor, suits_command: Callable[[], bool]) -> None:
        """`suits_command` says whether one process of the runner can stand for the test command."""
        self._suits_command = suits_command
        self._executor, self._runner, self._workspace = executor, executor.runner, executor.workspace
        self._child: Child | None = None
        self._rules: Confinement | None = None  # that the process started with
        self._answer: Answer | None = None
        self._passed: set[str] = set()  # the tests that have passed in this process, on unedited code
        self._passed_alone: set[frozenset[str]] = (
            set()
        )  # and those that passed without the rest of their file
        self._bell = self._workspace.folder / "bell"
        self._ringer: int | None = None
        executor.closing.callback(self.stop)

    def can_stay(self, request: Request) -> bool:
        """Whether a run only picks tests, and differs from others in nothing but the text of some modules."""
        plain = Request(
            tests=request.tests,
            files=request.files,
            keep_order=request.keep_order,
            stop_at_first=request.stop_at_first,
            is_fresh=request.is_fresh,
            skips_others=request.skips_others,
            mapping=request.mapping,
            limits=request.limits,
            patience=request.patience,
            stall=request.stall,
        )
        return request == plain and self._suits_command() and all(map(self._is_module, self._edited))

    @property
    def _edited(self) -> list[str]:
        return self._workspace.edited

    def _is_module(self, path: str) -> bool:
        change = self._runner.change
        return (
            path.endswith(JAVASCRIPT.suffixes)
            and not path.endswith((".d.ts", "css"))
            and change.role(path) in (Role.SOURCE, Role.TEST)
            and path in change.paths("new")
            and (self._workspace.tree / path).is_file()
        )

    def order(self, request: Request) -> dict[str, object]:
        """Return what the probe needs to know."""
        if not self.can_stay(request):
            return {}
        # Only a failure that was asked about may end a run.
        bails = request.stop_at_first and (request.skips_others or self._is_for_whole_files(request))
        names = _name_pattern(request.tests or ()) if request.skips_others else None
        return {"bell": str(self._bell), "edited": self._edited, "bails": bails, "names": names}

    def _is_for_whole_files(self, request: Request) -> bool:
        assert self._runner.suite
        wanted = set(request.tests or ())
        files = set(map(file_of, wanted))
        others = (test for test in self._runner.suite.tests.values() if test.id not in wanted)
        return all(test.outcome == "skipped" for test in others if test.file in files)

    def start(self, request: Request, env: Mapping[str, str]) -> int | None:
        """Run the test command afresh, and leave its runner waiting if it agrees to."""
        self._rules, self._passed, self._passed_alone = self._executor.launcher.rules(), set(), set()
        self._bell.unlink(missing_ok=True)
        os.mkfifo(self._bell)
        self._ringer = os.open(self._bell, os.O_RDWR)
        self._child = self._executor.start_tests(request, env)
        status = self._wait(request)
        if self._answer and not set(self._edited).isdisjoint(self._answer.held):
            self.stop()
        return status

    def stop(self) -> None:
        if self._ringer is not None:
            os.close(self._ringer)  # which ends a runner that waits
        child, self._child, self._ringer = self._child, None, None
        if child:
            child.stop()

    def _wait(self, request: Request) -> int | None:
        child = self._child
        assert child
        is_overdue, self._answer = self._executor.watch(request), None
        try:
            while child.wait(POLL_SECONDS) is None and not is_overdue():
                if answer := self._read_answer():
                    self._answer = answer
                    return answer.status
            return self._executor.wait(child, request, is_overdue)
        finally:
            if not self._answer:
                self.stop()

    def _read_answer(self) -> Answer | None:
        if not self._executor.count(b'"kind":"waiting"'):
            return None
        sent = event_lines.decode(self._executor.events.read_bytes(), Answer)
        return next((event for event in sent if event.kind == "waiting"), None)

    def attempts(self, request: Request) -> list[Request]:
        if not self._is_ready(request):
            return []
        if not (request.stop_at_first and request.tests and self._edited):
            return [request]
        file = file_of(request.tests[0])
        likeliest = tuple(test for test in request.tests if file_of(test) == file)[:LIKELIEST]
        own = (test for test in request.tests if file_of(test) == file and test not in likeliest)
        if sum(self._seconds(own)) < WORTH_A_SHORTLIST:
            return [request]
        return [replace(request, tests=likeliest, files=(file,), skips_others=True), request]

    def _seconds(self, tests: Iterable[str]) -> list[float]:
        assert self._runner.suite
        known = self._runner.suite.tests
        return [known[test].seconds for test in tests if test in known]

    def _is_ready(self, request: Request) -> bool:
        return bool(
            self._child
            and self._answer
            and not request.is_fresh
            and self.can_stay(request)
            and set(self._edited).isdisjoint(self._answer.held)
            and self._child.wait(0) is None
        )

    def run(self, request: Request) -> Run:
        if not self._is_ready(request) or self._rules != self._executor.launcher.rules():
            return Run()
        # A stall here decides nothing, and the fresh run that follows has the whole time.
        slowest = max(self._seconds(request.tests or ()), default=request.stall)
        stall = min(request.stall, max(request.stall / 4, 4 + 3 * slowest))
        run = self._executor.run_with(replace(request, stall=stall), self._ring)
        if run.red:  # a test that was under way in another file was cut short
            run.tests = {name: test for name, test in run.tests.items() if test.outcome != "unfinished"}
        run.is_kept = self._is_sound(request, run)
        self.note_passes(run, request)
        return run

    def _ring(self, request: Request, env: Mapping[str, str]) -> int | None:
        assert self._ringer is not None
        os.write(self._ringer, b"\n")
        return self._wait(request)

    def note_passes(self, run: Run, request: Request) -> None:
        if self._child and not self._edited and not run.red:
            passed = frozenset(test.id for test in run.having("passed", "xfailed"))
            if request.skips_others:
                self._passed_alone.add(passed)
            else:
                self._passed |= passed

    def _is_sound(self, request: Request, run: Run) -> bool:
        """Whether a fresh process is sure to agree, provided that the tests which failed pass without the edits."""
        assert self._runner.suite
        if not (self._answer and run.finished) or any(test.is_file for test in run.tests.values()):
            return False
        usable = {test.id for test in self._runner.suite.having("passed", "xfailed")}
        if run.red:
            return bool(self._edited) and usable.issuperset(test.id for test in run.red)
        passed = {test.id for test in run.having("passed", "xfailed")}
        expected = usable.intersection(request.tests) if request.tests else passed
        is_whole = bool(passed) and passed >= expected and not run.having("unfinished")
        return is_whole and (self._answer.saw_edits or not self._edited)

    def control(self, run: Run, request: Request) -> Request | None:
        assert self._runner.suite
        if request.skips_others:
            ran = frozenset(test.id for test in run.having("passed", "xfailed", "failed", "error"))
            is_known = not run.red or ran in self._passed_alone
            return None if is_known else replace(request, tests=tuple(sorted(ran)))
        if not (files := {test.file for test in run.red if test.id not in self._passed}):
            return None
        usable = self._runner.suite.having("passed", "xfailed")
        asked = (test.id for test in usable if test.file in files)
        tests = tuple(test for test in asked if request.tests is None or test in request.tests)
        return replace(request, tests=tests, files=tuple(sorted(files)), stop_at_first=False)


def _name_pattern(tests: Iterable[str]) -> str:
    """A pattern for these tests' full titles. An id joins titles with dots, and a runner with ` ` or ` > `."""
    names = set()
    for test in tests:
        name = test.partition("::")[2]
        row = re.fullmatch(r"(?s).*?\[(.*?)\](\[\d+\])?", name)
        names |= {name, re.sub(r"\[\d+\]$", "", name), *([row[1]] if row else [])}
    return (
        "(^| )("
        + "|".join("[. >]+".join(map(re.escape, re.split(r"\.+", name))) for name in sorted(names))
        + ")$"
    )
