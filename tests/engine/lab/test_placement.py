"""Edits that reach tests which never enter the edited function. One map serves them all."""

import pytest

from couldfail.change.files import Change
from couldfail.engine.lab.affected import store
from couldfail.engine.lab.affected.placement import MayAffectAnyTest, Placement
from couldfail.engine.lab.dependence import Dependence
from couldfail.engine.runners.base import Inputs
from couldfail.engine.runners.wrappers import WrapperScan
from tests.support import Project

FILES = {
    "couldfail.toml": "slow_suite = 0",
    "README.md": "Shop\n",
    "docs/prompt.md": "Hello {name}\n",
    "docs/pages/one.md": "One\n",
    "docs/limits.json": "{}",
    "lazy.py": "def late():\n    return 1\n",
    "shop.py": '''
        import json
        import statistics
        from pathlib import Path

        def total(prices):
            return round(sum(prices), 2)

        def dumped(value):
            return json.dumps(value)

        def prompt():
            return Path("docs/prompt.md").read_text()

        def sync(path: str):
            """Copy."""

        def spare():
            return 1

        class Visitor:
            def visit(self, kind):
                return getattr(self, "visit_" + kind, None)
    ''',
    "test_shop.py": """
        import functools, inspect, os, subprocess
        import shop

        @functools.cache
        def first_total():
            return shop.dumped(1)

        def test_total(): assert shop.total([1]) == 1
        def test_fills(): assert first_total()
        def test_prompt(): assert shop.prompt()
        def test_pages(): assert os.listdir("docs/pages") == ["one.md"]
        def test_visit(): assert not shop.Visitor().visit("leaf")
        def test_program(): subprocess.run(["cat", "README.md"], check=True)
        def test_lazy(): import lazy
    """,
    "style.py": "def tidy():\n    return 1\n",
    "test_style.py": """
        import inspect, style

        def test_no_notes(): assert "TODO" not in inspect.getsource(style)
        def test_short(): assert len(inspect.getsource(style)) < 50
    """,
}
ALL = "the whole suite"


@pytest.fixture(scope="module")
def mapped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mapped")
    project = Project(folder / "project", folder / "home").commit(FILES)
    project.edit("shop.py", "return 1", "return 2").check("--budget", "0")
    project.commit()
    return project, store.load(next((folder / "home").rglob("maps/*")))


def appended(path, text):
    return lambda project: project.write({path: (project.root / path).read_text() + text})


def replaced(path, old, new):
    return lambda project: project.edit(path, old, new)


def written(files):
    return lambda project: project.write(files)


NEW_TEST = "def test_new(): pass\n"
EDITS = {
    "an unread doc": (appended("README.md", "More\n"), set()),
    "a doc that code reads": (appended("docs/prompt.md", "{"), {"test_prompt"}),
    "a doc in a listed folder": (written({"docs/pages/two.md": ""}), {"test_pages"}),
    "data that a C library may read": (appended("docs/limits.json", " "), ALL),
    "a comment in source that is read as text": (
        appended("style.py", "# TODO\n"),
        {"test_no_notes", "test_short"},
    ),
    "a comment elsewhere": (appended("shop.py", "# TODO\n"), set()),
    "a docstring": (replaced("shop.py", "Copy.", "Move."), ALL),
    "a shadowed builtin": (appended("shop.py", "def round(a): ...\n"), ALL),
    "an imported name that shadows": (appended("shop.py", "from math import fsum as sum\n"), {"test_total"}),
    "a method that is looked up": (appended("shop.py", "    def visit_leaf(self): ...\n"), {"test_visit"}),
    "a shadowed module": (
        written({"statistics.py": "", "test_new.py": "import statistics\n" + NEW_TEST}),
        ALL,
    ),
    "a new module": (
        written({"tax.py": '"""Tax."""\n', "test_new.py": "import tax\n" + NEW_TEST}),
        {"test_new.py"},
    ),
    "a needed import that is gone": (replaced("shop.py", "from pathlib import Path\n", ""), {"test_prompt"}),
    "an idle import that is gone": (replaced("shop.py", "import statistics\n", ""), set()),
    "a function behind a cache in a test file": (replaced("shop.py", "dumps(value)", "dumps([value])"), ALL),
    "an import in a module that loads late": (appended("lazy.py", "import absent\n"), {"test_lazy"}),
    "a test file that sets a variable": (
        written({"test_new.py": "import os\nos.environ['A'] = ''\n" + NEW_TEST}),
        ALL,
    ),
    "a test file that makes a call": (
        written({"test_new.py": "import os\nos.chdir('docs')\n" + NEW_TEST}),
        ALL,
    ),
    "an ordinary test file": (
        written(
            {"test_new.py": "import pytest\nROWS = [1]\n@pytest.mark.parametrize('n', ROWS)\n" + NEW_TEST}
        ),
        {"test_new.py"},
    ),
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_selects_every_test_that_can_notice_it(mapped, tmp_path, name):
    (project, code_map), (edit, expected) = mapped, EDITS[name]
    edit(project)
    try:
        change = Change.of_work_tree(project.root, "HEAD", tmp_path / "git")
        chosen = {
            test.rpartition("::")[2] for test in Placement(change, code_map, lambda *edit: False).tests()
        }
    except MayAffectAnyTest:
        chosen = ALL
    finally:
        project.git("stash", "--include-untracked")
    assert chosen == (expected if expected == ALL else expected | {"test_program"})


def test_a_variable_of_the_session_counts_only_if_it_was_read(monkeypatch):
    unread, read, copied = (
        Dependence.from_inputs(Inputs(variables=names)) for names in (set(), {"A_SESSION_ID"}, {"*"})
    )
    monkeypatch.setenv("A_SESSION_ID", "2")
    assert [bool(each.what_changed()) for each in (unread, read, copied)] == [False, True, True]
    monkeypatch.setenv("WINDOW_SIZE", "hunter2")
    assert unread.what_changed() == "an environment variable"
    assert "hunter2" not in repr(Dependence.from_inputs(Inputs(variables={"WINDOW_SIZE"})))


@pytest.mark.parametrize(
    ("recipe", "programs"),
    [
        ("python -m pytest -q", set()),
        ("cd tests && uv run pytest", set()),
        ("grep -q a ~/b && pytest", {"grep"}),
        (". ~/.secrets && pytest", {"."}),
    ],
)
def test_a_wrapper_names_the_programs_whose_reads_cannot_be_seen(recipe, programs):
    files = {"Makefile": f"test:\n\t{recipe}\n"}
    assert WrapperScan(lambda path: files.get(path, "")).command("make test").programs == programs
