from types import SimpleNamespace

import pytest

from couldfail.core.model import Location
from couldfail.engine.checks.suite import red_tests
from couldfail.engine.runners import base
from tests.engine.checks.contexts import context_with
from tests.engine.runners.samples import BROKEN, FIXED, NEW_TEST, OLD_TEST, UNITTEST, fix, unittests
from tests.reading import MemoryChange

SLOW = "time.sleep(0.1); print('line\\n' * 5, flush=True)"


def levels(report):
    return {f["rule"]: f["level"] for f in report["findings"] if f["level"] != "note"}


@pytest.mark.parametrize(
    "command",
    [
        "python -m unittest",
        "python -m unittest || true",
        "python -m unittest 2>&1 | tee log",
        "python -m unittest -v 2>&1 | head -1",
        "python -m pytest -v | head -1",
    ],
)
def test_a_new_failure_is_an_error_whatever_hides_it(project, command):
    project.commit({"calc.py": FIXED, "test_calc.py": unittests(SLOW, SLOW, OLD_TEST)})
    report = project.write({"calc.py": BROKEN}).check("--test-command", command)
    assert (report.exit_code, levels(report)) == (1, {"suite-red": "error"})
    assert report.finding("suite-red")["message"].startswith("test_calc.py::Test::test_2 fails")
    assert report.outcomes == {"passed": 2, "failed": 1}


def test_the_command_that_reproduces_a_failure_fails(project):
    finding = fix(project).write({"calc.py": BROKEN}).check().finding("suite-red")
    done = project.run("sh", "-c", finding["reproduce"])
    assert done.returncode == 1
    assert "6 != 4" in done.stdout


@pytest.mark.parametrize(
    ("runner", "source"),
    [
        ("unittest", "import os\ndef double(n):\n    os._exit(0)\n"),
        ("unittest", "import os\nos._exit(0)\n"),
        ("pytest", "import pytest\ndef double(n):\n    pytest.exit('done', 0)\n"),
        ("pytest", "import sys\nsys.exit(0)\n"),
    ],
)
def test_an_early_exit_with_status_zero_is_an_error(project, runner, source):
    report = fix(project).write({"calc.py": source}).check("--test-command", f"python -m {runner}")
    assert report.verdict == "refuted"
    assert report.rules("error") & {"suite-cut-short", "no-tests", "suite-red"}


@pytest.mark.parametrize("tests", [None, unittests("self.skipTest('later')")], ids=["none", "skipped"])
def test_a_change_that_leaves_no_passing_test_is_an_error(project, tests):
    report = fix(project).write({"test_calc.py": tests}).check(*UNITTEST)
    assert levels(report)["no-tests"] == "error"


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("test.sh", b"#!/bin/sh\npython -m unittest\n", b"#!/bin/sh\nexit 0\npython -m unittest\n"),
        ("Makefile", b"test:\n\tpython -m unittest\n", b"test:\n\t@echo 2 passed\n"),
    ],
    ids=["script", "make"],
)
def test_a_detected_wrapper_that_the_change_stops_from_testing_is_an_error(project, path, old, new):
    finding = fix(project, {path: old}).write({path: new}).check().finding("no-tests")
    assert (finding["level"], finding["path"]) == ("error", path)


def test_a_wrapper_that_never_reached_a_test_gives_way_to_the_runner(project):
    report = fix(project, {"Makefile": b"test:\n\tno-such-python -m unittest\n"}).check("--budget", "0")
    assert report["environment"]["test_command"] == "python -m pytest"
    assert report.outcomes == {"passed": 2}


def test_a_project_that_never_had_tests_is_unproven(project):
    report = project.commit({"calc.py": BROKEN}).write({"calc.py": FIXED}).check()
    assert (report.exit_code, levels(report)) == (3, {"no-tests": "warning"})


def test_a_command_that_starts_no_runner_is_not_a_pass(project):
    report = fix(project).check("--test-command", "echo 2 passed")
    assert report.verdict == "unproven"
    assert report.check("suite")["status"] == "failed_to_run"


def test_a_failure_that_the_base_had_is_a_warning(project):
    report = fix(project, {"test_old.py": unittests("self.fail()")}).check(*UNITTEST)
    assert levels(report) == {"already-red": "warning"}
    assert {mutant["outcome"] for mutant in report["mutants"]} == {"killed"}


@pytest.mark.parametrize(("first", "level"), [("pass", "note"), ("double(-1)", "warning")])
def test_a_few_tests_that_lack_the_network_matter_only_if_they_alone_run_the_change(project, first, level):
    online = unittests(f"{first}; raise OSError(-3, 'Temporary failure in name resolution')")
    fix(project, {"test_online.py": online}).write({"idle.py": "def idle():\n    return 1\n"})
    if level == "warning":
        project.write({"calc.py": FIXED.replace("    return", "    if n < 0:\n        return 0\n    return")})
    report = project.check(*UNITTEST, checks=["suite", "coverage"])
    assert report.finding("not-measured")["level"] == level
    assert report.rules() - {"not-measured"} == {"function-untested"}


def test_an_old_failure_does_not_hide_a_new_one_behind_a_stop_at_the_first(project):
    fix(project, {"test_a.py": unittests("self.fail()")}).write({"calc.py": BROKEN})
    report = project.check("--test-command", "python -m unittest --failfast")
    assert levels(report) == {"already-red": "warning", "suite-red": "error"}


def test_an_old_failure_does_not_hide_the_runners_that_it_kept_from_starting(project):
    fix(project, {"test_a.py": unittests("self.fail()")}).write({"calc.py": BROKEN})
    assert project.check("--test-command", "python test_a.py && python test_calc.py").verdict != "proven"


def test_a_failure_that_does_not_repeat_is_a_warning(project, tmp_path):
    once = f"p = {str(tmp_path / 'ran')!r}; ran = os.path.exists(p); open(p, 'w').close(); assert ran"
    fix(project).write({"test_calc.py": unittests(OLD_TEST, NEW_TEST, once)})
    assert levels(project.check(*UNITTEST)) == {"flaky-test": "warning"}


@pytest.mark.parametrize(
    ("tests", "level"), [(["old"], "note"), (["old", "reaches"], "warning"), (["new"], "warning")]
)
def test_a_flaky_test_that_has_nothing_to_do_with_the_change_is_a_note(tests, level):
    test = "def test_{}():\n    assert f()\n".format
    before = {"calc.py": BROKEN, "test_a.py": test("old") + test("reaches")}
    change = MemoryChange(
        before, {"calc.py": FIXED, "test_a.py": before["test_a.py"] + test("new") + "    assert g()\n"}
    )
    results = [base.TestResult(f"test_a.py::{name}", Location("test_a.py"), f"test_{name}") for name in tests]
    lab = SimpleNamespace(
        suite=SimpleNamespace(is_traced=True, tests={each.id: each for each in results}),
        reach=lambda site: base.StatementCoverage({"test_a.py::reaches"}),
    )
    context = context_with(change, change.config, lab, rerun=lambda self, tests: "")
    assert [finding.level for finding in red_tests.flaky(context, results)] == [level]


def test_a_test_that_the_change_makes_hang_is_an_error(project):
    fix(project).write({"calc.py": "def double(n):\n    while True:\n        pass\n"})
    report = project.check(*UNITTEST, "--test-timeout", "2")
    assert levels(report) == {"suite-hangs": "error"}
    assert "test_0" in report.finding("suite-hangs")["message"]


def test_a_later_step_that_the_change_breaks_is_an_error(project):
    report = fix(project).check("--test-command", "python -m unittest && grep -q + calc.py")
    assert levels(report) == {"suite-red": "error"}


def test_a_coverage_floor_that_the_change_breaks_is_an_error(project):
    fix(project.with_plugins(), {"pytest.ini": "[pytest]\naddopts = --cov=calc --cov-fail-under=100\n"})
    report = project.write({"calc.py": FIXED + "def idle():\n    return 1\n"}).check()
    assert levels(report) == {"suite-red": "error"}
