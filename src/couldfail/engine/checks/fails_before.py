"""Do the new tests notice the change? They are run on the old code."""

from couldfail.change.roles import Role
from couldfail.core.errors import NotMeasured, NotNeeded, Refused
from couldfail.core.model import Finding, Level
from couldfail.core.words import count, tail
from couldfail.engine.checks.base import CheckContext, CheckOutput
from couldfail.engine.experiments import oracles
from couldfail.engine.lab.experiments import only
from couldfail.engine.runners.base import TestResult
from couldfail.engine.runners.failure_kinds import UNDEFINED


def only_lacks_a_name(test: TestResult) -> bool:
    """A failure that shows that something is new, and nothing about how it behaves."""
    return test.is_file or test.kind in UNDEFINED or test.kind == "missing_member"


def check(context: CheckContext) -> CheckOutput:
    lab = context.lab
    if not context.change.with_role(Role.SOURCE):
        raise NotNeeded("no source changed")
    tests = oracles.new_tests(lab)
    if not tests:
        raise NotNeeded("no test was added or edited")
    try:
        run = lab.run(only((test.id for test in tests), patience=lab.patience), code="old")
    except Refused as error:  # the change may mend just that, and the mutants can still decide
        message = f"the new tests got no result on the old code: {error}"
        again = context.rerun([test.id for test in tests[:3]], code="old")
        note = Finding(
            rule="not-measured", level=Level.NOTE, subject="fails-before", message=message, reproduce=again
        )
        return CheckOutput([note], message)
    if not run.reached_runner:
        raise NotMeasured(f"the new tests did not start on the old code: {tail(run.output, 2)}")
    by_import = 0
    for test in tests:
        was = run.result(test.id)
        if was and was.outcome == "passed":
            context.passing_before.add(test.id)
        elif was is None or (was.is_red and only_lacks_a_name(was)):
            by_import += 1
        elif was.is_red or was.outcome == "unfinished":
            context.failing_on_base.add(test.id)
    counts = {
        "assertion": len(context.failing_on_base),
        "import_error": by_import,
        "pass": len(context.passing_before),
    }
    wording = {
        "assertion": "failed by an assertion",
        "import_error": "failed only by an import error",
        "pass": "passed",
    }
    parts = ", ".join(f"{number} {wording[key]}" for key, number in counts.items() if number)
    findings = []
    if len(context.passing_before) == len(tests):
        first = tests[0]
        findings.append(
            Finding(
                rule="passes-before",
                level=Level.NOTE,
                path=first.location.path,
                line=first.location.line,
                message=f"the {count(len(tests), 'new test')} also pass{'es' * (len(tests) == 1)} on the old code",
                help="right for a refactor; for a fix, add a test that fails without it",
                reproduce=context.rerun([test.id for test in tests[:3]], code="old"),
            )
        )
    return CheckOutput(findings, f"of {count(len(tests), 'new test')} on the old code, {parts}", counts)
