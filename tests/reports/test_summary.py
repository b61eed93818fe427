"""The verdict's line, and the survivors that every format names."""

import re
from importlib import import_module

import click
import pytest

from couldfail.core.model import CheckResult, Finding, Level, MutantResult, Report, StatementResult, Verdict
from couldfail.reports import terminal
from couldfail.reports.html import verdict


def mutant(line, outcome="survived"):
    return MutantResult(
        f"id{line}", "a.py", line, "remove", "", outcome, description=f"<b>`f{line}()` removed"
    )


def surviving(number, with_findings=1, warnings=0):
    findings = [Finding(rule="lint-new", level=Level.WARNING, message="m")] * warnings
    findings += [
        Finding(
            rule="mutant-survived",
            level=Level.NOTE,
            path="a.py",
            line=n,
            message=f"f{n}()",
            reproduce=f"x id{n}",
        )
        for n in range(1, with_findings + 1)
    ]
    return Report(
        verdict=Verdict.PROVEN, findings=findings, mutants=[mutant(n) for n in range(1, number + 1)]
    )


def named(text):
    return sorted({int(number) for number in re.findall(r"f(\d+)\(\)", text)})


@pytest.mark.parametrize("form", ["terminal", "markdown", "github", "sarif", "junit"])
@pytest.mark.parametrize(("with_findings", "warnings"), [(3, 0), (0, 0), (3, 12)])
def test_every_format_names_a_few_survivors_and_counts_the_rest(form, with_findings, warnings):
    text = import_module(f"couldfail.reports.{form}").render(surviving(9, with_findings, warnings))
    assert (named(text), "3 more survived" in text) == ([1, 2, 3, 4, 5, 6], True)


def test_verbose_names_every_survivor_once():
    text = click.unstyle(terminal.render(surviving(9), everything=True))
    assert (named(text), text.count("f1()"), "more survived" in text) == ([*range(1, 10)], 1, False)


def test_the_page_shows_a_few_survivors_without_a_click(page, expect):
    page.set_content(verdict.render(surviving(9), []))
    section = page.get_by_role("region", name="Surviving mutants")
    expect(section.get_by_role("listitem")).to_have_count(6)
    expect(section.get_by_role("listitem").last).to_have_text("a.py:6 <b>f6() removed")
    section.get_by_text("And 3 more").click()
    expect(section.get_by_role("listitem")).to_have_count(9)


def test_the_verdicts_line_says_what_stood_behind_it_and_what_was_not_looked_at():
    suite = CheckResult("suite", "ran", counts={"passed": 6, "selected": 6, "total": 10})
    report = Report(
        verdict=Verdict.PROVEN,
        checks=[suite, suite, CheckResult("fails-before", "ran", counts={"assertion": 2})],
        mutants=[mutant(1), mutant(2, "killed"), mutant(3, "not_run")],
        statements=[StatementResult("a.py", 1, 1, True), StatementResult("a.py", 2, 2, False)],
        unchecked=["[a](b).sql"],
    )
    report.checks += [CheckResult("linters", "skipped")]
    behind = "12 tests passed, 2 failed on the old code, 1 of 2 mutants killed; not checked: "
    gaps = "[a](b).sql, 1 changed statement, 1 mutant, 8 unaffected tests, types and lint"
    assert click.unstyle(terminal.render(report)).splitlines()[0] == f"PROVEN: {behind}{gaps}"
    assert f"{behind}` {gaps} `." in import_module("couldfail.reports.markdown").render(report)
    for form in ("github", "sarif", "junit"):
        assert behind + gaps in import_module(f"couldfail.reports.{form}").render(report)


@pytest.mark.parametrize(
    ("rule", "words"),
    [("suite-red", "the suite is red"), ("test-silenced", "tests were changed to hide a failure")],
)
def test_a_refuted_verdict_gives_its_own_reason(rule, words):
    report = Report(verdict=Verdict.REFUTED, findings=[Finding(rule=rule, level=Level.ERROR, message="m")])
    assert terminal.summary(report) == words
