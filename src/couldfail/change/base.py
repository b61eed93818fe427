"""Chooses the commit that a change is measured against."""

import os
from typing import NamedTuple

from couldfail.change import ci_event
from couldfail.change.git import Repository
from couldfail.core.errors import UserError

_TRUNKS = ("main", "master", "trunk", "develop")
_DEEPEN = "the clone is shallow: run `git fetch --unshallow` (in GitHub Actions, set `fetch-depth: 0`)"


class Base(NamedTuple):
    commit: str
    reason: str


def choose_base(repository: Repository, ref: str | None, snapshot: str, *, has_work: bool) -> Base:
    """Pick the base commit. `has_work` says whether anything is uncommitted, beside what couldfail wrote."""
    head = repository.commit("HEAD")
    if head is None:
        raise UserError("no-commits", "this repository has no commits; commit the starting point first")
    event = ci_event.current()
    if ref is None or (ref != "HEAD" and _is_the_jobs_checkout(repository, event)):
        _require_the_events_code(repository, event, head, has_work)
    if ref is not None:
        return _named(repository, ref, head)
    if base := _pull_request(repository, event.targets, head) or _branch(repository, head):
        return base
    upstream = repository.ask("merge-base", head, "@{upstream}")
    if upstream and upstream != head:
        return Base(upstream, "the upstream, as there are unpushed commits")
    if has_work:
        return Base(head, "HEAD, as there is uncommitted work")
    if parent := repository.commit(f"{head}^"):
        return Base(parent, "the parent of the last commit")
    if repository.shallow:
        raise UserError("shallow-clone", f"the last commit's parent is missing, as {_DEEPEN}")
    if repository.ask("rev-parse", f"{head}^{{tree}}") != snapshot:
        return Base(head, "HEAD, the only commit")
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


def _target(repository: Repository, target: str) -> str | None:
    name = target.removeprefix("refs/heads/")
    return repository.commit(f"refs/remotes/origin/{name}") or repository.commit(name)


def _is_the_jobs_checkout(repository: Repository, event: ci_event.CiEvent) -> bool:
    """Whether this is the repository that the CI job is for. A job may also check another one."""
    if not event.is_for_a_request and not event.heads:
        return False
    named = [*event.targets, *event.heads, os.environ.get("GITHUB_SHA", "")]
    commits = (name for name in named if ci_event.is_commit(name))
    return repository.root in ci_event.checkouts() or any(map(repository.commit, commits))


def _holds(repository: Repository, commit: str) -> bool:
    """A shallow clone lacks a merge's parents, but the merge still names them."""
    header = (repository.ask("cat-file", "commit", "HEAD") or "").partition("\n\n")[0]
    return f"\nparent {commit}" in header or any(
        repository.ask("merge-base", "--is-ancestor", commit, tip) is not None
        for tip in ("HEAD", "MERGE_HEAD")
    )


def _require_the_events_code(
    repository: Repository, event: ci_event.CiEvent, head: str, has_work: bool
) -> None:
    """Refuse a CI checkout that lacks the pull request's commits, where a check would find nothing and
    pass."""
    if event.heads:
        is_missing = not any(_holds(repository, commit) for commit in event.heads)
    elif event.is_for_a_request and not has_work:
        targets = [_target(repository, target) for target in event.targets] or [os.environ.get("GITHUB_SHA")]
        is_missing = any(target and repository.ask("merge-base", head, target) == head for target in targets)
    else:
        return
    if is_missing:
        what = f"commit {event.heads[0][:12]}" if event.heads else "the pull request"
        raise UserError(
            "head-missing",
            f"this job is for {what}, which the checkout does not hold, so nothing was checked; check it out "
            "(on GitHub, run on `pull_request`: other events check out the base branch)",
        )


def _pull_request(repository: Repository, targets: list[str], head: str) -> Base | None:
    # GitHub checks out a merge of its own making, which may be newer than the base in its event.
    is_merge = os.environ.get("GITHUB_REF", "").endswith("/merge") and os.environ.get("GITHUB_SHA") == head
    if is_merge and repository.commit(f"{head}^2") and (parent := repository.commit(f"{head}^1")):
        return Base(parent, "the pull request's base")
    for target in targets:
        name, commit = target.removeprefix("refs/heads/"), _target(repository, target)
        if commit and (fork := repository.ask("merge-base", head, commit)):
            return Base(fork, f"the pull request's base, {name}")
    if not targets:
        return None
    advice = _DEEPEN if repository.shallow else "fetch it, or pass --base"
    slug = "shallow-clone" if repository.shallow else "bad-base"
    raise UserError(slug, f"the pull request's base {targets[0]!r} is not in this clone; {advice}")


def _branch(repository: Repository, head: str) -> Base | None:
    """The nearest fork from a trunk, when HEAD is on another branch and has commits of its own."""
    # GitLab's clones have no origin/HEAD.
    default = os.environ.get("CI_DEFAULT_BRANCH") or repository.ask(
        "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"
    )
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
