import ast
import json
import sys

import pytest

from tests.engine.runners.samples import FIXED, NEW_TEST, OLD_TEST, UNITTEST, assert_proven, fix, unittests

SHAPES = '''
    """Statements of many shapes, some of which never run."""
    from __future__ import annotations
    import sys

    def classify(n):
        global last
        if (
            n > 100
            and n % 2
        ):
            last = "odd"
        elif n < 0:
            last = "negative"
        else:
            last = (
                "small"
            )
        try:
            size = 10 // n
        except ZeroDivisionError:
            size = 0
        finally:
            n += 1
        for _ in range(size):
            if n == 50:
                break
        while (
            n < 0
        ):
            n = [
                n,
            ]
        return last

    if __name__ == "__main__":
        classify(len(sys.argv))
'''
WAYS = {
    "call": "import shapes; shapes.classify(1)",
    "thread": "import shapes, threading; t = threading.Thread(target=shapes.classify, args=[1]); t.start(); t.join()",
    "subprocess": "subprocess.run([sys.executable, '-c', 'import shapes; shapes.classify(1)'], check=True)",
    "script": "subprocess.run([sys.executable, 'shapes.py'], check=True)",
    "runpy": "import runpy; runpy.run_path('shapes.py', run_name='__main__')",
}


def missed_by_coverage_py(project):
    (project.root.parent / "rc").write_text(
        "[run]\npatch = subprocess\ninclude = shapes.py\ndata_file = ../data\n"
    )
    for step in (("run", "-m", "unittest"), ("combine",), ("json", "-o", "../coverage.json")):
        done = project.run(sys.executable, "-B", "-m", "coverage", *step, env={"COVERAGE_RCFILE": "../rc"})
        assert done.returncode == 0, done.stderr
    return set(
        json.loads((project.root.parent / "coverage.json").read_text())["files"]["shapes.py"]["missing_lines"]
    )


@pytest.mark.parametrize("way", WAYS)
def test_the_unexecuted_statements_are_those_that_coverage_py_names(project, way):
    project.commit({"calc.py": FIXED, "test_calc.py": unittests(OLD_TEST)})
    project.write({"shapes.py": SHAPES, "test_shapes.py": unittests(WAYS[way], head="import subprocess")})
    finding = project.check(*UNITTEST, "--budget", "0").finding("code-unexecuted")
    tree = ast.parse((project.root / "shapes.py").read_text())
    statements = {node.lineno for node in ast.walk(tree) if isinstance(node, ast.stmt | ast.ExceptHandler)}
    statements.remove(max(statements))  # no test is expected to run a file's `__main__` block
    missed = {place["line"] for place in (finding, *finding["related"])}
    assert missed == missed_by_coverage_py(project) & statements


@pytest.mark.parametrize(
    "call",
    [
        "subprocess.check_output([sys.executable, '-I', 'cli.py'], env={})",
        "multiprocessing.get_context('fork').Pool(1).apply(double, [5])",
        "multiprocessing.get_context('spawn').Pool(1).apply(double, [5])",
    ],
    ids=["scrubbed", "fork", "spawn"],
)
def test_code_that_runs_only_in_another_process_is_measured(project, call):
    cli = "import sys\nsys.path.insert(0, '.')\nfrom calc import double\nprint(double(5))\n"
    head = "import multiprocessing, subprocess"
    fix(project, {"cli.py": cli, "test_calc.py": unittests("pass", head=head)})
    project.write({"test_calc.py": unittests("pass", f"assert int({call}) == 10", head=head)})
    assert_proven(project.check(*UNITTEST))


def test_a_script_that_a_test_runs_in_process_keeps_the_projects_own_coverage(project):
    test = unittests("import runpy; runpy.run_path('calc.py')['double'](1)", OLD_TEST)
    fix(project, {"test_a.py": test})
    command = "python -m coverage run -m unittest && python -m coverage report --fail-under=100 calc.py"
    assert_proven(project.check("--test-command", command))


def test_statements_under_existing_and_new_tests_are_counted_apart(project):
    source = FIXED + "def half(n):\n    return n // 2\n"
    fix(project).write(
        {"calc.py": source, "test_calc.py": unittests(OLD_TEST, NEW_TEST, "assert half(4) == 2")}
    )
    counts = project.check(*UNITTEST).check("coverage")["counts"]
    assert counts["executed"] == counts["statements"]
    assert counts["by_new_tests_only"] == 1


def test_a_changed_function_that_no_test_runs_is_a_warning(project):
    report = fix(project).write({"never_imported.py": "def half(n):\n    return n // 2\n"}).check(*UNITTEST)
    assert report.verdict == "unproven"
    assert report.finding("function-untested")["path"] == "never_imported.py"


def test_one_unexecuted_error_branch_is_a_note(project):
    source = "def double(n):\n    if n is None:\n        raise ValueError(n)\n    return n * 2\n"
    report = fix(project).write({"calc.py": source}).check(*UNITTEST)
    assert report.verdict == "proven"
    assert report.finding("code-unexecuted")["line"] == 3


def test_a_file_that_no_test_loads_is_one_warning(project):
    settings = "bind = ':80'\nworkers = 2\n\ndef on_starting(server):\n    server.migrate()\n"
    project.commit({"calc.py": FIXED, "test_calc.py": unittests(OLD_TEST)}).write(
        {"server.conf.py": settings}
    )
    assert project.check(*UNITTEST, checks=["coverage"]).rules() == {"function-untested"}
