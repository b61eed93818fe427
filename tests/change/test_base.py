import json

import pytest

from couldfail.core.errors import UserError
from tests.support import Project


def commit(project, name):
    return project.commit({name: "x = 1\n"}).git("rev-parse", "HEAD")


def clone(project, *options):
    copy = Project(project.root.with_name("clone"), project.root.with_name("home"))
    copy.git("clone", "--quiet", *options, project.root.as_uri(), ".")
    return copy


def slug(read_change, *args, **options):
    with pytest.raises(UserError) as caught:
        read_change(*args, **options)
    return caught.value.slug


@pytest.fixture
def fork(project):
    """The commit at which `topic`, now checked out, left `main`. Both have moved on."""
    commit(project, "first.py")
    fork = commit(project, "second.py")
    project.git("branch", "topic")
    commit(project, "landed.py")
    project.git("switch", "topic")
    commit(project, "one.py")
    commit(project, "two.py")
    return fork


def test_uncommitted_work_is_measured_against_head(project, read_change):
    commit(project, "a.py")
    head = commit(project, "b.py")
    project.write({"untracked.py": ""})
    assert read_change().base.commit == head


def test_clean_tree_is_measured_against_the_last_commits_parent(project, read_change):
    parent = commit(project, "a.py")
    commit(project, "b.py")
    project.write({"__pycache__/a.pyc": "", ".coverage.host.1.x": "", "env/pyvenv.cfg": ""})
    assert read_change().base.commit == parent


def test_branch_is_measured_from_its_merge_base_with_uncommitted_work_on_top(project, fork, read_change):
    project.write({"three.py": ""})
    change = read_change()
    assert change.base.commit == fork
    assert [file.path for file in change.files] == ["one.py", "three.py", "two.py"]


@pytest.mark.parametrize(
    "step",
    [("switch", "--detach"), ("branch", "-m", "develop/topic"), ("tag", "main", "HEAD~3")],
    ids=["detached", "named-below-a-trunk", "tag-named-main"],
)
def test_merge_base_is_found_whatever_the_refs_are_called(project, fork, read_change, step):
    project.git(*step)
    assert read_change().base.commit == fork


def test_new_branch_without_commits_is_measured_against_head(project, read_change):
    head = commit(project, "a.py")
    project.git("switch", "-c", "topic")
    project.write({"b.py": ""})
    assert read_change().base.commit == head


def test_unpushed_commits_are_measured_against_the_upstream(project, read_change):
    pushed = commit(project, "a.py")
    copy = clone(project)
    commit(copy, "b.py")
    commit(copy, "c.py")
    assert read_change(start=copy.root).base.commit == pushed


def test_remotes_default_branch_is_a_trunk_whatever_its_name(project, fork, read_change):
    project.git("branch", "-m", "main", "stable")
    project.git("switch", "stable")
    copy = clone(project)
    copy.git("switch", "topic")
    assert read_change(start=copy.root).base.commit == fork


def test_named_base_leaves_out_what_landed_on_it_since(fork, read_change):
    assert read_change("main").base.commit == fork


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("CI_MERGE_REQUEST_DIFF_BASE_SHA", "{}"),
        ("GITHUB_BASE_REF", "release"),
        ("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "release"),
        ("BITBUCKET_PR_DESTINATION_BRANCH", "release"),
        ("BUILDKITE_PULL_REQUEST_BASE_BRANCH", "release"),
        ("SYSTEM_PULLREQUEST_TARGETBRANCH", "refs/heads/release"),
        ("CHANGE_TARGET", "release"),
    ],
)
def test_pull_requests_target_comes_before_the_trunk(project, fork, read_change, monkeypatch, name, value):
    target = project.git("rev-parse", "HEAD^")
    project.git("update-ref", "refs/remotes/origin/release", target)
    monkeypatch.setenv(name, value.format(target))
    assert read_change().base.commit == target
    assert read_change("main").base.commit == fork


def test_github_event_names_the_base_when_its_branch_was_not_fetched(project, fork, read_change, monkeypatch):
    target = project.git("rev-parse", "HEAD^")
    event = project.root.with_name("event.json")
    event.write_text(json.dumps({"pull_request": {"base": {"sha": target}}}))
    monkeypatch.setenv("GITHUB_EVENT_PATH", str(event))
    monkeypatch.setenv("GITHUB_BASE_REF", "release")
    assert read_change().base.commit == target


def test_github_merge_commit_is_measured_against_its_first_parent(project, fork, read_change, monkeypatch):
    """The event's base may be older than the one that GitHub merged into."""
    project.git("switch", "--detach", "main")
    project.git("merge", "topic", "--message", "Merge")
    project.git("branch", "-D", "main")
    event = project.root.with_name("event.json")
    event.write_text(json.dumps({"pull_request": {"base": {"sha": fork}}}))
    monkeypatch.setenv("GITHUB_EVENT_PATH", str(event))
    monkeypatch.setenv("GITHUB_BASE_REF", "main")
    monkeypatch.setenv("GITHUB_REF", "refs/pull/1/merge")
    monkeypatch.setenv("GITHUB_SHA", project.git("rev-parse", "HEAD"))
    assert [file.path for file in read_change().files] == ["one.py", "two.py"]


def test_github_branch_that_ends_in_a_merge_is_not_taken_for_the_merge_commit(
    project, fork, read_change, monkeypatch
):
    project.git("merge", "main", "--message", "Catch up")
    project.git("branch", "-D", "main")
    monkeypatch.setenv("GITHUB_BASE_REF", "main")
    monkeypatch.setenv("GITHUB_REF", "refs/pull/1/merge")
    monkeypatch.setenv("GITHUB_SHA", "1" * 40)
    assert slug(read_change) == "bad-base"


def test_empty_ci_variable_of_a_push_is_ignored(fork, read_change, monkeypatch):
    monkeypatch.setenv("GITHUB_BASE_REF", "")
    assert read_change().base.commit == fork


def test_folder_outside_git_is_an_error(read_change):
    assert slug(read_change) == "not-a-repository"


def test_bare_repository_is_an_error(project, read_change):
    project.git("init", "--bare")
    assert slug(read_change) == "not-a-repository"


def test_repository_without_commits_is_an_error(project, read_change):
    project.write({"a.py": ""}).git("init")
    assert slug(read_change) == "no-commits"


def test_single_commit_with_no_work_is_an_error(project, read_change):
    commit(project, "a.py")
    assert slug(read_change) == "no-change"


@pytest.mark.parametrize("ref", ["mian", "--all", "HEAD:a.py", "HEAD~5", "HEAD..main", "^HEAD"])
def test_unknown_base_is_an_error(project, read_change, ref):
    commit(project, "a.py")
    assert slug(read_change, ref) == "bad-base"


def test_shallow_clone_is_an_error_wherever_the_base_is_cut_off(project, fork, read_change, monkeypatch):
    root = clone(project, "--depth=1", "--no-single-branch").root
    assert slug(read_change, start=root) == "shallow-clone"
    assert slug(read_change, "origin/main", start=root) == "shallow-clone"
    monkeypatch.setenv("GITHUB_BASE_REF", "main")
    assert slug(read_change, start=root) == "shallow-clone"


def test_shallow_clone_serves_for_uncommitted_work(project, fork, read_change):
    copy = clone(project, "--depth=1", "--branch=main")
    assert slug(read_change, start=copy.root) == "shallow-clone"
    copy.write({"new.py": ""})
    assert [file.path for file in read_change(start=copy.root).files] == ["new.py"]


def name_the_event(monkeypatch, project, variables, **commits):
    """A value that is no text is GitHub's payload."""
    for name, value in variables.items():
        text = value if isinstance(value, str) else json.dumps(value)
        for word, commit in commits.items():
            text = text.replace(f"<{word}>", commit)
        if not isinstance(value, str):
            (file := project.root.with_name("event.json")).write_text(text)
            text = str(file)
        monkeypatch.setenv(name, text)


@pytest.mark.parametrize(
    "variables",
    [
        {"GITHUB_EVENT_PATH": {"pull_request": {"base": {"sha": "<base>"}, "head": {"sha": "<head>"}}}},
        {"GITHUB_EVENT_PATH": {"merge_group": {"base_sha": "<base>", "head_sha": "<head>"}}},
        {"GITHUB_EVENT_PATH": {"workflow_run": {"head_sha": "<head>"}}},
        {"GITHUB_EVENT_PATH": {"issue": {"pull_request": {"url": "u"}}}, "GITHUB_SHA": "<trunk>"},
        {"CI_MERGE_REQUEST_DIFF_BASE_SHA": "<base>", "CI_COMMIT_SHA": "<head>"},
        {"BITBUCKET_PR_DESTINATION_BRANCH": "main", "BITBUCKET_COMMIT": "<short>"},
        {"BUILDKITE_PULL_REQUEST_BASE_BRANCH": "main", "BUILDKITE_COMMIT": "<head>"},
        {"SYSTEM_PULLREQUEST_TARGETBRANCH": "main", "SYSTEM_PULLREQUEST_SOURCECOMMITID": "<head>"},
        {"CHANGE_TARGET": "main", "GIT_COMMIT": "<head>"},
        {"CHANGE_TARGET": "main", "WORKSPACE": "<root>"},
    ],
)
def test_a_job_whose_checkout_lacks_the_pull_request_is_refused(
    project, fork, read_change, monkeypatch, variables
):
    head, trunk = project.git("rev-parse", "topic", "main").split()
    commits = {"base": fork, "head": head, "short": head[:12], "trunk": trunk, "root": str(project.root)}
    name_the_event(monkeypatch, project, variables, **commits)
    assert [file.path for file in read_change().files] == ["one.py", "two.py"]
    project.git("switch", "main")
    assert (slug(read_change), slug(read_change, "main")) == ("head-missing", "head-missing")


def test_a_job_may_check_another_repository_against_a_named_base(project, fork, read_change, monkeypatch):
    request = {"pull_request": {"base": {"sha": "1" * 40}, "head": {"sha": "2" * 40}}}
    name_the_event(monkeypatch, project, {"GITHUB_EVENT_PATH": request, "GITHUB_BASE_REF": "main"})
    assert read_change("main").base.commit == fork
