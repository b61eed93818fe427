"""What a spent time budget does to the verdict."""

from types import SimpleNamespace

import pytest

from couldfail.core.errors import NotMeasured, OutOfBudget
from couldfail.core.model import Finding, Level, verdict_of
from couldfail.engine.checks import CHECKS
from couldfail.engine.checks.base import CheckContext, CheckOutput
from couldfail.engine.checks.duplicates import Explained
from couldfail.engine.pipeline.check import completed, run_checks


def findings_of(checks, is_required=True):
    context = CheckContext(SimpleNamespace(base=SimpleNamespace(commit="abc")), None, None)
    listed = [
        SimpleNamespace(
            id=each.__name__, runs_code=False, is_required=is_required, load=lambda each=each: each
        )
        for each in checks
    ]
    return completed(run_checks(context, listed).findings, None)


def lacks_a_tool(context):
    raise NotMeasured("no build backend")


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
    findings = findings_of(checks)
    assert (verdict_of(findings), [finding.rule for finding in findings]) == (verdict, ["budget-spent"])


def test_a_check_that_is_not_required_may_fail_to_run_but_not_be_cut_off():
    assert verdict_of(findings_of([lacks_a_tool])) == "unproven"
    assert [each.level for each in findings_of([lacks_a_tool], is_required=False)] == [Level.NOTE]
    assert verdict_of(findings_of([never_started], is_required=False)) == "unproven"


def test_the_linters_run_before_the_checks_that_take_many_runs():
    order = [check.id for check in CHECKS]
    assert order.index("gates") < order.index("linters") < min(map(order.index, ("weak-tests", "mutants")))


def test_a_linters_complaint_does_not_stand_in_for_a_finding_about_a_test():
    lint, flaky = (
        Finding(rule=rule, level=Level.WARNING, path=rule, message="m") for rule in ("lint-new", "flaky-test")
    )
    assert Explained.at_lines_of([lint, flaky]).faulted_test_lines == {("flaky-test", None)}
