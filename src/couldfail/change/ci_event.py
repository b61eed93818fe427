"""What a CI service says about the pull request that started a job."""

import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from couldfail.core.options import PullRequest
from couldfail.system import quick_git

# For each service, the variables that name a pull request's target, commits before branches, and those
# that name the commit to be tested.
_SERVICES = (
    (
        (
            "CI_MERGE_REQUEST_TARGET_BRANCH_SHA",  # set only when GitLab tests the merged result
            "CI_MERGE_REQUEST_DIFF_BASE_SHA",
            "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
        ),
        ("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", "CI_COMMIT_SHA"),
    ),
    (("GITHUB_BASE_REF",), ()),  # GITHUB_SHA is the target's commit for some events, so the payload is read
    (("BITBUCKET_PR_DESTINATION_BRANCH",), ("BITBUCKET_COMMIT",)),
    (("BUILDKITE_PULL_REQUEST_BASE_BRANCH",), ("BUILDKITE_COMMIT",)),
    (("SYSTEM_PULLREQUEST_TARGETBRANCH",), ("SYSTEM_PULLREQUEST_SOURCECOMMITID", "BUILD_SOURCEVERSION")),
    (("CHANGE_TARGET",), ("GIT_COMMIT",)),
)
_CHECKOUTS = (
    *("CI_PROJECT_DIR", "GITHUB_WORKSPACE", "BITBUCKET_CLONE_DIR", "BUILDKITE_BUILD_CHECKOUT_PATH"),
    *("BUILD_SOURCESDIRECTORY", "WORKSPACE"),
)
# A job's checkout is seldom on a branch.
_BRANCHES = (
    *("GITHUB_HEAD_REF", "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "CI_COMMIT_BRANCH", "BITBUCKET_BRANCH"),
    *("BUILDKITE_BRANCH", "SYSTEM_PULLREQUEST_SOURCEBRANCH", "CHANGE_BRANCH"),
)


class CiEvent(NamedTuple):
    targets: list[str]  # commits or branches; none outside a pull request
    heads: list[str]  # the checkout must hold one of these commits; none where the service does not say
    is_for_a_request: bool


def github(*keys: str) -> Any:
    """A value in the payload of GitHub's event, or None."""
    try:
        value = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
        for key in keys:
            value = value[key]
    except (KeyError, OSError, TypeError, ValueError):
        return None
    return value


def github_base() -> str | None:
    base = github("pull_request", "base", "sha") or github("merge_group", "base_sha")
    return str(base) if base else None


def is_commit(name: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{7,64}", name))


def checkouts() -> list[Path]:
    """Where the service puts the repository that the job is for."""
    return [Path(folder).resolve() for name in _CHECKOUTS if (folder := os.environ.get(name))]


def current() -> CiEvent:
    targets, heads = [], []
    for target_names, head_names in _SERVICES:
        if own := [value for name in target_names if (value := os.environ.get(name))]:
            targets += own
            heads += [os.environ.get(name) for name in head_names]
    targets += filter(None, [github_base()])
    heads += [
        github("pull_request", "head", "sha"),
        github("pull_request", "merged") and github("pull_request", "merge_commit_sha"),
        github("merge_group", "head_sha"),
        github("workflow_run", "head_sha"),
    ]
    commits = [head for head in heads if isinstance(head, str) and is_commit(head)]
    return CiEvent(targets, commits, bool(targets or github("issue", "pull_request")))


def from_github(request: Any) -> PullRequest:
    """`request` is GitHub's object, from an event or from its API."""
    return PullRequest(
        branch=request.get("head", {}).get("ref") or _first("GITHUB_HEAD_REF"),
        title=request.get("title") or "",
        body=request.get("body") or "",
        author=(request.get("user") or {}).get("login", ""),
        labels=[label["name"] for label in request.get("labels", ())],
    )


def pull_request(root: Path) -> PullRequest:
    if isinstance(request := github("pull_request"), dict):
        return from_github(request)
    return PullRequest(
        branch=_first(*_BRANCHES) or quick_git.branch(str(root)),
        title=_first("CI_MERGE_REQUEST_TITLE", "CHANGE_TITLE"),
        body=_first("CI_MERGE_REQUEST_DESCRIPTION"),
        author=_first("GITLAB_USER_LOGIN", "CHANGE_AUTHOR"),
        labels=[label for label in _first("CI_MERGE_REQUEST_LABELS").split(",") if label],
    )


def _first(*names: str) -> str:
    return next(filter(None, map(os.environ.get, names)), "")
