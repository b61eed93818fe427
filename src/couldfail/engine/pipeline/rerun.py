"""Repeats one experiment, so that a person can see a finding's witness for themselves."""

from collections.abc import Sequence
from dataclasses import replace

from couldfail.change.renames.applying import adapted_tests
from couldfail.change.versions import Version
from couldfail.core.errors import UserError
from couldfail.core.model import Side
from couldfail.core.redaction import MARK, redact
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.lab.confined import RefusedRun
from couldfail.engine.lab.lab import Lab, only
from couldfail.engine.mutation.plan import Mutant, plan
from couldfail.engine.pipeline.checker import Checker
from couldfail.engine.runners.base import Request, Run, file_of


def context_of(checker: Checker, tests: Sequence[str], mutant: str | None) -> CheckContext:
    """The context of the package that holds the mutant or the tests."""
    having = (context for context in checker.contexts if _with_id(context, mutant))
    return (next(having, None) if mutant else None) or checker.context_for(
        file_of(tests[0]) if tests else None
    )


def _with_id(context: CheckContext, mutant: str | None) -> list[Mutant]:
    """Look among the usual mutants, and then among all, from which the gate draws its later rounds."""
    plans = (plan(context.change, is_full=is_full) for is_full in (False, True))
    return next(([found] for mutants in plans for found in mutants if found.id == mutant), [])


def _unredacted(context: CheckContext, test: str, is_exact: bool) -> str:
    """Resolve a test's id in which a report hid a secret: to its file, or with `is_exact` to the test."""
    if MARK not in test:
        return test
    if not is_exact:
        return file_of(test)
    return next((known for known in context.lab.suite.tests if redact(known) == test), test)


def rerun(
    context: CheckContext, tests: Sequence[str], oracle: Side, code: Side, mutant: str | None, plant: bool
) -> tuple[str, Run]:
    """The mutant's patch, if there is one, and the run. A name without `::` stands for a file."""
    tests = [_unredacted(context, test, plant) for test in tests]
    request = _request(tests, oracle, plant)
    chosen = _with_id(context, mutant) if mutant else []
    if mutant and not chosen:
        raise UserError("bad-mutant", f"this change has no mutant {mutant!r}; run `couldfail check` again")
    if plant:
        request = replace(request, files=None)
    adapted = adapted_tests(context.change, oracle).values() if oracle != code else ()
    run = _run(context.lab, request, oracle, code, [*adapted, *(found.version for found in chosen)])
    if tests and run.finished and not run.tests:
        raise UserError("bad-test", f"no test matches {tests[0]!r}; name it from the top of the repository")
    return "".join(found.result().diff for found in chosen), run


def _request(tests: Sequence[str], oracle: Side, plant: bool) -> Request:
    request = only(tests) if tests else Request()
    if any("::" not in test for test in tests):
        request = replace(request, tests=None)
    if plant and len(request.tests or ()) != 1:
        raise UserError("bad-test", "--plant takes exactly one test, such as tests/test_a.py::test_b")
    return replace(request, command=oracle, explain=True, plant=tests[0] if plant else None)


def _run(lab: Lab, request: Request, oracle: Side, code: Side, edits: Sequence[Version]) -> Run:
    """Run the request, going on to the next detected test command while the runner rejects the result."""
    while True:
        try:
            run = lab.run(request, oracle=oracle, code=code, edits=edits)
        except RefusedRun as refused:
            return refused.run
        if lab.runner.accept_first_run(run):
            return run
        lab.forget()
