"""The change is read rightly from awkward repositories, and reading it writes nothing."""

import os
import shutil

import pytest

from tests.support import Project
from tests.traces import changed_since, state_of

BASE = {"pkg/a.py": "a = 1\n", "pkg/b.py": "b = 1\n", "other/c.py": "c = 1\n"}


@pytest.fixture
def listed(project, read_change):
    def listed(root=project.root):
        before = state_of(project.root, root)
        files = {file.path: file.status for file in read_change("HEAD", root).files}
        assert changed_since(before, project.root, root) == []
        return files

    return listed


def sibling(project, name):
    return Project(project.root.with_name(name), project.root.with_name("home"))


def test_untracked_staged_renamed_and_deleted_files_count_and_ignored_ones_do_not(project, listed):
    project.commit(BASE | {".gitignore": "*.log\n"})
    project.write({"staged.py": "s = 1\n", "intended.py": "i = 1\n", "new.py": "n = 1\n", "run.log": ""})
    project.git("add", "staged.py")
    project.git("add", "--intent-to-add", "intended.py")
    project.write({"pkg/a.py": None, "pkg/moved.py": "a = 1\n", "pkg/b.py": None})
    assert listed() == {
        **dict.fromkeys(["staged.py", "intended.py", "new.py"], "added"),
        "pkg/moved.py": "renamed",
        "pkg/b.py": "deleted",
    }


def test_work_tree_counts_and_the_index_does_not(project, listed):
    project.commit(BASE).write({"pkg/a.py": "a = 2\n"}).git("add", ".")
    project.write(BASE).git("rm", "--cached", "pkg/b.py")
    assert listed() == {}


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_edit_that_git_was_told_to_overlook_counts(project, listed, flag):
    project.commit(BASE).git("update-index", flag, "pkg/a.py")
    project.write({"pkg/a.py": "a = 2\n"})
    assert listed() == {"pkg/a.py": "modified"}


def test_deletion_of_a_file_assumed_unchanged_counts(project, listed):
    project.commit(BASE).git("update-index", "--assume-unchanged", "pkg/a.py")
    project.write({"pkg/a.py": None})
    assert listed() == {"pkg/a.py": "deleted"}


@pytest.mark.parametrize(
    "settings",
    [
        "color.ui=always diff.external=false diff.noprefix=true diff.renames=false core.quotePath=true",
        "status.showUntrackedFiles=no core.untrackedCache=true feature.manyFiles=true core.ignoreStat=true",
        "core.splitIndex=true",
        "core.autocrlf=true core.safecrlf=true core.fileMode=false",
    ],
)
def test_settings_of_git_change_nothing(project, listed, settings):
    project.commit(BASE)
    for setting in settings.split():
        project.git("config", *setting.split("="))
    project.write({"crlf.txt": b"x\r\n"}).git("add", "crlf.txt")
    project.git("commit", "--message", "Rewrite the index")
    project.write({"pkg/a.py": "a = 22\n", "pkg/b.py": None, "moved.py": "b = 1\n"})
    assert listed() == {"pkg/a.py": "modified", "moved.py": "renamed"}


def test_variables_that_git_sets_for_hooks_change_nothing(project, listed, monkeypatch):
    project.commit(BASE).write({"pkg/a.py": "a = 2\n"})
    monkeypatch.setenv("GIT_DIR", ".git")
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/index")
    assert listed(project.root / "other") == {"pkg/a.py": "modified"}


def test_touched_crlf_file_is_unchanged_under_autocrlf(project, listed):
    project.commit({"query.sql": b"select 1;\r\n"}).git("config", "core.autocrlf", "true")
    os.utime(project.root / "query.sql", (1, 1))
    assert listed() == {}


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_files_outside_a_sparse_checkout_are_not_deleted(project, listed, index):
    project.commit(BASE).git("sparse-checkout", "set", "--cone", index, "pkg")
    project.write({"pkg/a.py": "a = 2\n"})
    assert listed() == {"pkg/a.py": "modified"}


def test_partial_clone_is_read_without_its_remote(project, listed):
    project.commit(BASE).git("config", "uploadpack.allowFilter", "true")
    copy = sibling(project, "clone")
    copy.git("clone", "--filter=blob:none", project.root.as_uri(), ".")
    asked = project.root.with_name("asked")
    copy.git("config", "remote.origin.uploadpack", f"touch '{asked}'; false")
    copy.write({"pkg/a.py": "a = 2\n"})
    assert listed(copy.root) == {"pkg/a.py": "modified"}
    assert not asked.exists()


def test_odd_names_are_kept_exactly(project, listed):
    names = ["a b.py", "naïve/日本.py", 'q"uo\\te.py', "new\nline.py", "-dash.py", ":(glob)*.py"]
    project.commit(BASE).write(dict.fromkeys(names, ""))
    assert listed() == dict.fromkeys(names, "added")


def test_repository_may_lie_in_an_oddly_named_folder(project, listed):
    odd = sibling(project, 'my "pröject": 1\n2').commit(BASE).write({"pkg/a.py": "a = 2\n"})
    assert listed(odd.root) == {"pkg/a.py": "modified"}


def test_files_folders_and_links_may_replace_each_other(project, listed):
    project.commit(BASE | {"file": "f\n"})
    shutil.move(project.root / "pkg", project.root / "lib")
    (project.root / "pkg").symlink_to("lib")
    shutil.rmtree(project.root / "other")
    project.write({"other": "o\n", "file": None, "file/inner.py": "i = 1\n"})
    (project.root / "dangling").symlink_to("nowhere")
    assert listed() == {
        **dict.fromkeys(["lib/a.py", "lib/b.py"], "renamed"),
        **dict.fromkeys(["pkg", "other", "file/inner.py", "dangling"], "added"),
        **dict.fromkeys(["other/c.py", "file"], "deleted"),
    }


def test_linked_worktree_has_its_own_change(project, listed):
    linked = sibling(project, "linked")
    project.commit(BASE).git("worktree", "add", str(linked.root))
    project.write({"pkg/b.py": "b = 2\n"})
    linked.write({"pkg/a.py": "a = 2\n"})
    assert listed(linked.root) == {"pkg/a.py": "modified"}


def test_submodule_counts_when_it_moves_or_is_edited(project, listed):
    library = sibling(project, "library").commit({"lib.py": "x = 1\n"})
    project.commit(BASE).git("-c", "protocol.file.allow=always", "submodule", "add", str(library.root), "sub")
    project.commit()
    inside = Project(project.root / "sub", project.root.with_name("home"))
    inside.write({"__pycache__/lib.pyc": ""})
    assert listed() == {}
    inside.write({"lib.py": "x = 2\n"})
    assert listed() == {"sub": "modified"}
    inside.commit()
    assert listed() == {"sub": "modified"}
    project.git("submodule", "deinit", "--force", "sub")
    assert listed() == {}


def test_repository_lying_inside_is_no_part_of_the_change(project, listed):
    project.commit(BASE)
    Project(project.root / "vendor", project.root.with_name("home")).commit({"v.py": ""})
    assert listed() == {}


def test_conflicted_files_count_as_they_are_on_disk(project, listed):
    project.commit(BASE).git("switch", "-c", "topic")
    project.commit({"pkg/a.py": "a = 2\n", "pkg/b.py": None}).git("switch", "main")
    project.commit({"pkg/a.py": "a = 3\n", "pkg/b.py": "b = 3\n"})
    assert project.run("git", "merge", "topic").returncode == 1
    assert listed() == {"pkg/a.py": "modified"}
    project.write({"pkg/b.py": None})
    assert listed() == {"pkg/a.py": "modified", "pkg/b.py": "deleted"}
    assert project.check("--static").finding("syntax-error")["path"] == "pkg/a.py"


def test_scratch_folder_inside_the_work_tree_is_no_part_of_the_change(project):
    project.commit(BASE).write({"tmp/notes.md": ""})
    report = project.check("--static", env={"TMPDIR": str(project.root / "tmp")})
    assert [file["path"] for file in report["change"]["files"]] == ["tmp/notes.md"]
