"""Tests that look like evidence and are not. Reading raises a suspicion, and a run settles it."""

from couldfail.engine.checks.base import CheckContext, CheckOutput
from couldfail.engine.checks.weak_tests import (
    baseline_self_written,
    hash_order,
    result_unchecked,
    test_cannot_fail,
    test_never_runs,
    test_weakened,
)


def check(context: CheckContext) -> CheckOutput:
    findings = [*test_cannot_fail.findings(context), *baseline_self_written.unapproved_pictures(context)]
    if context.is_green:
        for rule in (hash_order, result_unchecked, test_never_runs, baseline_self_written, test_weakened):
            findings += rule.findings(context)
    return CheckOutput(findings)
