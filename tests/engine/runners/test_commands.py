import pytest

from tests.engine.runners.samples import FIXED, NEW_TEST, OLD_TEST, assert_proven, fix, make_venv, unittests
from tests.support import require_program

LOOP = '#!/bin/sh\nset -e\nfor file in test_*.py; do python "$file"; done\n'
OTHER = {"test_other.py": unittests("pass")}


def test_make_is_detected_and_may_set_pythonpath(project):
    require_program("make")
    makefile = b"test:\n\tPYTHONPATH=lib python -m pytest -q\n"
    report = fix(project, {"Makefile": makefile}, source="lib/calc.py", test="tests/test_calc.py").check()
    assert_proven(report)
    assert report["environment"]["test_command"] == "make test"


def test_make_may_name_the_projects_own_environment(project):
    require_program("make")
    makefile = b"test:\n\tPYTHONPATH=$(CURDIR)/lib .venv/bin/python -m unittest discover -s tests\n"
    fix(
        project,
        {"Makefile": makefile, ".gitignore": ".venv\n"},
        source="lib/calc.py",
        test="tests/test_calc.py",
    )
    make_venv(project.root / ".venv")
    assert_proven(project.check())


def test_a_make_target_that_does_more_than_test_is_not_run_unasked(project):
    fix(
        project,
        {
            "Makefile": b"test: up\n\tpython -m unittest\nup:\n\techo docker compose up\n",
            ".gitignore": ".venv",
        },
    )
    make_venv(project.root / ".venv")
    assert project.check("--budget", "0")["environment"]["test_command"] == "python -m unittest discover"


def test_a_script_that_loops_over_test_files_is_detected(project):
    report = fix(project, {"run_tests.sh": LOOP, **OTHER}).check()
    assert_proven(report)
    assert report["environment"]["test_command"] == "./run_tests.sh"
    assert report.outcomes == {"passed": 3}


def test_tox_runs_the_probe_in_the_environment_that_it_builds(project):
    require_program("tox")
    tox = "[tox]\nskipsdist = true\n[testenv]\nsetenv = PYTHONPATH = lib\ncommands = python -m unittest\n"
    fix(project, {"tox.ini": tox}, source="lib/calc.py")
    assert_proven(project.check("--test-command", "tox -e py", env={"VIRTUALENV_NO_SEED": "1"}))
    assert not (project.root / ".tox").exists()


def test_a_project_in_a_subfolder_gets_its_own_environment_and_command(project):
    files = {"api/pyproject.toml": "", "web/index.js": "", ".gitignore": ".venv\n"}
    fix(project, files, source="api/calc.py", test="api/test_calc.py")
    make_venv(project.root / "api/.venv")
    report = project.check()
    assert_proven(report)
    assert report["environment"]["python"].endswith("api/.venv/bin/python")
    assert report["environment"]["test_command"].startswith("cd api && ")


def test_a_coverage_floor_and_warnings_as_errors_disturb_nothing(project):
    settings = "[pytest]\naddopts = --cov=calc --cov-branch --cov-fail-under=100\nfilterwarnings = error\n"
    assert_proven(fix(project.with_plugins(), {"pytest.ini": settings}).check())


def test_coverage_py_sees_neither_the_probe_nor_the_dependencies(project):
    command = "coverage run -m pytest && coverage report --fail-under=90"
    fix(project, {"test_other.py": unittests(*["pass"] * 9)})
    assert project.check("--test-command", command, "--budget", "0").rules() == {"budget-spent"}


def test_xdist_workers_report_their_tests(project):
    report = fix(project.with_plugins(), {"pytest.ini": "[pytest]\naddopts = -n 2\n", **OTHER}).check()
    assert_proven(report)
    assert report.outcomes == {"passed": 3}


@pytest.mark.parametrize("runner", ["pytest", "unittest"])
def test_a_failing_subtest_fails_its_test(project, runner):
    rows = "for n in (5, 2):\n            with self.subTest(n=n): self.assertEqual(double(n), n + n)"
    fix(project).write({"test_calc.py": unittests(OLD_TEST, rows)})
    assert_proven(project.check("--test-command", f"python -m {runner}"))


@pytest.mark.parametrize("command", ["python -m pytest --doctest-modules", "python -m unittest"])
def test_a_doctest_is_evidence(project, command):
    loader = "import doctest\ndef load_tests(*args):\n    return doctest.DocTestSuite('calc')\n"
    source = 'def double(n):\n    """\n    >>> double(2)\n    4\n    """\n    return n + 2\n'
    project.commit({"calc.py": source, "test_docs.py": loader})
    project.edit("calc.py", "n + 2", "n * 2").edit("calc.py", "    4\n", "    4\n    >>> double(5)\n    10\n")
    assert_proven(project.check("--test-command", command))


def test_a_failing_pytest_that_a_test_runs_is_that_tests_business(project):
    nested = """
        import subprocess, sys, pytest

        def test_nested(tmp_path):
            (tmp_path / "test_inner.py").write_text("def test_red():\\n    assert False\\n")
            assert subprocess.run([sys.executable, "-m", "pytest", tmp_path]).returncode == 1
            assert pytest.main([str(tmp_path)]) == 1
    """
    report = fix(project, {"test_nested.py": nested}).check()
    assert_proven(report)
    assert report.outcomes == {"passed": 3}


def test_a_command_that_does_not_exist_is_a_user_error(project):
    done = fix(project).couldfail("check", "--test-command", "./no-such-script")
    assert done.returncode == 2
    assert "bad-test-command" in done.stderr


def test_unittest_finds_every_folder_of_tests(project):
    fix(
        project,
        {".gitignore": ".venv\n", "tests/a/test_a.py": unittests("pass")},
        test="tests/b/test_calc.py",
    )
    make_venv(project.root / ".venv")
    project.write({"calc.py": FIXED, "tests/b/test_calc.py": unittests(OLD_TEST, NEW_TEST)})
    assert_proven(project.check())
