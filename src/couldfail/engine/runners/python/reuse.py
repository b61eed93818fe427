"""Warm runs without a fork: one process runs mutant after mutant, and puts its state back in between.

A process's first run is as good as a fork's. A later one may meet state that could not be put back, so its
failure is checked, and a failure that stays in doubt is tried again as the first run of a new process.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from couldfail.engine.runners.base import Request, Run
from couldfail.engine.runners.launcher import Launcher
from couldfail.engine.runners.python.channel import Server, ServerLost
from couldfail.languages.base import Swap
from couldfail.system import process

Swaps = Sequence[tuple[str, Swap]]

TRIAL_PROCESSES = 8


@dataclass
class Experience:
    """What the reused processes of one launch have shown so far."""

    processes: int = 0
    runs: int = 0
    late_imports: list[str] = field(default_factory=list)  # each process makes them before its first run

    @property
    def is_worthwhile(self) -> bool:
        """A process that lasts for one run costs more than a cold one, which collects only what it needs."""
        return self.processes < TRIAL_PROCESSES or self.runs >= 2 * self.processes


class ReusedProcess(Server):
    """A runner process that has collected the tests, and runs them itself."""

    def __init__(self, start: Callable[[int], process.Child], launcher: Launcher, past: Experience) -> None:
        super().__init__(start)
        self._launcher, self._past = launcher, past
        self._is_new = not past.late_imports
        past.processes += 1

    def run(self, overdue: Callable[[], bool]) -> int | None:
        self._send(b"r")
        self._past.runs += 1
        self.is_reused, self._is_new, self.is_spent = not self._is_new, False, True
        try:
            line = self._line(overdue)
        except ServerLost:  # a crash, or the end of a test's CPU time
            return self._launcher.wait(self._child, overdue)
        if line is None:
            return None
        self.is_spent = line[0] != b"fit"
        self._past.late_imports += [name.decode() for name in line[2:]]
        return int(line[1])


class Controls:
    """Runs tests in the waiting processes, and checks a failure in one that is reused."""

    def __init__(
        self, launcher: Launcher, run: Callable[[Request, Swaps], Run | None], renew: Callable[[], None]
    ) -> None:
        """`run` returns None if a process has ended. `renew` replaces them all."""
        self._launcher, self._run, self._renew = launcher, run, renew
        self._just_passed: tuple[str, ...] = ()  # on unmutated code, in the last run

    def run(self, request: Request, swaps: Swaps) -> Run | None:
        passed_before, self._just_passed = self._just_passed, ()
        run = self._run(request, swaps)
        if run and _passed(run):
            self._just_passed = () if swaps else tuple(run.tests)
            return run
        if (
            not run
            or not run.is_reused
            or (swaps and self._is_mutants_doing(run, request, swaps, passed_before))
        ):
            return run
        if not self._clear_up(run):
            return run
        with self._launcher.workspace.unedited():
            self._renew()
        self._launcher.end_run(keep_files=True)
        return self._run(request, swaps)

    def _is_mutants_doing(
        self, run: Run, request: Request, swaps: Swaps, passed_before: Sequence[str]
    ) -> bool:
        """Whether the failing test passes on unmutated code in this process, both before a failure and after one."""
        failing = next((test.id for test in run.having("failed", "error", "unfinished")), None)
        tests = request.tests or ()
        if failing is None or failing not in tests:
            return False
        if run.timed_out:  # the process is gone
            return failing in passed_before
        for some in dict.fromkeys([(failing,), tests[: tests.index(failing) + 1]]):
            part = replace(request, tests=some)
            if not self._clear_up(run):
                return False
            with self._launcher.workspace.unedited():
                control = self._run(part, ())
            if not (self._clear_up(run) and control and _passed(control)):
                continue
            if failing in passed_before:
                self._just_passed = some
                return True
            again = self._run(part, swaps)
            if again and any(test.id == failing for test in again.red):
                return True
        return False

    def _clear_up(self, run: Run) -> bool:
        """Undo what was written. Return False if something was refused, which `run` then reports."""
        run.blocked += self._launcher.end_run()
        self._launcher.workspace.tidy()
        return not run.blocked


def _passed(run: Run) -> bool:
    return run.finished and run.status == 0 and not run.red
