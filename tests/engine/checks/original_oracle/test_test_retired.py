import shlex

from tests.engine.checks.shop import rewrite_heavy, start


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
