"""Finds the new tests that run none of the source. They are no evidence for the change."""

from couldfail.change import reach
from couldfail.change.reach import Detached
from couldfail.engine.experiments import oracles
from couldfail.engine.experiments.base import experiment
from couldfail.engine.lab.lab import Lab


@experiment
def detached_tests(lab: Lab) -> dict[str, Detached]:
    """By id: the passing tests that have no way to the source, and that the suite's trace did not see there."""
    suspects = {(each.path, each.test.name): each for each in reach.detached_tests(lab.change)}
    traced = (seen for site, seen in lab.suite.reach.items() if site.path in lab.change.edits)
    seen_there = {test for seen in traced for test in seen.tests}
    return {
        test.id: suspects[place]
        for place, results in oracles.by_definition(lab.suite).items()
        if place in suspects and not any(test.id in seen_there for test in results)
        for test in results
        if test.outcome == "passed"
    }


def text_readers(lab: Lab) -> set[str]:
    """The ids of those that read the source's text. They fail on any edit to it, right or wrong."""
    return {name for name, each in detached_tests(lab).items() if each.reads}
