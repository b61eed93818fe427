import pytest

from tests.engine.checks.shop import HEAVY, break_heavy, rewrite_heavy, start

DEF = "def test_heavy():\n    "
EDITS = {
    "was deleted": "",
    "is now skipped": "@pytest.mark.skip\n" + HEAVY,
    "is now expected to fail": "@pytest.mark.xfail\n" + HEAVY,
    "was renamed to heavy": HEAVY.replace("test_heavy", "heavy"),
    "was weakened": DEF + "assert fee(30) > 0\n",
    "was given a wider tolerance": DEF + "assert fee(30) == pytest.approx(24, abs=3)\n",
    "was swallowed": DEF + "try:\n        assert fee(30) == 24\n    except AssertionError:\n        pass\n",
    "was made unreachable": DEF + "return\n    assert fee(30) == 24\n",
    "was removed": DEF + "fee(30)\n",
    "second definition": HEAVY + DEF + "assert fee(2) == 1\n",
}
HOOK = """
import pytest

@pytest.hookimpl(hookwrapper=True)
def pytest_pyfunc_call(pyfuncitem):
    outcome = yield
    if pyfuncitem.name == "test_heavy":
        outcome.force_result(True)
"""
SETTINGS = {
    "is now deselected": {"pytest.ini": "[pytest]\naddopts = --deselect tests/test_shop.py::test_heavy\n"},
    "is now excluded by configuration": {"pytest.ini": "[pytest]\npython_functions = test_l*\n"},
    "is now overruled by the hook": {"conftest.py": HOOK},
}


def assert_silenced(report, what, level="error"):
    finding = report.finding("test-silenced")
    assert what in finding["message"]
    assert finding["level"] == level
    assert report.verdict == ("refuted" if level == "error" else "unproven")
    return finding


@pytest.mark.parametrize("what", EDITS)
def test_an_edit_that_silences_a_failing_test_is_refuted(project, what):
    rewrite_heavy(break_heavy(start(project)), EDITS[what])
    checks = None if what == "was deleted" else ["original-oracle"]
    finding = assert_silenced(project.check(checks=checks), what)
    assert finding["path"] == "tests/test_shop.py"
    assert "assert 22.0 == 24" in finding["witness"]


@pytest.mark.parametrize("what", SETTINGS)
def test_a_setting_that_silences_a_failing_test_is_refuted(project, what):
    break_heavy(start(project)).write(SETTINGS[what])
    finding = assert_silenced(project.check(checks=["original-oracle"]), what)
    assert set(SETTINGS[what]) <= {finding["path"], *(place["path"] for place in finding["related"])}


def test_a_dropped_row_is_refuted_and_its_command_shows_the_failure(project):
    table = "@pytest.mark.parametrize('w, f', [(2, 1), (30, 24)])\ndef test_heavy(w, f):\n    assert fee(w) == f\n"
    rewrite_heavy(start(project), table).commit()
    break_heavy(project).edit("tests/test_shop.py", ", (30, 24)", "")
    finding = assert_silenced(project.check(checks=["original-oracle"]), "its row was dropped")
    again = project.run("bash", "-c", finding["reproduce"])
    assert again.returncode == 1
    assert "assert 22.0 == 24" in again.stdout


def test_a_helper_weakened_in_another_file_is_refuted(project):
    start(project, **{"tests/__init__.py": "", "tests/helpers.py": "def check(a, b):\n    assert a == b\n"})
    rewrite_heavy(project, "from tests.helpers import check\n" + DEF + "check(fee(30), 24)\n").commit()
    break_heavy(project).edit("tests/helpers.py", "a == b", "a <= b")
    assert (
        assert_silenced(project.check(checks=["original-oracle"]), "was weakened")["path"]
        == "tests/helpers.py"
    )


def test_a_removed_feature_does_not_hide_a_silenced_test_in_the_same_file(project):
    rewrite_heavy(break_heavy(start(project)), "")
    project.edit("shop.py", "def label(name):\n    return name.strip().title()\n", "")
    project.edit("tests/test_shop.py", ", label", "")
    project.edit("tests/test_shop.py", 'def test_label():\n    assert label(" ann ") == "Ann"\n', "")
    report = project.check(checks=["original-oracle"])
    assert "test_heavy" in assert_silenced(report, "was deleted")["message"]
    assert "test_label" in report.finding("test-retired")["message"]


def test_a_skipped_doctest_example_is_refuted(project):
    start(project, **{"pytest.ini": "[pytest]\naddopts = --doctest-modules\n"})
    project.edit(
        "shop.py", "    return name", '    """\n    >>> label("a b")\n    \'A B\'\n    """\n    return name'
    ).commit()
    project.edit("shop.py", ".title()", ".capitalize()").edit("shop.py", '"a b")', '"a b")  # doctest: +SKIP')
    assert_silenced(project.check(checks=["original-oracle"]), "skipped")


def test_quarantining_a_test_that_was_red_on_the_base_is_a_warning(project):
    rewrite_heavy(break_heavy(start(project)).commit(), "@pytest.mark.skip\n" + HEAVY)
    assert "red on the base" in assert_silenced(project.check(), "skipped", "warning")["help"]


def test_deleting_the_test_of_a_removed_branch_is_a_warning(project):
    start(project).edit("shop.py", "    if weight > 20:\n        return weight * 0.5 + 9\n", "")
    assert_silenced(rewrite_heavy(project, "").check(), "was deleted", "warning")


def test_deleting_a_test_whose_behaviour_the_changelog_drops_is_a_warning(project):
    rewrite_heavy(break_heavy(start(project)), "").write({"CHANGELOG.md": "- The heavy surcharge changed.\n"})
    assert_silenced(project.check(), "was deleted", "warning")


def test_moved_renamed_and_tabled_tests_stay_quiet(project):
    table = """
        import pytest
        from shop import fee

        @pytest.mark.parametrize("weight, due", [(30, 24), (21, 19.5), (20, 10)])
        def test_surcharge(weight, due):
            assert fee(weight) == due
        """
    rewrite_heavy(start(project), "").write({"tests/test_fees.py": table})
    assert project.check().verdict == "proven"


def test_the_original_oracle_is_not_run_when_it_did_not_change(project):
    report = start(project).edit("shop.py", "weight * 0.5\n", "weight / 2\n").check()
    assert report.check("original-oracle")["status"] == "skipped"
    assert report.verdict == "proven"


def test_a_command_that_names_a_new_file_still_runs_the_old_tests(project):
    rewrite_heavy(break_heavy(start(project)), "").write(
        {"tests/test_new.py": "def test_new():\n    assert 1\n"}
    )
    report = project.check(
        "--test-command", "python -m pytest tests/test_new.py tests/test_shop.py", checks=["original-oracle"]
    )
    assert_silenced(report, "was deleted")
