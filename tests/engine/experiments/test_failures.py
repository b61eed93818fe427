"""A failure refutes a change only when chance, the base, the scratch copy and the probe are ruled out."""

import itertools
from types import SimpleNamespace

import pytest

from couldfail.change.files import Change
from couldfail.core.model import Location
from couldfail.engine.experiments import failures, own_causes
from couldfail.engine.experiments.test_ids import base_name
from couldfail.engine.lab import copying
from couldfail.engine.lab.workspace import Workspace
from couldfail.engine.runners import base
from couldfail.engine.runners.base import Request, Run
from tests.engine.runners.samples import FIXED, NEW_TEST, OLD_TEST, UNITTEST, fix, unittests
from tests.reading import MemoryChange


def result(outcome="failed", error="", message="", cause=""):
    test = base.TestResult("t.py::a", Location("t.py"), "a", outcome, cause=cause)
    test.set_failure(error, message)
    return test


@pytest.mark.parametrize(
    ("alone", "among_others", "is_steady"),
    [
        ("FFF", "", True),
        ("FFP", "", False),
        ("PPF", "FFF", False),
        ("PPP", "FFF", True),
        ("PPP", "FPF", False),
        ("PPP", "FFP", False),
    ],
)
def test_a_test_that_passes_and_fails_under_the_same_conditions_is_flaky(alone, among_others, is_steady):
    def repeat(request, attempt):
        letter = (alone if request.tests else among_others)[attempt - 1]
        return Run(tests={"t.py::a": result("passed" if letter == "P" else "failed")})

    found = failures.retry([result()], repeat, Request()).steady
    assert bool(found) == is_steady


@pytest.mark.parametrize(
    ("error", "message", "cause", "is_service"),
    [
        ("FileNotFoundError", "No such file or directory: 'a'", "FileNotFoundError: (2, 'No such')", False),
        ("ModuleNotFoundError", "No module named 'tables'", "", False),
        ("KeyError", "TemplateNotFound", "", False),
        ("ImportError", "cannot import name 'ConnectionRefused'", "", False),
        ("Failed", "DID NOT RAISE <class 'ConnectionRefusedError'>", "", False),
        ("Error", "getaddrinfo ENOTFOUND db", "", True),
        ("URLError", "failed", "ConnectionRefusedError: (111, 'Connection refused')", True),
        ("AssertionError", "dial tcp 127.0.0.1:5432: connect: connection refused", "", True),
    ],
)
def test_only_a_failed_connection_is_an_unreachable_service(error, message, cause, is_service):
    assert failures.is_cut_off(result("failed", error, message, cause)) == is_service


PYTHON = "class TestA:\n    def test_{}(self):\n        assert f(1) == 2\n"
SCRIPT = "describe('A', () => {{ it('{}', () => {{ expect(f(1)).toBe(2) }}) }})"
GO = 'package a\nfunc Test{}(t *testing.T) {{\n\tif f(1) != 2 {{\n\t\tt.Fatal("no")\n\t}}\n}}\n'


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        (PYTHON, "test_a.py::TestA::test_Old[1]", "test_a.py::TestA::test_New[1]"),
        (PYTHON, "test_a.py::TestA::test_Old", "test_b.py::TestA::test_New"),
        (SCRIPT, "a.test.js::A.Old", "a.test.js::A.New"),
        (GO, "a_test.go::TestOld", "a_test.go::TestNew"),
    ],
    ids=["row", "moved", "script", "go"],
)
def test_a_renamed_test_is_looked_up_on_the_base_by_its_old_name(text, old, new):
    before, after = base.file_of(old), base.file_of(new)
    change = MemoryChange({before: text.format("Old")}, {before: None} | {after: text.format("New")})
    assert base_name(change, new) == old


def test_a_copy_of_a_test_is_a_new_test():
    old = PYTHON.format("old")
    change = MemoryChange({"test_a.py": old}, {"test_a.py": old + PYTHON.format("new").partition("\n")[2]})
    assert base_name(change, "test_a.py::TestA::test_new") == "test_a.py::TestA::test_new"


def test_only_what_the_copy_explains_is_put_down_to_it(project, tmp_path_factory):
    project.commit({"data/a": ""}).write({".tox/log": "", ".git/hooks/x": "", "node_modules/m/i.js": ""})
    scratch, root = tmp_path_factory.mktemp("scratch"), project.root
    change = Change.of_work_tree(root, "HEAD", scratch / "git")
    workspace = Workspace(change, contents := copying.survey(change), scratch / "0")
    runner = SimpleNamespace(environment=lambda: SimpleNamespace(folder=""))
    lab = SimpleNamespace(
        change=change,
        contents=contents,
        runner=runner,
        worker=lambda number: SimpleNamespace(workspace=workspace),
    )
    ours = [
        ("FileNotFoundError", "No such file or directory: '.tox/log'"),
        ("AssertionError", "where False = PosixPath('.git/hooks/x').exists"),
        ("AssertionError", f"assert '{workspace.tree}' == '{root}'"),
        ("AssertionError", f"assert PosixPath('data') == PosixPath('{root}/data')"),
        ("ValueError", f"'{workspace.tree}' is not in the subpath of '{root.parent}'"),
        ("AssertionError", f"where False = 'test_a.py'.startswith('{root.parent}')"),
        ("OSError", "AF_UNIX path too long"),
    ]
    theirs = [
        ("FileNotFoundError", "No such file or directory: 'data/b'"),
        ("FileNotFoundError", f"No such file or directory: '{workspace.tree.parent}/absent'"),
        ("AssertionError", f"where False = PosixPath('{root}/absent').exists"),
        ("AssertionError", "assert [] == ['.tox']"),
        ("AssertionError", f"assert '{workspace.tree}' == '/'"),
        ("AssertionError", f"assert 'x' == '{root.parent}'"),
        ("AssertionError", f"1 is not 2 at {root}/node_modules/m/i.js:1"),
    ]
    cases = itertools.chain(ours, theirs)
    assert [case for case in cases if own_causes.caused_by_the_copy(lab, result("failed", *case))] == ours


@pytest.mark.parametrize(
    ("test", "words"),
    [
        ("assert os.getcwd() == {root!r}, (os.getcwd(), {root!r})", "expects to run in"),
        (
            "assert os.stat.__class__ is len.__class__ and double.__code__.co_names == ()",
            "while couldfail traces",
        ),
        (
            "import sys; assert not [name for name in sys.modules if name.endswith('_probe.session')]",
            "without it",
        ),
    ],
    ids=["path", "tracing", "probe"],
)
def test_a_failure_that_we_caused_is_not_measured(project, test, words):
    fix(project).write({"test_calc.py": unittests(OLD_TEST, NEW_TEST, test.format(root=str(project.root)))})
    assert project.run("python", "-B", "-m", "unittest").returncode == 0
    report = project.check(*(() if "sys" in test else UNITTEST), "--budget", "0")  # pytest can select tests
    assert (report.exit_code, report.rules() - {"budget-spent"}) == (3, {"not-measured"})
    assert words in report.finding("not-measured")["message"]


def test_a_base_that_cannot_be_rebuilt_is_not_called_red(project):
    link = ("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    project.commit({"calc.py": FIXED, "test_calc.py": unittests(OLD_TEST, "import lib.part")}).git(*link)
    project.git("commit", "--message", "A submodule")
    project.git("rm", "--cached", "lib")
    project.write({"test_new.py": unittests("self.fail()")})
    report = project.check(*UNITTEST)
    assert report.finding("suite-red")["path"] == "test_new.py"
    assert "its commit of lib is not in this clone" in report.finding("not-measured")["message"]
    assert "already-red" not in report.rules()


def test_a_base_that_was_refused_a_write_beside_the_repository_is_not_called_red(project):
    old = "def double(n):\n    open('../shared/notes', 'w').close()\n    return n * 2\n"
    project.commit({"calc.py": old, "test_calc.py": unittests(OLD_TEST), "../shared/notes": "mine"})
    report = project.write({"calc.py": "def double(n):\n    return 0\n"}).check(*UNITTEST)
    assert (report.exit_code, report.rules()) == (3, {"not-measured"})
    assert "the base could not be compared" in report.finding("not-measured")["message"]
    assert (project.root / "../shared/notes").read_text() == "mine"
