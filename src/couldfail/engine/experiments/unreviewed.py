"""Finds the tests whose expected values `suggest` copied from the code, and that nobody has reviewed yet."""

from couldfail.change.roles import Role
from couldfail.core.marks import UNREVIEWED
from couldfail.engine.experiments import oracles
from couldfail.engine.experiments.base import experiment
from couldfail.engine.lab.lab import Lab
from couldfail.languages import language_of


@experiment
def unreviewed_tests(lab: Lab) -> frozenset[str]:
    """Their ids. Such a test agrees with the code whether that is right or wrong, so it is no evidence."""
    change, places = lab.change, set()
    if not lab.toolchain.counterexamples():
        return frozenset()
    for path in (each for each in change.files_containing([UNREVIEWED]) if change.role(each) is Role.TEST):
        data, language = change.read("new", path) or b"", language_of(path)
        marked = [n for n, line in enumerate(data.splitlines(), 1) if f"# {UNREVIEWED}".encode() in line]
        tests = language.tests(data) if language else None
        places |= {(path, t.name) for t in tests or () if any(t.line <= n <= t.end_line for n in marked)}
    return frozenset(test.id for place in places for test in oracles.by_definition(lab.suite).get(place, ()))
