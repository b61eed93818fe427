"""What a scratch copy holds, and that edits to it stay inside it."""

import shutil

import pytest

from couldfail.change.files import Change, Version
from couldfail.lab import copying
from couldfail.lab.slot import Slot
from tests.traces import changed_since, state_of


@pytest.fixture
def copy(project, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", project.env["HOME"])

    def copy():
        change = Change.of_work_tree(project.root, "HEAD", tmp_path / "git")
        return Slot(change, copying.survey(change), tmp_path / "slot")

    return copy


def test_ignored_files_are_copied_environments_linked_and_caches_left(project, copy):
    project.commit({".gitignore": ".env\nbuild/\n.venv/\n__pycache__/\n"})
    project.write({".env": "A=1", "build/x.so": "", ".venv/pyvenv.cfg": "", "__pycache__/a.pyc": ""})
    tree = copy().tree
    assert (tree / ".env").read_text() == "A=1"
    assert (tree / "build/x.so").is_file() and not (tree / "build").is_symlink()
    assert (tree / ".venv").is_symlink()
    assert not (tree / "__pycache__").exists()


def test_link_leads_inside_the_copy_if_it_led_inside_the_work_tree(project, copy, tmp_path):
    (tmp_path / "alias").symlink_to(project.root)
    inside = {
        "relative": "data",
        "absolute": project.root / "data",
        "aliased": tmp_path / "alias" / "data",
        "roundabout": f"../../{tmp_path.name}/project/data",
    }
    for name, target in (inside | {"outside": "../elsewhere"}).items():
        (project.root / name).symlink_to(target)
    project.commit({"data": ""})
    tree = copy().tree
    assert {(tree / name).resolve() for name in inside} == {tree / "data"}
    assert (tree / "outside").resolve() == tmp_path / "elsewhere"


def test_tidying_undoes_what_a_run_wrote(project, copy):
    project.commit({"a.py": "a", "pkg/b.py": "b"})
    slot = copy()
    (slot.tree / "a.py").write_text("edited")
    (slot.tree / "new.txt").touch()
    shutil.rmtree(slot.tree / "pkg")
    (slot.tree / "pkg").symlink_to(project.root / "pkg")
    before = state_of(project.root)
    assert slot.tidy() == ["a.py", "new.txt", "pkg", "pkg/b.py"]
    assert [(slot.tree / path).read_text() for path in ("a.py", "pkg/b.py")] == ["a", "b"]
    assert slot.tidy() == changed_since(before, project.root) == []


def test_overlay_never_reaches_through_a_link(project, copy):
    project.commit().write({"env/pyvenv.cfg": "", "env/a.py": "mine"})
    (project.root / "env/empty").mkdir()
    slot, before = copy(), state_of(project.root)
    with slot.overlaid({"env/a.py": Version("env/a.py", "100644", b"x"), "env/empty/b.py": None}):
        pass
    assert changed_since(before, project.root) == []


def test_git_in_the_copy_knows_the_history(project, copy):
    project.commit({"a.py": ""}).git("tag", "--annotate", "v1", "--message", "One")
    tree = copy().tree
    assert project.git("-C", str(tree), "describe") == "v1"
    assert project.git("-C", str(tree), "branch", "--show-current") == "main"
