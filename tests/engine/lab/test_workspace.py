"""What a scratch copy holds, and that edits to it stay inside it."""

import os
import shutil

import pytest

from couldfail.change.files import Change
from couldfail.change.versions import Version
from couldfail.core.errors import NotMeasured
from couldfail.engine.lab import copying, neighbours
from couldfail.engine.lab.lab import overlay_of
from couldfail.engine.lab.workspace import Workspace
from couldfail.system.janitor import remove_scratch
from tests.support import Project
from tests.traces import changed_since, state_of


@pytest.fixture
def copy(project, tmp_path_factory, monkeypatch):
    """Makes a scratch copy. `meanwhile` is called between the snapshot and the copying."""
    monkeypatch.setenv("HOME", project.env["HOME"])

    def copy(root=None, meanwhile=lambda: None):
        scratch = tmp_path_factory.mktemp("scratch")
        change = Change.of_work_tree(root or project.root, "HEAD", scratch / "git")
        meanwhile()
        return Workspace(change, copying.survey(change), scratch / "workspace")

    return copy


def beside(project, name):
    return Project(project.root.parent / name, project.root.with_name("home"))


def add_submodule(project, library, path):
    allowed = ("-c", "protocol.file.allow=always")
    project.git(*allowed, "submodule", "add", str(library.root), path)
    project.git(*allowed, "submodule", "update", "--init", "--recursive")
    project.commit()
    return Project(project.root / path, library.root.with_name("home"))


def texts(tree):
    files = (path for path in tree.rglob("*.py") if path.is_file())
    return {str(path.relative_to(tree)): path.read_text() for path in files}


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
    workspace = copy()
    (workspace.tree / "a.py").write_text("edited")
    (workspace.tree / "new.txt").touch()
    shutil.rmtree(workspace.tree / "pkg")
    (workspace.tree / "pkg").symlink_to(project.root / "pkg")
    before = state_of(project.root)
    assert workspace.tidy() == ["a.py", "new.txt", "pkg", "pkg/b.py"]
    assert [(workspace.tree / path).read_text() for path in ("a.py", "pkg/b.py")] == ["a", "b"]
    assert workspace.tidy() == changed_since(before, project.root) == []


def test_overlay_never_reaches_through_a_link(project, copy):
    project.commit().write({"env/pyvenv.cfg": "", "env/a.py": "mine"})
    (project.root / "env/empty").mkdir()
    workspace, before = copy(), state_of(project.root)
    with workspace.overlaid({"env/a.py": Version("env/a.py", "100644", b"x"), "env/empty/b.py": None}):
        pass
    assert changed_since(before, project.root) == []


def test_git_in_the_copy_knows_the_history(project, copy):
    project.commit({"a.py": ""}).git("tag", "--annotate", "v1", "--message", "One")
    tree = copy().tree
    assert project.git("-C", str(tree), "describe") == "v1"
    assert project.git("-C", str(tree), "branch", "--show-current") == "main"


def test_edits_after_the_snapshot_reach_neither_the_copy_nor_the_change(project, copy):
    names = ("same.py", "changed.py", "deleted.py", "run.py", "now_a_folder.py")
    (project.root / "link.py").symlink_to("same.py")
    project.commit(dict.fromkeys(names, "old")).write({"changed.py": "new", "added.py": "added"})
    expected = texts(project.root)

    def edit():
        project.write({"same.py": "odd", "changed.py": "odd", "link.py": None, "late.py": ""})
        project.write(
            {"deleted.py": None, "added.py": None, "now_a_folder.py": None, "now_a_folder.py/a": ""}
        )
        (project.root / "link.py").symlink_to("changed.py")
        (project.root / "run.py").chmod(0o755)

    workspace = copy(meanwhile=edit)
    assert texts(workspace.tree) == expected
    assert not os.access(workspace.tree / "run.py", os.X_OK)
    assert [file.new.data for file in workspace.change.files] == [b"added", b"new"]
    assert workspace.change.read("new", "same.py") == b"old"


def test_a_file_is_put_back_as_it_was_at_the_snapshot(project, copy):
    project.commit({"a.py": "old"})
    workspace = copy()
    with workspace.overlaid({"a.py": None}):
        project.write({"a.py": "odd"})
    assert texts(workspace.tree) == {"a.py": "old"}


def test_line_ends_and_filters_are_no_edits(project, copy):
    project.commit().git("config", "filter.upper.clean", "tr a-z A-Z")
    project.commit({".gitattributes": "*.txt text\n*.dat filter=upper\n", "a.txt": b"a\r\n", "b.dat": "b"})
    workspace = copy()
    assert [(workspace.tree / name).read_bytes() for name in ("a.txt", "b.dat")] == [b"a\r\n", b"b"]
    assert [workspace.change.read("new", name) for name in ("a.txt", "b.dat")] == [b"a\r\n", b"b"]
    with pytest.raises(NotMeasured, match=r"b\.dat was edited while the check ran"):
        copy(meanwhile=lambda: project.write({"b.dat": "edited"}))


def test_modes_times_and_empty_folders_are_the_users(project, copy):
    project.commit({"keys/old.key": "1"}).write({"keys/old.key": "2", "keys/new.key": "3"})
    (project.root / "var/log").mkdir(parents=True)
    modes = {"keys/old.key": 0o600, "keys/new.key": 0o400, "keys": 0o700, "var/log": 0o770}
    for path, mode in modes.items():
        (project.root / path).chmod(mode)
        os.utime(project.root / path, (1000, 1000))
    workspace = copy()
    found = {path: (workspace.tree / path).stat() for path in modes}
    assert {path: status.st_mode & 0o777 for path, status in found.items()} == modes
    assert {status.st_mtime for status in found.values()} == {1000}
    with workspace.overlaid(overlay_of(workspace.change, "old", "old")):
        assert (workspace.tree / "keys/old.key").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("is_linked", [False, True], ids=["main", "linked worktree"])
def test_git_gives_the_same_answers_in_the_copy(project, copy, is_linked):
    project.commit({"a.py": "", "b.py": ""}).git("clone", "--bare", ".", "../origin.git")
    project.git("remote", "add", "origin", "../origin.git")
    project.git("fetch", "origin")
    project.git("remote", "set-head", "origin", "main")
    project.git("notes", "add", "--message", "A note")
    project.git("config", 'my.odd "sub.section.key', 'a "b" \\ #\nc')
    if is_linked:
        project.git("worktree", "add", "-b", "topic", "../linked")
    user = beside(project, "linked") if is_linked else project
    project.write({".git/info/exclude": "hidden\n"})
    user.git("branch", "--set-upstream-to", "origin/main")
    user.write({"staged.py": "", "untracked.log": "", "hidden": "", "a.py": "edited"}).git("add", "staged.py")
    tree = copy(user.root).tree
    for question in (
        *("diff-files --name-only", "status --short --branch", "ls-files", "for-each-ref", "notes show"),
        *("symbolic-ref refs/remotes/origin/HEAD", "ls-remote --get-url", "config --get-regexp ^my"),
    ):
        assert user.git("-C", str(tree), *question.split()) == user.git(*question.split())


def test_commits_and_pushes_stay_in_the_copy(project, copy):
    project.commit({"a.py": ""}).git("clone", "--bare", ".", "../origin.git")
    origin = project.root.with_name("origin.git")
    for name, url in (("origin", "../origin.git"), ("self", project.root)):
        project.git("remote", "add", name, str(url))
    project.git("config", "remote.origin.pushurl", str(origin))
    project.git("config", "core.worktree", str(project.root))
    tree, before = copy().tree, state_of(project.root, origin)
    (tree / "a.py").write_text("by a test")
    for step in ("commit -am Test", "tag v1", "push origin HEAD:main v1", "push self HEAD:other", "gc"):
        project.git("-C", str(tree), *step.split())
    assert changed_since(before, project.root, origin) == []


def test_the_copy_holds_no_credential_from_gits_settings(project, copy):
    project.commit().git("remote", "add", "origin", "https://dev:hunter2@example.com/a.git")
    for key, value in {
        "remote.token.url": "https://hunter2@example.com/a.git",
        "remote.ssh.url": "ssh://git@example.com:22/a.git",
        "url.https://x:hunter2@example.org/.insteadOf": "work:",
        "http.https://example.com/.extraheader": "AUTHORIZATION: basic hunter2",
        "sendemail.smtpPass": "hunter2",
    }.items():
        project.git("config", key, value)
    tree = copy().tree
    assert not any(b"hunter2" in file.read_bytes() for file in tree.rglob("*") if file.is_file())
    urls = [project.git("-C", str(tree), "remote", "get-url", name) for name in ("origin", "ssh")]
    assert urls == ["https://example.com/a.git", "ssh://git@example.com:22/a.git"]


def test_the_copy_sees_what_lies_around_and_its_removal_leaves_that_alone(project, copy):
    outer = project.commit(
        {"contracts/a.json": "{}", "Cargo.lock": "1", "node_modules/dep/index.js": ""}
    ).root
    inner = Project(outer / "apps/shop", outer.with_name("home")).commit({"a.py": ""})
    (outer / "node_modules/shop").symlink_to("../apps/shop")
    (outer / "current").symlink_to(inner.root)
    (outer / "contracts").chmod(0o500)
    workspace, before = copy(inner.root), state_of(outer)
    top = workspace.tree.parents[1]
    assert (top / "contracts/a.json").read_text() == "{}" and (top / "node_modules/dep/index.js").exists()
    assert {(top / name).resolve() for name in ("current", "node_modules/shop")} == {workspace.tree}
    assert not (top / ".git").exists()
    (top / "Cargo.lock").write_text("2")
    top.chmod(0o500)
    remove_scratch(str(workspace.folder))
    assert (workspace.folder.exists(), changed_since(before, outer)) == (False, [])


def test_of_a_crowded_folder_the_copy_sees_settings_and_what_the_project_names(project, copy, monkeypatch):
    monkeypatch.setattr(neighbours, "MOST_ENTRIES", 3)
    project.commit({"a.py": "TOP / 'shared data'", "Makefile": "cat ../contracts/a.json ../x.txt > b"})
    project.write({f"../{name}": "" for name in ("go.work", "shared data", "contracts", "x.txt", "other")})
    seen = set(os.listdir(copy().tree.parent))
    assert seen == {"project", "go.work", "shared data", "contracts", "x.txt"}


def test_tidying_never_follows_a_link_in_the_copys_place(project, copy):
    project.commit({"a.py": ""})
    workspace, before = copy(), state_of(project.root)
    shutil.rmtree(workspace.tree)
    workspace.tree.symlink_to(project.root)
    with pytest.raises(NotMeasured), workspace.overlaid({"a.py": None}):
        pass
    assert changed_since(before, project.root) == []


def test_the_base_gets_its_own_commit_of_each_submodule(project, copy):
    library = beside(project, "library").commit({"a.py": "old", "gone.py": "gone"})
    add_submodule(library, beside(project, "core").commit({"b.py": "old"}), "core")
    inner = add_submodule(project.commit(), library, "lib")
    old = texts(project.root)
    inner.commit({"a.py": "new", "gone.py": None}).write({"added.py": "", "core/b.py": "new"})
    new = texts(project.root)
    workspace = copy(meanwhile=lambda: inner.write({"a.py": "odd"}))
    with workspace.overlaid(overlay_of(workspace.change, "old", "old")):
        assert texts(workspace.tree) == old
    assert texts(workspace.tree) == new
    assert project.git("-C", str(workspace.tree / "lib"), "rev-parse", "HEAD") == inner.git(
        "rev-parse", "HEAD"
    )
