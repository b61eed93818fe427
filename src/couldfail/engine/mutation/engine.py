"""Runs a set of mutants across the workers: warm where that is sound, else in a fresh process."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from couldfail.core.errors import NotMeasured, OutOfBudget
from couldfail.engine.lab.lab import Lab, Worker
from couldfail.engine.mutation import hidden
from couldfail.engine.mutation.cache import MutantCache
from couldfail.engine.mutation.plan import Mutant
from couldfail.engine.mutation.runner import MutantRunner, NeedsFreshProcess
from couldfail.engine.mutation.selection import Selector
from couldfail.engine.mutation.triage import LEFT_OUT, Triage, in_order
from couldfail.engine.mutation.workers import share

FORK_SECONDS = 0.02


class MutationEngine:
    def __init__(
        self, lab: Lab, mutants: Sequence[Mutant], selector: Selector, triage: Triage | None = None
    ) -> None:
        """With a `triage`, the mutants that it does not need are left out."""
        self.lab = lab
        self.mutants = mutants
        self.selector = selector
        self.triage = triage
        self.runner = MutantRunner(lab, self.selector)
        self.cache = MutantCache(lab, selector)
        self.is_partial = False
        self._judged: set[Mutant] = set()

    def run(self) -> None:
        live = []
        for mutant in in_order(self.mutants) if self.triage else self.mutants:
            if self.selector.tests_for(mutant):
                live.append(mutant)
            else:
                mutant.outcome = "uncovered"
        self.cache.load_outcomes(live)
        live = [mutant for mutant in live if not mutant.cached]
        if live:
            self.lab.isolation.confinement()  # say once that there is none, and not for each mutant
        self._judged = set(self.mutants) - set(live)
        sites = (mutant.site for mutant in live if self._is_worth_swapping(mutant))
        self.runner.whole = replace(
            self.runner.whole, trace=tuple(dict.fromkeys([*self.lab.watched, *sites]))
        )
        self._run(live)

    def catch_up(self) -> None:
        """Run those that were left out and are needed after all, as a survivor has since been killed."""
        self._run([mutant for mutant in in_order(self.mutants) if mutant.reason == LEFT_OUT])

    def _run(self, live: list[Mutant]) -> None:
        try:
            self._judge_all([mutant for mutant in live if self._is_worth_swapping(mutant)], warm=True)
            self._judge_all([m for m in live if m.outcome == "not_run" and not m.blocked], warm=False)
            self._retry_survivors(live)
            for mutant in (mutant for mutant in live if mutant.outcome == "survived"):
                self.cache.save(mutant)  # only now is that certain
        except OutOfBudget as error:
            for mutant in (mutant for mutant in live if mutant.outcome == "survived" and mutant.is_in_doubt):
                mutant.outcome = "not_run"
            missed = [m for m in live if m.outcome == "not_run" and not m.blocked and self._is_needed(m)]
            self.is_partial |= bool(missed) or any(mutant.outcome == "survived" for mutant in live)
            for mutant in missed:
                mutant.reason = str(error)

    def _is_needed(self, mutant: Mutant) -> bool:
        """One that has begun to be judged is seen through."""
        is_needed = not self.triage or mutant in self._judged or self.triage.is_needed(mutant)
        if not is_needed or mutant.reason == LEFT_OUT:
            mutant.reason = None if is_needed else LEFT_OUT
        return is_needed

    def confirm(self, mutant: Mutant, *, widely: bool) -> bool:
        """Whether a survivor also survives on disk, in a fresh process. `widely`: under the whole suite."""
        if (
            widely
            and not (mutant.cached and mutant.confirmed)
            and self._can_afford_the_suite
            and self._narrow_survivors([mutant])
        ):
            mutant.needs_whole_suite, mutant.confirmed = True, False
        if not mutant.confirmed:
            mutant.outcome, mutant.cached, mutant.needs_fresh_process = "not_run", False, True
            # One that a warm run of the whole suite has passed need only show that the swap was faithful.
            tests = self.selector.ordered(mutant) if widely else self.selector.watching(mutant)
            try:
                self.runner.settle(self.lab.worker(0), mutant, tests, warm=False)
                self.cache.save(mutant)
            except NotMeasured as error:
                mutant.reason = f"it survived, but could not be confirmed: {error}"
                self.is_partial |= isinstance(error, OutOfBudget)
        return mutant.outcome == "survived"

    def _retry_survivors(self, mutants: list[Mutant]) -> None:
        """Try afresh those that other tests may notice, or that may owe their survival to a reused process."""
        doubted = [mutant for mutant in mutants if mutant.outcome == "survived" and mutant.is_in_doubt]
        if self._can_afford_the_suite:
            survivors = list(dict.fromkeys([*self._narrow_survivors(mutants), *doubted]))
            suspects = hidden.seen_by_others(self.runner, survivors)
            for mutant in doubted:
                mutant.is_in_doubt = False
            self._judge_by_whole_suite(suspects, warm=False)
        else:
            for mutant in doubted:
                mutant.outcome = "not_run"
            self._judge_all(doubted, warm=False)

    @property
    def _can_afford_the_suite(self) -> bool:
        """A further run of everything must not eat the budget that the survivors' own tests need."""
        return self.selector.seconds(self.selector.everything) < self.lab.config.budget / 6

    def _is_worth_swapping(self, mutant: Mutant) -> bool:
        reach = self.selector.reach(mutant)
        # What ran before the fork cannot be changed after it.
        gives_none = bool(reach.tests) and mutant.mutation.operator in ("empty", "return", "value")
        return mutant.mutation.build_swap is not None and (not reach.at_import or gives_none)

    def _narrow_survivors(self, mutants: list[Mutant]) -> list[Mutant]:
        """Return the survivors that only a part of the suite has run on."""
        everything = len(self.selector.everything)
        return [m for m in mutants if m.outcome == "survived" and self.selector.size(m) < everything]

    def _judge_all(self, mutants: list[Mutant], *, warm: bool) -> None:
        """Judge mutants by their own tests, and by the whole suite where a cache may hide one from those."""
        if not any(map(self._is_needed, mutants)):
            return
        sample = mutants[:20]
        overhead = FORK_SECONDS if warm else self.runner.start_up / 2
        each = sum(self.selector.seconds(self.selector.ordered(m)[:2]) + overhead for m in sample) / (
            len(sample) or 1
        )
        try:
            share(self.runner, mutants, each * len(mutants), partial(self._judge, warm=warm))
        finally:
            survivors = self._narrow_survivors(mutants)
            for mutant in survivors:
                mutant.outcome = "not_run"  # until caches are ruled out, a survivor is no result
        if len(survivors) == 1 and self._can_afford_the_suite and self._has_slow_tests(survivors[0]):
            self._judge_by_whole_suite(survivors, warm=False)  # it will have to face that in any case
            return
        try:
            cached = hidden.behind_a_cache(self.runner, survivors, warm=warm)
        except NeedsFreshProcess:
            return
        for mutant in survivors:
            mutant.outcome = "survived"
        self._judge_by_whole_suite(cached, warm=warm)

    def _has_slow_tests(self, mutant: Mutant) -> bool:
        selector = self.selector
        return selector.seconds(selector.samples(mutant)) > selector.seconds(selector.everything) / 10

    def _judge_by_whole_suite(self, mutants: list[Mutant], *, warm: bool) -> None:
        for mutant in mutants:
            mutant.outcome, mutant.confirmed, mutant.needs_whole_suite = "not_run", False, True
        seconds = len(mutants) * self.selector.seconds(self.selector.everything)
        share(self.runner, mutants, seconds, partial(self._judge, warm=warm))

    def _judge(self, worker: Worker, mutant: Mutant, *, warm: bool) -> None:
        if not self._is_needed(mutant):
            return
        try:
            self.runner.judge(worker, mutant, warm=warm)
        except NeedsFreshProcess:
            mutant.outcome = "not_run"
        except OutOfBudget:
            raise
        except NotMeasured as error:
            mutant.outcome, mutant.reason = "not_run", str(error)
        if mutant.is_noticed:
            self.cache.save(mutant)
        if mutant.outcome != "not_run":
            self._judged.add(mutant)
        if self.lab.progress:
            self.lab.progress(len(self._judged), len(self.mutants))
