"""Chooses the commit that a change is measured against."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from couldfail.change.git import Repository
from couldfail.errors import UserError

# Where CI systems name the target of a pull request, commits before branches.
_TARGET_VARIABLES = (
    "CI_MERGE_REQUEST_TARGET_BRANCH_SHA",  # set only when GitLab tests the merged result
    "CI_MERGE_REQUEST_DIFF_BASE_SHA",
    "GITHUB_BASE_REF",
    "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
    "BITBUCKET_PR_DESTINATION_BRANCH",
    "BUILDKITE_PULL_REQUEST_BASE_BRANCH",
    "SYSTEM_PULLREQUEST_TARGETBRANCH",
    "CHANGE_TARGET",
)
_TRUNKS = ("main", "master", "trunk", "develop")
_DEEPEN = "the clone is shallow: run `git fetch --unshallow` (in GitHub Actions, set `fetch-depth: 0`)"


class Base(NamedTuple):
    commit: str
    reason: str


def choose_base(repository: Repository, ref: str | None, snapshot: str) -> Base:
    head = repository.commit("HEAD")
    if head is None:
        raise UserError("no-commits", "this repository has no commits; commit the starting point first")
    if ref is not None:
        return _named(repository, ref, head)
    if base := _pull_request(repository, head) or _branch(repository, head):
        return base
    upstream = repository.ask("merge-base", head, "@{upstream}")
    if upstream and upstream != head:
        return Base(upstream, "the upstream, as there are unpushed commits")
    if repository.ask("rev-parse", f"{head}^{{tree}}") != snapshot:
        return Base(head, "HEAD, as there is uncommitted work")
    if parent := repository.commit(f"{head}^"):
        return Base(parent, "the parent of the last commit")
    if repository.shallow:
        raise UserError("shallow-clone", f"the last commit's parent is missing, as {_DEEPEN}")
    raise UserError(
        "no-change", "the only commit has no parent and nothing is uncommitted; make a change, then run again"
    )


def _named(repository: Repository, ref: str, head: str) -> Base:
    commit = repository.commit(ref)
    if commit is None:
        advice = _DEEPEN if repository.shallow else "pass an existing branch, tag or commit to --base"
        raise UserError("bad-base", f"base {ref!r} is not a commit; {advice}")
    # Work that landed on the base since the branch left it is no part of this change.
    fork = repository.ask("merge-base", head, commit)
    if fork is None and repository.shallow:
        raise UserError("shallow-clone", f"the merge base with {ref} is missing, as {_DEEPEN}")
    if fork is None or fork == commit:
        return Base(commit, f"--base {ref}")
    return Base(fork, f"the merge base with {ref}")


def _pull_request(repository: Repository, head: str) -> Base | None:
    # GitHub checks out a merge of its own making, which may be newer than the base in its event.
    is_merge = os.environ.get("GITHUB_REF", "").endswith("/merge") and os.environ.get("GITHUB_SHA") == head
    if is_merge and repository.commit(f"{head}^2") and (parent := repository.commit(f"{head}^1")):
        return Base(parent, "the pull request's base")
    targets = [value for name in _TARGET_VARIABLES if (value := os.environ.get(name))]
    if event := _github_base():
        targets.append(event)
    for target in targets:
        name = target.removeprefix("refs/heads/")
        commit = repository.commit(f"refs/remotes/origin/{name}") or repository.commit(name)
        if commit and (fork := repository.ask("merge-base", head, commit)):
            return Base(fork, f"the pull request's base, {name}")
    if not targets:
        return None
    advice = _DEEPEN if repository.shallow else "fetch it, or pass --base"
    slug = "shallow-clone" if repository.shallow else "bad-base"
    raise UserError(slug, f"the pull request's base {targets[0]!r} is not in this clone; {advice}")


def _github_base() -> str | None:
    try:
        event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
        return str(event["pull_request"]["base"]["sha"])
    except (KeyError, OSError, TypeError, ValueError):
        return None


def _branch(repository: Repository, head: str) -> Base | None:
    """The nearest fork from a trunk, when HEAD is on another branch and has commits of its own."""
    default = repository.ask("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")
    names = [default.removeprefix("refs/remotes/origin/"), *_TRUNKS] if default else list(_TRUNKS)
    if repository.ask("symbolic-ref", "--quiet", "HEAD") in [f"refs/heads/{name}" for name in names]:
        return None
    places = ("heads", "remotes/origin", "remotes/upstream")
    refs = [f"refs/{place}/{name}" for name in dict.fromkeys(names) for place in places]
    forks = []
    found = (repository.ask("for-each-ref", "--format=%(refname)", *refs) or "").split()
    trunks = {ref.split("/", 2)[2]: ref for ref in refs if ref in found}
    for trunk, ref in trunks.items():
        if fork := repository.ask("merge-base", head, ref):
            forks.append((int(repository.ask("rev-list", "--count", f"{fork}..{head}") or 0), trunk, fork))
    if trunks and not forks and repository.shallow:
        raise UserError("shallow-clone", f"the merge base with {min(trunks)} is missing, as {_DEEPEN}")
    if not forks:
        return None
    distance, trunk, fork = min(forks)
    return Base(fork, f"the merge base with {trunk}") if distance else None
