import shlex

import pytest

from couldfail.change.lineage import lineage
from couldfail.core.model import Location
from couldfail.engine.checks.original_oracle import test_retired
from couldfail.engine.checks.original_oracle.losses import Fate, Loss
from couldfail.engine.runners import base
from tests.engine.checks.contexts import context_with
from tests.engine.checks.shop import rewrite_heavy, start
from tests.reading import MemoryChange


def rename(project):
    project.edit("shop.py", "def label", "def caption")
    return project.edit("tests/test_shop.py", ", label", ", caption").edit(
        "tests/test_shop.py", 'label("', 'caption("'
    )


def test_following_a_renamed_function_is_a_note(project):
    report = rename(start(project)).check()
    assert (report.verdict, report.finding("test-retired")["level"]) == ("proven", "note")


def test_a_rename_does_not_cover_an_edited_expectation(project):
    rename(start(project)).edit("shop.py", ".title()", ".upper()").edit(
        "tests/test_shop.py", '"Ann"', '"ANN"'
    )
    assert "expectation-changed" in project.check(checks=["original-oracle"]).rules()


def test_a_test_removed_with_its_parameter_is_a_note(project):
    start(project).edit(
        "tests/test_shop.py",
        "def test_label",
        "def test_x():\n    assert fee(2, express=True) == 1\ndef test_label",
    ).commit()
    project.edit("shop.py", ", express=False", "")
    project.edit("tests/test_shop.py", "def test_x():\n    assert fee(2, express=True) == 1\n", "")
    report = project.check()
    assert (report.verdict, report.rules("note") >= {"test-retired"}) == ("proven", True)


def test_source_that_trips_over_a_removed_name_is_no_retirement(project):
    start(project).edit("shop.py", "+ 9", "+ EXTRA").edit("shop.py", "def fee", "EXTRA = 9\ndef fee").commit()
    rewrite_heavy(project.edit("shop.py", "EXTRA = 9\n", ""), "")
    report = project.check(checks=["original-oracle"])
    assert "test-silenced" in report.rules()
    assert "test-retired" not in report.rules("note")


def test_a_rename_does_not_cover_an_edited_input(project):
    rename(start(project)).edit("shop.py", ".strip()", "")
    project.edit("tests/test_shop.py", 'caption(" ann ")', 'caption("ann")')
    finding = project.check(checks=["original-oracle"]).finding("expectation-changed")
    assert 'caption(" ann ")' in finding["old"] and "NameError" not in finding["witness"]
    assert "' Ann '" in project.couldfail(*shlex.split(finding["reproduce"])[1:]).stdout


@pytest.mark.parametrize(
    ("docs", "is_retired"), [("Shows a bar.", True), ("Shows a red bar, and FULL.", False)]
)
def test_a_test_of_text_that_leaves_the_source_and_the_docs_went_with_its_feature(docs, is_retired):
    code = "def bar(n):\n    return '#' * n{}\n".format
    test = "def test_full():\n    assert 'FULL' in bar(10)\n"
    change = MemoryChange(
        {
            "bar.py": code(" + ' (FULL)' * (n > 9)"),
            "README.md": "Shows a bar, and FULL.",
            "test_bar.py": test,
        },
        {"bar.py": code(""), "README.md": docs, "test_bar.py": ""},
    )
    result = base.TestResult("test_bar.py::test_full", Location("test_bar.py"))
    result.set_failure("AssertionError", "assert 'FULL' in '##########'")
    loss = Loss(result, lineage(change).descents[0], Fate("was deleted", is_removal=True))
    assert test_retired.applies(context_with(change, change.config), loss) == is_retired
