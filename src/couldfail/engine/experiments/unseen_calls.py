"""Finds the changed functions that tests run where coverage cannot see them.

Coverage misses a child process that is killed, and a function that is sent elsewhere as text. So before a
function is called untested, it is emptied: if a test then fails, that test does depend on it.
"""

from collections.abc import Callable, Iterator

from couldfail.core.errors import NotMeasured
from couldfail.engine.lab.experiments import Lab
from couldfail.engine.mutation.plan import Mutant, is_hand_written
from couldfail.engine.mutation.runner import MutantRunner
from couldfail.engine.mutation.selection import Selector
from couldfail.engine.runners.base import Site, StatementCoverage
from couldfail.languages.base import Function, Spot


def credit(lab: Lab, new_tests: set[str], is_run: Callable[[str, Spot], object]) -> None:
    """Add such functions to the suite's coverage, as code that may have run and that mutants must judge."""
    passed = {test.id for test in lab.suite.having("passed")}
    tests = passed if lab.suite.seconds < lab.config.budget / 10 else passed & new_tests
    for mutant in _emptied(lab, is_run) if tests else ():
        selector = Selector(lab, {mutant.site: StatementCoverage(sharers=tests)}, new_tests)
        try:
            MutantRunner(lab, selector).judge(lab.worker(0), mutant, warm=False)
        except NotMeasured:
            return
        if mutant.outcome != "killed":
            return  # one untested function decides the verdict, and each try costs a run of the tests
        # The file was loaded unseen too, so nothing is known about its top level either.
        for statement in lab.change.edits[mutant.path].statements:
            if statement.function is None or _is_within(statement.function, mutant.function):
                _add(lab, Site(mutant.path, statement.spot), tests)
        for function in lab.change.edits[mutant.path].functions:
            if _is_within(function, mutant.function):
                _add(lab, Site(mutant.path, function.entry), tests)


def _emptied(lab: Lab, is_run: Callable[[str, Spot], object]) -> Iterator[Mutant]:
    for path, edits in lab.change.edits.items():
        file = lab.change.file(path)
        if not file or not file.new or not file.measurable or not is_hand_written(lab.change, path):
            continue
        for function in edits.functions:
            is_idle = not function.cosmetic and not is_run(path, function.entry)
            if is_idle and (mutation := file.measurable.empty(file.new.data, function)):
                yield Mutant(file.new, Site(path, function.entry), function, mutation)


def _is_within(inner: Function | None, outer: Function | None) -> bool:
    return inner is not None and (inner is outer or _is_within(inner.outer, outer))


def _add(lab: Lab, site: Site, tests: set[str]) -> None:
    if not lab.reach(site).watchers:
        lab.suite.reach[site] = StatementCoverage(sharers=set(tests), is_guess=True)
