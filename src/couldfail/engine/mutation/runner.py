"""Judges one mutant in one scratch copy. A kill counts only when the same tests pass without it."""

import contextlib
import signal
from dataclasses import replace

from couldfail.core.errors import NotMeasured
from couldfail.engine.lab.experiments import Lab, Worker, only, require_own_code
from couldfail.engine.mutation.plan import Mutant
from couldfail.engine.mutation.scoring import UNBUILT
from couldfail.engine.mutation.selection import Selector
from couldfail.engine.runners.base import Request, Run, TestResult, file_of
from couldfail.languages.base import Swap

# Above this many files, looking for what a mutant wrote costs more than the mutant.
TIDY_FILES = 3000
LIKELIEST = 12  # tests


class NeedsFreshProcess(Exception):
    """The warm process cannot judge this mutant soundly."""


class MutantRunner:
    def __init__(self, lab: Lab, selector: Selector) -> None:
        self.lab = lab
        self.selector = selector
        self.passing: set[tuple[bool, int, tuple[str, ...]]] = set()
        self.is_mapped = lab.suite.entries is not None
        # What a warm process collects.
        self.whole = only(selector.everything, deadline=lab.deadline, mapping=self.is_mapped)
        self.start_up = max(lab.suite.seconds - selector.seconds(selector.everything), 0.2)
        if lab.runner.runs_whole_files:  # the suite's time holds a first build, and the start of every file
            self.start_up = min(self.start_up, lab.quickest)

    def request(self, tests: list[str], patience: int, warm: bool) -> Request:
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
        self.lab.check_budget()
        whole = replace(self.whole, stall=self.lab.config.stall_seconds)
        swaps: list[tuple[str, Swap]] = []
        if warm and mutant and (swap := mutant.mutation.swap):
            swaps.append((mutant.path, swap))
        # A warm mutant is on disk as well, for subprocesses and for modules that are imported late.
        with worker.workspace.overlaid({mutant.path: mutant.version} if mutant else {}):
            run = worker.executor.run_warm(whole, request, swaps) if warm else worker.executor.run(request)
            if worker.workspace.size < TIDY_FILES:
                worker.workspace.tidy()
        if run is None:
            raise NeedsFreshProcess
        require_own_code(run)
        return run

    def judge(self, worker: Worker, mutant: Mutant, *, warm: bool) -> None:
        tests = self.selector.ordered(mutant)
        if warm and self.selector.reach(mutant).at_import:
            tests = tests[:3]  # only a quick kill can spare it a fresh process
        if warm and len(tests) > 2 * LIKELIEST:  # most die at once, so a long list is not worth sending
            with contextlib.suppress(NeedsFreshProcess):
                if self.attempt(worker, mutant, tests[:LIKELIEST], warm) and mutant.outcome != "survived":
                    return
            mutant.outcome = "not_run"
        is_worth_splitting = len({file_of(test) for test in tests}) > 2 and not self.lab.runner.is_compiled
        if not warm and is_worth_splitting:
            # Collecting is the cost of a fresh process, so the likeliest file goes first, alone.
            likeliest = [test for test in tests if file_of(test) == file_of(tests[0])]
            if self.attempt(worker, mutant, likeliest, warm) and mutant.outcome != "survived":
                return
            mutant.outcome, mutant.confirmed = "not_run", False
        self.settle(worker, mutant, tests, warm=warm)

    def settle(self, worker: Worker, mutant: Mutant, tests: list[str], *, warm: bool) -> None:
        # Tests that depend on their order pass only among all the others, so those that do not go first.
        for _ in range(3):
            known = len(self.selector.needy)
            alone = [test for test in tests if test not in self.selector.needy]
            if alone and self.attempt(worker, mutant, alone, warm):
                if mutant.outcome != "survived" or len(alone) == len(tests):
                    return
                mutant.outcome, mutant.confirmed = "not_run", False
                break
            if len(self.selector.needy) == known:
                break
        mutant.needed_others = True
        if not self.attempt(worker, mutant, self.selector.everything, warm):
            if warm:
                raise NeedsFreshProcess
            mutant.reason = "its tests do not pass when run again on unmutated code"

    def attempt(self, worker: Worker, mutant: Mutant, tests: list[str], warm: bool) -> bool:
        """Set the outcome, unless this selection proves unreliable."""
        patience, was_reset = 1, False
        for _ in range(8):
            request = replace(self.request(tests, patience, warm), trace=(mutant.site,) if warm else ())
            run = self.run(worker, request, mutant, warm)
            watchers = self.selector.reach(mutant).watchers
            mutant.entered = run.entries.seen_by(watchers) if run.entries and run.finished else None
            if run.blocked:
                return self._note_blocked(worker, mutant, request, run.blocked[0], warm)
            if is_clean(run):
                if warm and (mutant.site not in run.reach or self.selector.reach(mutant).at_import):
                    raise NeedsFreshProcess  # the swapped code never ran, or not wherever it would have
                mutant.outcome, mutant.confirmed = "survived", not warm
                return True
            if run.unbuilt and mutant.mutation.fallback and not self.lab.suite.is_traced:
                mutant.mutation = mutant.mutation.fallback
                continue
            if run.unbuilt:
                mutant.unbuilt, mutant.reason = True, UNBUILT
                return True
            witness = next(iter(run.having("failed", "error", "unfinished")), None)
            # The runner may itself import the mutated code, and fall over it before any test.
            is_import_error = not warm and not run.tests and run.status in (1, 2, 4)
            if warm and self.selector.reach(mutant).at_import and not _is_use_of_none(witness):
                raise NeedsFreshProcess
            if run.status == -signal.SIGKILL or not (witness or run.timed_out or is_import_error):
                raise NotMeasured(f"the test process ended with status {run.status} and no result")
            ran = tests[: tests.index(witness.id) + 1] if witness and witness.id in tests else tests[:1]
            if self.lab.runner.runs_whole_files:  # one control then serves every mutant that this file kills
                ran = self._alongside(witness.file if witness else file_of(tests[0]), tests)
            if was_reset:
                worker.services.reset()
            control = self.control(worker, ran, request, patience, warm)
            if control is None:
                # The failure may have come from what an earlier mutant left, and have cleared that away.
                if (
                    self.lab.isolation.is_stateful
                    and not was_reset
                    and is_clean(self.run(worker, request, mutant, warm))
                ):
                    continue
                mutant.outcome = "timeout" if run.timed_out else "killed"
                mutant.killed_by = witness.id if witness else None
                self.selector.note_kill(mutant, ran[-1])
                return True
            if control.timed_out and patience < 25:
                patience *= 5
            elif self.lab.config.setup and not was_reset:
                was_reset = True
                worker.services.reset()
            else:
                if tests is not self.selector.everything:
                    self.selector.needy.update(test.id for test in control.red)
                break
        return False

    def _note_blocked(
        self, worker: Worker, mutant: Mutant, request: Request, refusal: str, warm: bool
    ) -> bool:
        """False: these tests are refused without the mutant too, and may not be among all the others."""
        tests = list(request.tests or ())
        control = self.control(worker, tests, request, 1, warm)
        if control and control.blocked and len(tests) < len(self.selector.everything):
            return False
        mutant.blocked, mutant.reason = refusal, f"it was blocked: {refusal}"
        return True

    def _alongside(self, file: str, tests: list[str]) -> list[str]:
        own = [test for test in self.selector.everything if file_of(test) == file]
        return own if own and not self.lab.runner.is_compiled else self.selector.in_suite_order(tests)

    def control(self, worker: Worker, ran: list[str], like: Request, patience: int, warm: bool) -> Run | None:
        """None when the tests pass on unmutated code; otherwise the run in which they did not."""
        if (warm, patience, tuple(ran)) in self.passing:
            return None
        request = self.request(ran, patience, warm)
        request = request if self.lab.runner.runs_whole_files else replace(request, files=like.files)
        run = self.run(worker, request, None, warm)
        if not is_clean(run) or run.blocked:
            return run
        if not self.lab.isolation.is_stateful:  # else a pass says nothing of the next run
            self.passing.update(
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
    return run.finished and bool(run.tests) and not run.having("failed", "error", "unfinished", "not_run")
