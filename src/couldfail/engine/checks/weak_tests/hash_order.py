"""A new Python test that passes under one hash seed and fails under another, as when it relies on a set's order."""

import re
from collections.abc import Iterator
from dataclasses import replace

from couldfail.change.lineage import lineage
from couldfail.change.roles import Role
from couldfail.core.model import Finding, Level
from couldfail.core.words import clip, count
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.experiments import oracles
from couldfail.engine.experiments.subjects import sources_defining
from couldfail.engine.lab.experiments import Lab, only
from couldfail.engine.runners.base import Request, Run, TestResult
from couldfail.languages import measurable_of

SEEDS = (1, 2, 3, 4, 5)  # an order of two items stays the same under all of them one time in 32
SHARE_OF_BUDGET = 0.2  # past which no third seed is tried

_VARIABLE = "PYTHONHASHSEED"
_PIN = re.compile(rf"{_VARIABLE}\W{{1,6}}\d")


def findings(context: CheckContext) -> Iterator[Finding]:
    lab = context.lab
    if lab.runner.environment().ecosystem != "python":
        return
    tests = [test for test in oracles.new_tests(lab) if test.id not in lab.unreliable]
    tests = _near_a_set(context, tests)
    if not tests or _is_pinned(context):
        return

    spent = 0.0
    for seed in SEEDS:
        if not tests or (seed not in SEEDS[:2] and spent > SHARE_OF_BUDGET * lab.config.budget):
            return
        alone = _run(lab, only(test.id for test in tests), seed)
        spent += alone.seconds
        if not (suspects := _failing(alone, tests)):
            continue
        # A test that needs the others fails alone under any seed.
        if failing := _failing(_run(lab, lab.whole, seed), suspects):
            lab.unreliable.update(test.id for test in failing)
            yield _finding(context, failing, seed)
            return
        tests = [test for test in tests if test.id not in {suspect.id for suspect in suspects}]


def _run(lab: Lab, request: Request, seed: int) -> Run:
    """By the project's own command, so that a seed which the command sets still wins."""
    return lab.run(replace(request, command="new", variables=((_VARIABLE, str(seed)),)))


def _failing(run: Run, tests: list[TestResult]) -> list[TestResult]:
    names = {test.id for test in tests}
    return [test for test in run.red if test.id in names and not run.blocked]


def _finding(context: CheckContext, failing: list[TestResult], seed: int) -> Finding:
    first, *others = failing
    return Finding(
        rule="flaky-test",
        level=Level.WARNING,
        path=first.location.path,
        line=first.location.line,
        related=list(dict.fromkeys(other.location for other in others))[:10],
        subject=first.id,
        message=f"{first.id} passed, but fails with {_VARIABLE}={seed}"
        + (f" (as with {count(len(others), 'other test')})" if others else ""),
        witness=clip(first.failure, 240),
        help="the order of a set differs between runs: sort it, in the code or in the test",
        reproduce=f"{_VARIABLE}={seed} {context.rerun([first.id])}",
    )


def _near_a_set(context: CheckContext, tests: list[TestResult]) -> list[TestResult]:
    """Each seed costs a fresh process, so only tests that may meet a set's order are tried."""
    change, entries = context.change, context.lab.suite.entries
    if not tests:
        return []
    names = {name for _, test in lineage(change).edited for name in test.names}
    places = {(path, function.name) for path, edits in change.edits.items() for function in edits.functions}
    places |= {(path, "") for path in change.edits} | {(test.location.path, test.function) for test in tests}
    places |= {(test.location.path, name) for test in tests for name in names}
    if entries:
        entered = entries.seen_by({test.id for test in tests}) - entries.everywhere
        places |= {(name.partition("::")[0], name.partition("::")[2]) for name in entered}
    else:
        places |= {(version.path, name) for version, _ in sources_defining(change, names) for name in names}
    by_path: dict[str, set[str]] = {}
    for path, function in places:
        by_path.setdefault(path, set()).add(function.rpartition(".")[2])
    uses = (
        language.may_show_set_order(change.read("new", path) or b"", own)
        for path, own in by_path.items()
        if (language := measurable_of(path))
    )
    return tests if any(uses) else []


def _is_pinned(context: CheckContext) -> bool:
    """Whether the project fixes the seed. A variable that is merely set in this shell does not count."""
    change = context.change
    if _VARIABLE in context.config.env or _PIN.search(context.lab.runner.environment().test_command):
        return True
    return any(
        _PIN.search((change.read("old", path) or b"").decode(errors="replace"))
        for path in change.files_containing([_VARIABLE])
        if change.role(path) not in (Role.TEST, Role.DOC)
    )
