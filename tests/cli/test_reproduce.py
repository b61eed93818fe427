"""Each kind of `reproduce` command runs from where the check ran, and shows the finding again."""

import pytest


def again(project, rule, *args, cwd=None, checks=None):
    command = project.check(*args, cwd=cwd, checks=checks).finding(rule)["reproduce"]
    return project.run("sh", "-c", command, cwd=cwd)


@pytest.mark.parametrize("folder", [".", "docs"])
def test_red_test_fails_again(fix, folder):
    fix.edit("calc.py", "n * 2", "n + 3")
    done = again(fix, "suite-red", cwd=fix.root / folder)
    assert done.returncode == 1 and "assert 3 == 0" in done.stdout


def test_red_test_fails_again_under_the_commands_own_options(fix):
    fix.edit("calc.py", "return n * 2", "return __import__('warnings').warn('careful') or n * 2")
    done = again(fix, "suite-red", "--test-command", "pytest -W error")
    assert done.returncode == 1 and "UserWarning: careful" in done.stdout


def test_test_that_fails_only_after_another_fails_again(fix):
    fix.edit(
        "calc.py", "return n * 2", "double.seen = n = n + getattr(double, 'seen', -1) + 1\n    return n * 2"
    )
    done = again(fix, "suite-red")
    assert done.returncode == 1 and "assert 8 == 6" in done.stdout


def test_masked_command_stays_green_again_with_a_planted_failure(fix):
    done = again(fix, "cannot-go-red", "--test-command", "pytest || true", checks=["can-go-red"])
    assert "exited 0" in done.stdout and "1 failed" in done.stdout


def test_survivor_is_shown_and_survives_again(fix):
    fix.write({"test_calc.py": "from calc import double\n\n\ndef test_zero():\n    double(0)\n"})
    done = again(fix, "function-unguarded", checks=["mutants"])
    assert done.returncode == 0 and "+++ b/calc.py" in done.stdout and "1 passed" in done.stdout


def test_new_test_passes_again_on_the_old_code(fix):
    fix.edit("test_calc.py", "double(3) == 6", "double(3) > 0")
    done = again(fix, "passes-before")
    assert done.returncode == 0 and "1 passed" in done.stdout


def test_bases_test_fails_again_on_the_new_code(fix):
    fix.edit("calc.py", "n * 2", "n + 3").edit("test_calc.py", "== 0", "== 3")
    done = again(fix, "expectation-changed", checks=["original-oracle"])
    assert done.returncode == 1 and "assert 3 == 0" in done.stdout


def test_hang_is_stopped_again_at_the_same_limit(fix):
    fix.edit("calc.py", "return n * 2", "__import__('time').sleep(20)")
    done = again(fix, "suite-hangs", "--test-timeout", "3")
    assert done.returncode == 1 and "was stopped" in done.stdout


@pytest.mark.parametrize(
    ("args", "slug"),
    [
        (("--mutant", "nothing"), "bad-mutant"),
        (("--plant",), "bad-test"),
        (("test_calc.py::test_nothing",), "bad-test"),
    ],
)
def test_rerun_of_something_that_does_not_exist_is_a_usage_error(fix, args, slug):
    done = fix.couldfail("rerun", *args)
    assert done.returncode == 2 and slug in done.stderr
