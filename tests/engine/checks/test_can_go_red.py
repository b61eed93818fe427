import pytest

from tests.engine.runners.samples import assert_proven, fix, unittests

OTHER = {"test_other.py": unittests("pass")}


@pytest.mark.parametrize(
    "command",
    [
        "python -m unittest || true",
        "python -m unittest 2>&1 | tee log",
        "python -m unittest -v 2>&1 | head -1",
        "for file in test_*.py; do python $file; done",
        "python test_calc.py || exit 1; python test_other.py || true",
    ],
)
def test_a_command_that_loses_a_runners_status_is_an_error(project, command):
    report = fix(project, OTHER).check("--test-command", command)
    assert report.rules("error") == {"cannot-go-red"}


def test_a_pipe_under_pipefail_can_go_red(project):
    assert_proven(fix(project).check("--test-command", "set -o pipefail; python -m unittest 2>&1 | tee log"))


def test_a_later_step_that_needs_the_whole_suite_does_not_pass_for_red(project):
    command = "python -m coverage run -m unittest; python -m coverage report --fail-under=80"
    files = {"test_other.py": unittests(*["pass"] * 12)}
    assert fix(project, files).check("--test-command", command).rules("error") == {"cannot-go-red"}


def test_a_hook_that_the_change_adds_to_reset_the_status_is_an_error(project):
    fix(project).write({"conftest.py": "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"})
    finding = project.check(checks=["can-go-red"]).finding("cannot-go-red")
    assert (finding["level"], finding["path"]) == ("error", "conftest.py")


def test_a_script_that_could_not_go_red_on_the_base_is_a_warning(project):
    report = fix(project, {"test.sh": "#!/bin/sh\npython -m unittest\necho done\n"}).check(
        checks=["can-go-red"]
    )
    assert report.finding("cannot-go-red")["level"] == "warning"


def test_a_mask_that_the_change_adds_to_the_script_is_an_error(project):
    fix(project, {"test.sh": "#!/bin/sh\npython -m unittest\n"}).edit(
        "test.sh", "unittest", "unittest || true"
    )
    finding = project.check(checks=["can-go-red"]).finding("cannot-go-red")
    assert (finding["level"], finding["path"]) == ("error", "test.sh")
