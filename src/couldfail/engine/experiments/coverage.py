"""Which tests run each changed statement, including those that run where tracing cannot see them.

Tracing misses a child process that is killed, and a function that is sent elsewhere as text. So before a
function is called untested, it is emptied: if a test then fails, that test does depend on it.
"""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from couldfail.change.files import Change
from couldfail.core.errors import NotMeasured
from couldfail.engine.experiments import oracles
from couldfail.engine.experiments.base import experiment
from couldfail.engine.experiments.hash_order import unreliable_tests
from couldfail.engine.experiments.unreviewed import unreviewed_tests
from couldfail.engine.lab.lab import Lab
from couldfail.engine.mutation.plan import Mutant, is_hand_written
from couldfail.engine.mutation.runner import MutantRunner
from couldfail.engine.mutation.selection import Selector
from couldfail.engine.runners.base import Site, StatementCoverage, TestResult
from couldfail.languages.base import Function, Spot


def watched(change: Change) -> Iterator[Site]:
    """The changed statements and function entries, which the suite's run is to trace."""
    for path, edits in change.edits.items():
        yield from (Site(path, statement.spot) for statement in edits.statements)
        yield from (Site(path, function.entry) for function in edits.functions if function.body)


@dataclass(frozen=True)
class Coverage:
    sites: dict[Site, StatementCoverage]
    results: Mapping[str, TestResult]

    def at(self, site: Site) -> StatementCoverage:
        return self.sites.get(site) or StatementCoverage()

    def tests_running(self, path: str, spot: Spot) -> set[str]:
        """The tests that ran a statement. A test that is expected to fail is no evidence."""
        return {
            test for test in self.at(Site(path, spot)).watchers if self.results[test].outcome != "xfailed"
        }


@experiment
def measure_coverage(lab: Lab) -> Coverage:
    coverage = Coverage(dict(lab.suite.reach), lab.suite.tests)
    for site, reach in lab.suite.reach.items() if (marked := unreviewed_tests(lab)) else ():
        coverage.sites[site] = replace(reach, tests=reach.tests - marked, sharers=reach.sharers - marked)
    if lab.suite.is_traced:
        with contextlib.suppress(NotMeasured):
            _add_unseen_calls(lab, coverage)
    return coverage


def _add_unseen_calls(lab: Lab, coverage: Coverage) -> None:
    """Add the functions that tests depend on unseen, as code that may have run and that mutants must judge."""
    new_tests = oracles.new_test_ids(lab)
    passed = {test.id for test in lab.suite.having("passed")}
    tests = passed if lab.suite.seconds < lab.config.budget / 10 else passed & new_tests
    for mutant in _emptied(lab, coverage) if tests else ():
        selector = Selector(
            lab, {mutant.site: StatementCoverage(sharers=tests)}, new_tests, unreliable_tests(lab)
        )
        MutantRunner(lab, selector).settle(lab.worker(0), mutant, selector.ordered(mutant), warm=False)
        if mutant.outcome != "killed":
            return  # one untested function decides the verdict, and each try costs a run of the tests
        # The file was loaded unseen too, so nothing is known about its top level either.
        for statement in lab.change.edits[mutant.path].statements:
            if statement.function is None or _is_within(statement.function, mutant.function):
                _add(coverage, Site(mutant.path, statement.spot), tests)
        for function in lab.change.edits[mutant.path].functions:
            if _is_within(function, mutant.function):
                _add(coverage, Site(mutant.path, function.entry), tests)


def _emptied(lab: Lab, coverage: Coverage) -> Iterator[Mutant]:
    """For each changed function that no test was seen to run, a mutant that empties it."""
    for path, edits in lab.change.edits.items():
        file = lab.change.file(path)
        if not file or not file.new or not file.measurable or not is_hand_written(lab.change, path):
            continue
        for function in edits.functions:
            is_idle = not function.cosmetic and not coverage.tests_running(path, function.entry)
            if is_idle and (mutation := file.measurable.empty(file.new.data, function)):
                yield Mutant(file.new, Site(path, function.entry), function, mutation)


def _is_within(inner: Function | None, outer: Function | None) -> bool:
    return inner is not None and (inner is outer or _is_within(inner.outer, outer))


def _add(coverage: Coverage, site: Site, tests: set[str]) -> None:
    if not coverage.at(site).watchers:
        coverage.sites[site] = StatementCoverage(sharers=set(tests), is_guess=True)
