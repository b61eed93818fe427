"""A check gets the same facts whichever checks ran before it."""

import gc
import sys
import weakref

import pytest

from couldfail.core.options import CheckOptions
from couldfail.engine.pipeline.check import examine
from couldfail.engine.pipeline.checker import open_checker
from tests.engine.checks.shop import start

# Its one new test fails on the old code, which is what excuses the one line that no test runs.
EXPRESS = """
    if express:
        if weight > 100:
            return 99
        return weight + 5
    if weight > 20:"""


@pytest.fixture
def shop(project, monkeypatch):
    for name, value in project.env.items():
        monkeypatch.setenv(name, value)
    start(project, **{"couldfail.toml": "cache = false\nmin_diff_coverage = 0.9\n", "rates.csv": "1\n"})
    project.edit("shop.py", "\n    if weight > 20:", EXPRESS).write({"rates.csv": "2\n"})
    project.edit(
        "tests/test_shop.py",
        "def test_label",
        "def test_express():\n    assert fee(4, True) == 9\n\n\ndef test_label",
    )
    return CheckOptions(project.root, python=sys.executable)


def said(findings):
    return [(finding.rule, finding.level, finding.line, finding.message) for finding in findings]


def test_checks_give_the_same_findings_alone_as_in_a_whole_check(shop):
    with open_checker(shop) as checker:
        whole = examine(checker)
    assert {("code-unexecuted", "note"), ("unchecked-file", "note")} <= {
        (f.rule, f.level) for f in whole.findings
    }

    alone = {}
    with open_checker(shop) as checker:  # backwards, so that each must start the experiments that it needs
        for check in reversed(whole.checks):
            alone[check.id] = examine(checker, only=[check.id])
    reports = [alone[check.id] for check in whole.checks]
    assert said(finding for report in reports for finding in report.findings) == said(whole.findings)
    assert [report.checks[0].summary for report in reports] == [check.summary for check in whole.checks]
    assert (alone["coverage"].statements, alone["unchecked"].unchecked) == (whole.statements, whole.unchecked)


def test_a_check_runs_no_experiment_that_it_does_not_need(shop):
    with open_checker(shop) as checker:
        examine(checker, only=["syntax", "gates", "ratchet"])
        assert checker.contexts[0].lab.workers_started == 0


def test_a_lab_is_freed_with_the_results_of_its_experiments(shop):
    with open_checker(shop) as checker:
        assert examine(checker, only=["fails-before"]).checks[0].counts["assertion"] == 1
        lab = weakref.ref(checker.contexts[0].lab)
    del checker
    gc.collect()
    assert lab() is None
