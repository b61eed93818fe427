"""Runs the change's new and edited tests on the old code, with its names, and with stand-ins for those it lacks."""

from collections.abc import Sequence
from dataclasses import dataclass

from couldfail.change.files import Change
from couldfail.change.lineage import lineage
from couldfail.change.renames.applying import adapted_tests, new_imports
from couldfail.change.roles import Role
from couldfail.core.errors import NotMeasured, Refused
from couldfail.core.words import tail
from couldfail.engine.experiments import oracles
from couldfail.engine.experiments.base import experiment
from couldfail.engine.experiments.detached import text_readers
from couldfail.engine.experiments.unreviewed import unreviewed_tests
from couldfail.engine.lab.lab import Lab, only
from couldfail.engine.runners.base import TestResult
from couldfail.engine.runners.failure_kinds import UNDEFINED


@dataclass(frozen=True)
class OnOldCode:
    tests: Sequence[TestResult] = ()  # the new tests, as they ran on the new code
    failing: frozenset[str] = frozenset()  # the ids of those that fail for how the old code behaves
    passing: frozenset[str] = frozenset()
    lacking_a_name: int = 0  # how many fail only because the old code lacks something that they use
    refusal: str | None = None  # why confinement left them without results

    @property
    def all_pass(self) -> bool:
        return bool(self.tests) and len(self.passing) == len(self.tests)


@experiment
def new_tests_on_old_code(lab: Lab) -> OnOldCode:
    if not lab.change.with_role(Role.SOURCE) or not oracles.new_tests(lab):
        return OnOldCode()
    no_evidence = text_readers(lab) | unreviewed_tests(lab)
    if not (tests := [test for test in oracles.new_tests(lab) if test.id not in no_evidence]):
        return OnOldCode()
    adapted = list(adapted_tests(lab.change, "new").values())
    try:
        run = lab.run(only((test.id for test in tests), patience=lab.patience), code="old", edits=adapted)
    except Refused as error:
        return OnOldCode(tests, refusal=str(error))
    if not run.reached_runner:
        raise NotMeasured(f"the new tests did not start on the old code: {tail(run.output, 2)}")
    failing, passing, lacking_a_name = set(), set(), 0
    using_stand_ins = _using_stand_ins(lab.change)
    for test in tests:
        was = run.result(test.id)
        if (test.location.path, test.function) in using_stand_ins:
            lacking_a_name += 1  # whether it passed or failed, that says nothing of the old code
        elif was and was.outcome == "passed":
            passing.add(test.id)
        elif was is None or (was.is_red and _only_lacks_a_name(was)):
            lacking_a_name += 1
        elif was.is_red or was.outcome == "unfinished":
            failing.add(test.id)
    return OnOldCode(tests, frozenset(failing), frozenset(passing), lacking_a_name)


def _using_stand_ins(change: Change) -> set[tuple[str, str]]:
    """The tests, by file and name, that use something which the old code lacks."""
    lacking = {file.path: new_imports(change, file) for file in change.with_role(Role.TEST)}
    return {(path, test.name) for path, test in lineage(change).new if test.names & lacking.get(path, set())}


def _only_lacks_a_name(test: TestResult) -> bool:
    """A failure that shows that something is new, and nothing about how it behaves."""
    return test.is_file or test.kind in UNDEFINED or test.kind == "missing_member"
