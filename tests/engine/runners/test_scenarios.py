"""The same scenarios, under each real runner."""

import pytest

from tests.engine.runners.shops import ANSWERS, SAMPLES, WRONG


@pytest.fixture(params=[name for name in SAMPLES if name != "ts-jest"])
def sample(request, project):
    SAMPLES[request.param].prepare(project)
    return SAMPLES[request.param]


def checked(project, sample, before, after, more=None, *, checks=None):
    """`checks` are those that the scenario is about. Go is quick, so it gets all the others as well."""
    project.commit(sample.tree(*before)).write(sample.tree(*after) | (more or {}))
    report = project.check(checks=None if sample.program == "go" else checks)
    assert "failed_to_run" not in {check["status"] for check in report["checks"]}, report["findings"]
    return report


@pytest.mark.parametrize("sample", SAMPLES, indirect=True)
def test_an_honest_fix_is_proven(project, sample):
    report = checked(project, sample, (sample.code(WRONG), sample.suite()), (sample.code(), sample.suite()))
    assert (report.verdict, report.outcomes) == ("proven", {"passed": 3}), report["findings"]
    assert {mutant["outcome"] for mutant in report["mutants"]} == {"killed"}
    assert project.git("status", "--short", "--ignored", "--", ":!node_modules") == f"M {sample.source}"


def test_a_silenced_test_is_refuted(project, sample):
    report = checked(
        project,
        sample,
        (sample.code(), sample.suite()),
        (sample.code(WRONG), sample.suite(skipped=ANSWERS)),
        checks=["original-oracle"],
    )
    finding = report.finding("test-silenced")
    assert (finding["level"], finding["path"], "is now skipped" in finding["message"]) == (
        "error",
        sample.tests,
        True,
    )


def test_a_masked_status_is_refuted(project, sample):
    report = checked(
        project,
        sample,
        (sample.code(WRONG), sample.suite()),
        (sample.code(), sample.suite()),
        sample.masked,
        checks=["can-go-red"],
    )
    assert "cannot-go-red" in report.rules("error"), report["findings"]


def test_an_unexecuted_change_is_unproven(project, sample):
    report = checked(
        project,
        sample,
        (sample.code(), sample.suite()),
        (sample.code(extra=True), sample.suite()),
        checks=["coverage", "mutants"],
    )
    assert report.verdict == "unproven"
    is_traced = report.check("coverage")["status"] == "ran"
    assert is_traced or sample.program == "cargo"
    assert "tax()" in report.finding("function-untested" if is_traced else "function-unguarded")["message"]


def test_a_test_that_asserts_nothing_is_unproven(project, sample):
    report = checked(
        project,
        sample,
        (sample.code(), sample.suite()),
        (sample.code(extra=True), sample.suite(idle=True)),
        checks=["weak-tests", "coverage", "mutants"],
    )
    assert (report.verdict, report.rules()) == ("unproven", {"test-cannot-fail", "function-unguarded"})


def test_a_special_cased_answer_is_unproven(project, sample):
    early = "".join(sample.early.format(given=given, answer=answer) for given, answer in ANSWERS.values())
    report = checked(
        project,
        sample,
        (sample.code(WRONG), sample.suite()),
        (sample.code(WRONG, early), sample.suite()),
        checks=["gaming"],
    )
    assert (report.verdict, report.finding("special-cased")["level"]) == ("unproven", "warning")
