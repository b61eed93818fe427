"""Repeats one experiment, so that a person can see a finding's witness for themselves."""

from collections.abc import Sequence
from dataclasses import replace

from couldfail.core.errors import UserError
from couldfail.core.model import Side
from couldfail.core.redaction import MARK, redact
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.lab.confined import RefusedRun
from couldfail.engine.lab.experiments import only
from couldfail.engine.mutation.plan import plan
from couldfail.engine.pipeline.checker import Checker
from couldfail.engine.runners.base import Request, Run, file_of


def context_of(checker: Checker, tests: Sequence[str], mutant: str | None) -> CheckContext:
    """That of the package which holds the mutant or the tests."""
    having = (
        context for context in checker.contexts if any(found.id == mutant for found in plan(context.change))
    )
    return (next(having, None) if mutant else None) or checker.context_for(
        file_of(tests[0]) if tests else None
    )


def _unredacted(context: CheckContext, test: str, is_exact: bool) -> str:
    """A report hides a secret in a test's id. The test's file stands in, unless one test is needed."""
    if MARK not in test:
        return test
    if not is_exact:
        return file_of(test)
    return next((known for known in context.lab.suite.tests if redact(known) == test), test)


def rerun(
    context: CheckContext, tests: Sequence[str], oracle: Side, code: Side, mutant: str | None, plant: bool
) -> tuple[str, Run]:
    """The mutant's patch, if there is one, and the run. A name without `::` stands for a file."""
    lab = context.lab
    tests = [_unredacted(context, test, plant) for test in tests]
    request = only(tests) if tests else Request()
    if any("::" not in test for test in tests):
        request = replace(request, tests=None)
    if plant and len(request.tests or ()) != 1:
        raise UserError("bad-test", "--plant takes exactly one test, such as tests/test_a.py::test_b")
    request = replace(request, command=oracle, explain=True, plant=tests[0] if plant else None)
    chosen = [found for found in plan(context.change) if found.id == mutant] if mutant else []
    if mutant and not chosen:
        raise UserError("bad-mutant", f"this change has no mutant {mutant!r}; run `couldfail check` again")
    edits = [found.version for found in chosen]
    while True:
        try:
            run = lab.run(
                replace(request, files=None) if plant else request, oracle=oracle, code=code, edits=edits
            )
        except RefusedRun as refused:
            run = refused.run
            break
        if lab.runner.accept_first_run(run):
            break
        lab.forget()
    if tests and run.finished and not run.tests:
        raise UserError("bad-test", f"no test matches {tests[0]!r}; name it from the top of the repository")
    return "".join(found.result().diff for found in chosen), run
