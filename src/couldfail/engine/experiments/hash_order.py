"""Finds new Python tests that pass under one hash seed and fail under another, as when they rely on a set's order."""

import re
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from couldfail.change.lineage import lineage
from couldfail.change.roles import Role
from couldfail.engine.experiments import oracles
from couldfail.engine.experiments.base import experiment
from couldfail.engine.experiments.detached import text_readers
from couldfail.engine.experiments.subjects import sources_defining
from couldfail.engine.experiments.suite import suite_state
from couldfail.engine.experiments.unreviewed import unreviewed_tests
from couldfail.engine.lab.lab import Lab, only
from couldfail.engine.runners.base import Request, Run, TestResult
from couldfail.languages import measurable_of

SEEDS = (1, 2, 3, 4, 5)  # an order of two items stays the same under all of them one time in 32
SHARE_OF_BUDGET = 0.2  # past which no third seed is tried

VARIABLE = "PYTHONHASHSEED"
_PIN = re.compile(rf"{VARIABLE}\W{{1,6}}\d")


class SeedFailure(NamedTuple):
    seed: int
    tests: list[TestResult]


def unreliable_tests(lab: Lab) -> frozenset[str]:
    """The tests that must not judge a mutant: those that the suite's run or another hash seed showed to be flaky,
    those that only read the source's text, and those with an unreviewed expectation."""
    failure = failing_seed.or_else(lab, None)
    flaky = (test.id for test in (failure.tests if failure else ()))
    return suite_state(lab).unreliable.union(flaky, text_readers(lab), unreviewed_tests(lab))


@experiment
def failing_seed(lab: Lab) -> SeedFailure | None:
    """The first hash seed under which some new tests fail, and those tests."""
    if lab.runner.environment().ecosystem != "python":
        return None
    flaky = suite_state(lab).unreliable
    tests = [test for test in oracles.new_tests(lab) if test.id not in flaky]
    tests = _near_a_set(lab, tests)
    if not tests or _is_pinned(lab):
        return None

    spent = 0.0
    for seed in SEEDS:
        if not tests or (seed not in SEEDS[:2] and spent > SHARE_OF_BUDGET * lab.config.budget):
            return None
        alone = _run(lab, only(test.id for test in tests), seed)
        spent += alone.seconds
        if not (suspects := _failing(alone, tests)):
            continue
        # A test that needs the others fails alone under any seed.
        if failing := _failing(_run(lab, lab.whole, seed), suspects):
            return SeedFailure(seed, failing)
        tests = [test for test in tests if test.id not in {suspect.id for suspect in suspects}]
    return None


def _run(lab: Lab, request: Request, seed: int) -> Run:
    """By the project's own command, so that a seed which the command sets still wins."""
    return lab.run(replace(request, command="new", variables=((VARIABLE, str(seed)),)))


def _failing(run: Run, tests: list[TestResult]) -> list[TestResult]:
    names = {test.id for test in tests}
    return [test for test in run.red if test.id in names and not run.blocked]


def _near_a_set(lab: Lab, tests: list[TestResult]) -> list[TestResult]:
    """Each seed costs a fresh process, so only tests that may meet a set's order are tried."""
    change, entries = lab.change, lab.suite.entries
    if not tests or not (language := measurable_of("any.py")):
        return []
    names = {name for _, test in lineage(change).edited for name in test.names}
    changed = {
        (path, _last(function.name)) for path, edits in change.edits.items() for function in edits.functions
    }
    ids, runners = {test.id for test in tests}, dict[tuple[str, str], set[str]]()
    for name in entries.seen_by(ids) if entries else ():
        assert entries
        place = name.partition("::")[0], _last(name.partition("::")[2])
        if name not in entries.everywhere or place in changed or place[1] == "__init__":
            runners.setdefault(place, set()).update(
                ids if name in entries.everywhere else entries.tests[name]
            )
    if not entries:
        defined = {(version.path, name) for version, _ in sources_defining(change, names) for name in names}
        runners = dict.fromkeys(changed | defined, ids)
    for test in tests:
        for name in (_last(test.function), *names):
            runners.setdefault((test.location.path, name), set()).add(test.id)
    paths = {*change.edits, *(path for path, _ in runners)}
    files = {path: change.read("new", path) or b"" for path in paths if measurable_of(path) is language}
    places = language.places_showing_set_order(files)
    if any(name == "" or (name == "__init__" and not entries) for _, name in places):
        return tests
    near = {test for place in places for test in runners.get(place, ())}
    return [test for test in tests if test.id in near]


@lru_cache(maxsize=64)
def may_show_order(path: str, data: bytes, function: str) -> bool:
    """Whether a function's results may depend on a set's order, by its own code or by what sets it up."""
    language = measurable_of(path)
    places = language.places_showing_set_order({path: data}) if language else ()
    return any(name in (function, "", "__init__") for _, name in places)


def _last(name: str) -> str:
    return name.rpartition(".")[2]


def _is_pinned(lab: Lab) -> bool:
    """Whether the project fixes the seed. A variable that is merely set in this shell does not count."""
    change = lab.change
    if VARIABLE in lab.config.env or _PIN.search(lab.runner.environment().test_command):
        return True
    return any(
        _PIN.search((change.read("old", path) or b"").decode(errors="replace"))
        for path in change.files_containing([VARIABLE])
        if change.role(path) not in (Role.TEST, Role.DOC)
    )
