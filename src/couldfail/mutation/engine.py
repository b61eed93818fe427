"""Runs a set of mutants across the workers: warm where that is sound, else in a fresh process."""

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

from couldfail import process
from couldfail.errors import NotMeasured, OutOfBudget
from couldfail.lab.experiments import Lab, Worker, only
from couldfail.mutation.plan import Mutant
from couldfail.mutation.selection import Selector
from couldfail.mutation.trial import NeedsFreshProcess, Trial

FORK_SECONDS = 0.02


class Engine:
    def __init__(self, lab: Lab, mutants: Sequence[Mutant], selector: Selector) -> None:
        self.lab = lab
        self.mutants = mutants
        self.selector = selector
        self.trial = Trial(lab, self.selector)
        self.is_partial = False
        self._behind_no_cache: set[Mutant] = set()

    def run(self) -> None:
        live = []
        for mutant in self.mutants:
            if self.selector.watchers(mutant):
                live.append(mutant)
            else:
                mutant.outcome = "uncovered"
        warm = [mutant for mutant in live if self._is_worth_swapping(mutant)]
        try:
            self._run_warm(warm)
            fresh = [mutant for mutant in live if mutant.outcome == "not_run"]
            self._share(fresh, len(fresh) * self.trial.start_up / 2, self._judge_fresh)
        except OutOfBudget as error:
            self.is_partial = True
            for mutant in live:
                if mutant.outcome == "not_run":
                    mutant.reason = str(error)

    def confirm(self, mutant: Mutant, *, widely: bool) -> bool:
        """Whether a survivor also survives on disk, in a fresh process. `widely`: under the whole suite."""
        widely |= bool(self.selector.reach(mutant).tests) and mutant not in self._behind_no_cache
        if widely and len(self.selector.ordered(mutant)) < len(self.selector.everything):
            mutant.is_remembered, mutant.confirmed = True, False
        if not mutant.confirmed:
            mutant.outcome = "not_run"
            try:
                self.trial.settle(self.lab.worker(0), mutant, self.selector.ordered(mutant), warm=False)
            except NotMeasured as error:
                mutant.reason = f"it survived, but could not be confirmed: {error}"
                self.is_partial |= isinstance(error, OutOfBudget)
        return mutant.outcome == "survived"

    def _is_worth_swapping(self, mutant: Mutant) -> bool:
        reach = self.selector.reach(mutant)
        # What ran before the fork cannot be changed after it.
        gives_none = bool(reach.tests) and mutant.mutation.operator in ("empty", "return", "value")
        return mutant.mutation.swap is not None and (not reach.at_import or gives_none)

    def _run_warm(self, mutants: list[Mutant]) -> None:
        if not mutants:
            return
        tests = self.selector.everything
        sites = tuple(dict.fromkeys(mutant.site for mutant in mutants))
        request = only(tests, trace=sites, stall=self.lab.config.stall_seconds, deadline=self.lab.deadline)
        warmed: set[int] = set()

        def judge(worker: Worker, mutant: Mutant) -> None:
            if id(worker) not in warmed:
                self.lab.check_budget()
                warmed.add(id(worker))
                worker.bench.warm_up(replace(request, files=None))
            try:
                self.trial.judge(worker, mutant, warm=True)
            except NeedsFreshProcess:
                mutant.outcome = "not_run"

        typical = sum(
            self.selector.seconds(self.selector.ordered(m)[:2]) + FORK_SECONDS for m in mutants[:20]
        )
        survivors: list[Mutant] = []
        try:
            self._share(mutants, typical * len(mutants) / len(mutants[:20]), judge)
        finally:
            # Until caches are ruled out, a survivor is no result.
            survivors = [m for m in mutants if m.outcome == "survived" and not self.selector.is_tiny]
            for mutant in survivors:
                mutant.outcome = "not_run"
        self._find_remembered(survivors)
        remembered = [mutant for mutant in survivors if mutant.is_remembered]
        self._share(remembered, len(remembered) * self.selector.seconds(tests), judge)

    def _find_remembered(self, survivors: list[Mutant]) -> None:
        """A test that runs a statement the first time and not the second has met a cache, and
        then any later test may see the mutant without running it."""
        if not survivors:
            return
        samples = {mutant: self.selector.samples(mutant) for mutant in survivors}
        tests = self.selector.in_suite_order({test for tests in samples.values() for test in tests})
        twice = [test for test in tests for _ in range(2)]
        request = replace(self.trial.request(twice, 10, warm=True), stop_at_first=False)
        try:
            run = self.trial.run(self.lab.worker(0), request, None, warm=True) if tests else None
        except NeedsFreshProcess:
            return
        for mutant, own in samples.items():
            again = run.reach[mutant.site].tests if run and mutant.site in run.reach else set()
            mutant.is_remembered = not again.issuperset(own) or bool(run and not run.finished)
            if not mutant.is_remembered:
                self._behind_no_cache.add(mutant)
                mutant.outcome = "survived"

    def _judge_fresh(self, worker: Worker, mutant: Mutant) -> None:
        self.trial.judge(worker, mutant, warm=False)

    def _share(self, mutants: list[Mutant], seconds: float, job: Callable[[Worker, Mutant], None]) -> None:
        """Do a job on each mutant. `seconds` estimates them all, as a worker must earn its start-up."""
        jobs = self.lab.config.jobs or _cores()
        wanted = int(seconds / max(2 * self.trial.start_up, 1.0))
        queue = deque(mutants)
        errors: list[BaseException] = []

        def work(worker: Worker) -> None:
            while queue and not errors:
                try:
                    mutant = queue.popleft()
                except IndexError:
                    return
                try:
                    job(worker, mutant)
                except OutOfBudget as error:
                    errors.append(error)
                except NotMeasured as error:
                    mutant.outcome, mutant.reason = "not_run", str(error)
                except BaseException as error:
                    errors.append(error)
                if self.lab.progress:
                    self.lab.progress(sum(m.outcome != "not_run" for m in self.mutants), len(self.mutants))

        workers = [self.lab.worker(n) for n in range(max(1, min(jobs, wanted, len(mutants))))]
        threads = [threading.Thread(target=work, args=(worker,), daemon=True) for worker in workers]
        try:
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
        except BaseException as error:
            errors.append(error)
            with process.stopping():
                for thread in threads:
                    if thread.is_alive():
                        thread.join(5)
            raise
        if errors:
            raise errors[0]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
