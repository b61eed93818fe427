"""What a spent time budget does to the verdict."""

from types import SimpleNamespace

import pytest

from couldfail.core.errors import OutOfBudget
from couldfail.core.model import Finding, Level, verdict_of
from couldfail.engine.checks import CHECKS
from couldfail.engine.checks.base import CheckContext, CheckOutput
from couldfail.engine.checks.duplicates import Explained
from couldfail.engine.pipeline.check import completed, run_checks


def leftover_mutants(context):
    note = Finding(rule="budget-spent", level=Level.NOTE, subject="mutants", message="2 of 9 were not judged")
    return CheckOutput([note], partial=True)


def never_started(context):
    raise OutOfBudget


def stopped_halfway(context):
    return CheckOutput(partial=True)


@pytest.mark.parametrize(
    ("checks", "verdict"),
    [
        ([leftover_mutants], "proven"),
        ([stopped_halfway], "unproven"),
        ([leftover_mutants, never_started], "unproven"),
        ([never_started, leftover_mutants], "unproven"),
    ],
)
def test_only_leftover_mutants_are_forgiven(checks, verdict):
    context = CheckContext(SimpleNamespace(base=SimpleNamespace(commit="abc")), None, None)
    listed = [
        SimpleNamespace(id=each.__name__, runs_code=False, load=lambda each=each: each) for each in checks
    ]
    findings = completed(run_checks(context, listed).findings, None)
    assert (verdict_of(findings), [finding.rule for finding in findings]) == (verdict, ["budget-spent"])


def test_the_linters_run_before_the_checks_that_take_many_runs():
    order = [check.id for check in CHECKS]
    assert order.index("gates") < order.index("linters") < min(map(order.index, ("weak-tests", "mutants")))


def test_a_linters_complaint_does_not_stand_in_for_a_finding_about_a_test():
    lint, flaky = (
        Finding(rule=rule, level=Level.WARNING, path=rule, message="m") for rule in ("lint-new", "flaky-test")
    )
    assert Explained.at_lines_of([lint, flaky]).faulted_test_lines == {("flaky-test", None)}
