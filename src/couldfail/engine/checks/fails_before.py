"""Reports whether the new tests fail on the old code, as tests of new behaviour should."""

from couldfail.change.roles import Role
from couldfail.core.errors import NotNeeded
from couldfail.core.model import Finding, Level
from couldfail.core.words import count
from couldfail.engine.checks.base import CheckContext, CheckOutput
from couldfail.engine.experiments.old_code import new_tests_on_old_code


def check(context: CheckContext) -> CheckOutput:
    if not context.change.with_role(Role.SOURCE):
        raise NotNeeded("no source changed")
    before = new_tests_on_old_code(context.lab)
    tests = before.tests
    if not tests:
        raise NotNeeded("no test was added or edited")
    if before.refusal:  # the change may mend just that, and the mutants can still decide
        message = f"the new tests got no result on the old code: {before.refusal}"
        again = context.rerun([test.id for test in tests[:3]], code="old")
        note = Finding(
            rule="not-measured", level=Level.NOTE, subject="fails-before", message=message, reproduce=again
        )
        return CheckOutput([note], message)
    counts = {
        "assertion": len(before.failing),
        "import_error": before.lacking_a_name,
        "pass": len(before.passing),
    }
    wording = {
        "assertion": "failed by an assertion",
        "import_error": "failed only by an import error",
        "pass": "passed",
    }
    parts = ", ".join(f"{number} {wording[key]}" for key, number in counts.items() if number)
    findings = []
    if before.all_pass:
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
