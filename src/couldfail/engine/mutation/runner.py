"""Judges one mutant in one scratch copy. A kill counts only when the same tests pass without it."""

import contextlib
import signal
from dataclasses import replace

from couldfail.core.errors import NotMeasured
from couldfail.engine.lab.lab import Lab, Worker, only, require_own_code
from couldfail.engine.mutation.plan import Mutant
from couldfail.engine.mutation.scoring import UNBUILT
from couldfail.engine.mutation.selection import Selector
from couldfail.engine.runners.base import Request, Run, TestResult, file_of
from couldfail.languages.base import Swap

# Above this many files, looking for what a mutant wrote costs more than the mutant.
TIDY_FILES = 3000
LIKELIEST = 12  # tests
MOST_SELECTIONS = 3  # of tests for one mutant, each without those that proved to depend on others
MOST_TRIES = 8  # of one selection
HEADROOM = 2  # a timeout counts only if the unmutated code needs less than the limit divided by this
MOST_PATIENCE = 25  # the factor by which time limits may grow


class NeedsFreshProcess(Exception):
    """The warm process cannot judge this mutant soundly."""


class MutantRunner:
    def __init__(self, lab: Lab, selector: Selector) -> None:
        self.lab = lab
        self.selector = selector
        # The controls that passed: whether warm, with which patience, and of which tests.
        self._passed_controls: set[tuple[bool, float, tuple[str, ...]]] = set()
        self.is_mapped = lab.collected.mapping
        self.whole = lab.collected
        self.start_up = max(lab.suite.seconds - selector.seconds(selector.everything), 0.2)
        if lab.runner.runs_whole_files:  # the suite's time holds a first build, and the start of every file
            self.start_up = min(self.start_up, lab.quickest)

    def request(self, tests: list[str], patience: float, warm: bool) -> Request:
        """Return a request that stops at the first failure, with its time limits multiplied by `patience`."""
        stall = self.selector.stall(tests, patience) + (0 if warm else 3 * self.start_up)
        limits = self.selector.limits(tests, patience)
        if self.lab.suite.footprint.databases:
            stall += 3 * self.start_up  # each run first clones its databases
        return only(
            tests,
            stop_at_first=True,
            mapping=self.is_mapped,
            limits=limits,
            stall=stall,
            deadline=self.lab.deadline,
        )

    def run(self, worker: Worker, request: Request, mutant: Mutant | None, warm: bool) -> Run:
        """Run tests on a mutant, or on unmutated code, and put the scratch copy back."""
        self.lab.check_budget()
        request = replace(request, is_fresh=bool(mutant and mutant.needs_fresh_process))
        swaps: list[tuple[str, Swap]] = []
        if warm and mutant and (swap := mutant.mutation.swap):
            swaps.append((mutant.path, swap))
        # A warm mutant is on disk as well, for subprocesses and for modules that are imported late.
        with worker.workspace.overlaid({mutant.path: mutant.version} if mutant else {}):
            run = (
                worker.executor.run_warm(self.whole, request, swaps) if warm else worker.executor.run(request)
            )
            if worker.workspace.size < TIDY_FILES:
                worker.workspace.tidy()
        if run is None:
            raise NeedsFreshProcess
        require_own_code(run)
        return run

    def judge(self, worker: Worker, mutant: Mutant, *, warm: bool) -> None:
        """Set a mutant's outcome. Where that saves time, its likeliest killers get a run of their own first."""
        tests = self.selector.ordered(mutant)
        if warm and self.selector.reach(mutant).at_import:
            tests = tests[:3]  # only a quick kill can spare it a fresh process
        if warm and len(tests) > 2 * LIKELIEST:  # most die at once, so a long list is not worth sending
            with contextlib.suppress(NeedsFreshProcess):
                if self.attempt(worker, mutant, tests[:LIKELIEST], warm) and mutant.outcome != "survived":
                    return
            mutant.outcome = "not_run"
        is_worth_splitting = len({file_of(test) for test in tests}) > 2 and not self.lab.runner.is_compiled
        if not warm and is_worth_splitting and not mutant.needs_whole_suite:
            # Collecting is the cost of a fresh process, so the likeliest file goes first, alone.
            likeliest = [test for test in tests if file_of(test) == file_of(tests[0])]
            if self.attempt(worker, mutant, likeliest, warm) and mutant.outcome != "survived":
                return
            mutant.outcome, mutant.confirmed = "not_run", False
        self.settle(worker, mutant, tests, warm=warm)

    def settle(self, worker: Worker, mutant: Mutant, tests: list[str], *, warm: bool) -> None:
        """Set a mutant's outcome by these tests, or by the whole suite if some of them pass only within it."""
        if self._settle_by_independent_tests(worker, mutant, tests, warm):
            return
        mutant.needed_others = True
        if self.attempt(worker, mutant, self.selector.everything, warm):
            return
        if warm:
            raise NeedsFreshProcess
        mutant.reason = "its tests do not pass when run again on unmutated code"

    def _settle_by_independent_tests(
        self, worker: Worker, mutant: Mutant, tests: list[str], warm: bool
    ) -> bool:
        """Try those that do not depend on the rest of the suite, and return whether they decide the outcome."""
        order_dependent = self.selector.order_dependent
        for _ in range(MOST_SELECTIONS):
            known = len(order_dependent)
            independent = [test for test in tests if test not in order_dependent]
            if independent and self.attempt(worker, mutant, independent, warm):
                if mutant.outcome == "survived" and len(independent) < len(tests):
                    mutant.outcome, mutant.confirmed = "not_run", False  # one of the others may kill it
                    return False
                return True
            if len(order_dependent) == known:  # no further test can be left out
                return False
        return False

    def attempt(self, worker: Worker, mutant: Mutant, tests: list[str], warm: bool) -> bool:
        """Run these tests on a mutant and set its outcome. Return False if they fail without the mutant too.

        A failure is checked by a control: the same tests on unmutated code. If that fails as well, both runs
        are repeated, with more time after a timeout, or else after restarting the project's services.
        """
        patience, resets_services = 1, False
        for _ in range(MOST_TRIES):
            request = replace(self.request(tests, patience, warm), trace=(mutant.site,) if warm else ())
            run = self.run(worker, request, mutant, warm)
            self._note_entered(mutant, run)
            if run.blocked:
                return self._note_blocked(worker, mutant, request, run.blocked[0], warm)
            if is_clean(run):
                self._note_survival(mutant, run, warm)
                return True
            if run.unbuilt:
                if self._use_fallback(mutant):
                    continue
                mutant.unbuilt, mutant.reason = True, UNBUILT
                return True

            killer = self._failing_test(mutant, run, warm)
            control_tests = self._control_tests(killer, tests)
            if resets_services:
                worker.services.reset()
            allowed = patience / HEADROOM if run.timed_out else patience
            is_controlled = run.is_kept and not self.lab.isolation.is_stateful
            control = (
                None if is_controlled else self._failed_control(worker, control_tests, request, allowed, warm)
            )
            if control is None:
                if not resets_services and self._failed_on_leftovers(worker, request, mutant, warm):
                    continue
                self._note_kill(mutant, run, killer, control_tests[-1])
                return True

            if control.timed_out and patience < MOST_PATIENCE:
                patience *= 5
            elif self.lab.config.setup and not resets_services:
                resets_services = True
                worker.services.reset()
            else:
                self._note_order_dependence(tests, control)
                return False
        return False

    def _note_entered(self, mutant: Mutant, run: Run) -> None:
        tests = self.selector.reach(mutant).watchers
        mutant.entered = run.entries.seen_by(tests) if run.entries and run.finished else None

    def _note_survival(self, mutant: Mutant, run: Run, warm: bool) -> None:
        if warm and (mutant.site not in run.reach or self.selector.reach(mutant).at_import):
            raise NeedsFreshProcess  # the swapped code never ran, or not wherever it would have
        mutant.outcome, mutant.confirmed = "survived", not (warm or run.is_kept)
        mutant.is_in_doubt = run.is_reused

    def _note_kill(self, mutant: Mutant, run: Run, killer: TestResult | None, last_test: str) -> None:
        mutant.outcome = "timeout" if run.timed_out else "killed"
        mutant.killed_by = killer.id if killer else None
        self.selector.note_kill(mutant, last_test)

    def _note_order_dependence(self, tests: list[str], control: Run) -> None:
        if tests is not self.selector.everything:
            self.selector.order_dependent.update(test.id for test in control.red)

    def _use_fallback(self, mutant: Mutant) -> bool:
        """Replace a mutation that does not compile with its simpler form, and return whether that was done."""
        if not mutant.mutation.fallback or self.lab.suite.is_traced:
            return False
        mutant.mutation = mutant.mutation.fallback
        return True

    def _failing_test(self, mutant: Mutant, run: Run, warm: bool) -> TestResult | None:
        """Return the first test that failed, or None if the run timed out or crashed before any test.

        Raise if the failure says nothing about the mutant.
        """
        failing = next(iter(run.having("failed", "error", "unfinished")), None)
        if warm and self.selector.reach(mutant).at_import and not _is_use_of_none(failing):
            raise NeedsFreshProcess
        # The runner may itself import the mutated code, and fall over it before any test.
        is_import_error = not warm and not run.tests and run.status in (1, 2, 4)
        if run.status == -signal.SIGKILL or not (failing or run.timed_out or is_import_error):
            raise NotMeasured(f"the test process ended with status {run.status} and no result")
        return failing

    def _control_tests(self, failing: TestResult | None, tests: list[str]) -> list[str]:
        """Return the tests that must pass without the mutant for this failure to count."""
        if not self.lab.runner.runs_whole_files:
            return tests[: tests.index(failing.id) + 1] if failing and failing.id in tests else tests[:1]
        # One control of the whole file serves every mutant that this file kills.
        file = failing.file if failing else file_of(tests[0])
        own = [test for test in self.selector.everything if file_of(test) == file]
        return own if own and not self.lab.runner.is_compiled else self.selector.in_suite_order(tests)

    def _failed_on_leftovers(self, worker: Worker, request: Request, mutant: Mutant, warm: bool) -> bool:
        """Whether the tests pass on a second run, as they do if an earlier mutant had left state behind."""
        return self.lab.isolation.is_stateful and is_clean(self.run(worker, request, mutant, warm))

    def _note_blocked(
        self, worker: Worker, mutant: Mutant, request: Request, refusal: str, warm: bool
    ) -> bool:
        """Record that confinement stopped the mutant. Return False instead if it also stops these tests on
        unmutated code, since it may let them run within the whole suite."""
        tests = list(request.tests or ())
        control = self._failed_control(worker, tests, request, 1, warm)
        if control and control.blocked and len(tests) < len(self.selector.everything):
            return False
        mutant.blocked, mutant.reason = refusal, f"it was blocked: {refusal}"
        return True

    def _failed_control(
        self, worker: Worker, ran: list[str], like: Request, patience: float, warm: bool
    ) -> Run | None:
        """Run tests on unmutated code. Return the run if they fail, and None if they pass."""
        if (warm, patience, tuple(ran)) in self._passed_controls:
            return None
        request = self.request(ran, patience, warm)
        request = request if self.lab.runner.runs_whole_files else replace(request, files=like.files)
        run = self.run(worker, request, None, warm)
        if not is_clean(run) or run.blocked:
            return run
        if not self.lab.isolation.is_stateful:  # else a pass says nothing of the next run
            self._passed_controls.update(
                (warm, patience, tuple(ran[:end])) for end in range(max(len(ran) - 50, 1), len(ran) + 1)
            )
        return None


def _is_use_of_none(witness: TestResult | None) -> bool:
    """What an import computed before the swap is unmutated, so a test may fail merely by comparing
    the two. A crash on the mutant's own `None` is the one failure that cannot come from that."""
    return bool(
        witness
        and witness.kind in ("wrong_type", "missing_attribute", "missing_member")
        and "NoneType" in witness.message
    )


def is_clean(run: Run) -> bool:
    """Whether a run came to its end, ran some tests, and none of them failed."""
    return run.finished and bool(run.tests) and not run.having("failed", "error", "unfinished", "not_run")
