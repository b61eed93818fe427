"""Deepens a CI job's shallow clone until it holds the base."""

import os

from couldfail.change import ci_event
from couldfail.core.errors import UserError
from couldfail.engine.done import sources, tickets
from couldfail.system import process, quick_git

_SECONDS = 300


def fetch() -> None:
    """Should a fetch fail, `check` says what is missing."""
    base = ci_event.github_base() or os.environ.get("CI_MERGE_REQUEST_DIFF_BASE_SHA")
    if not base or not _is_shallow():
        return
    head = (quick_git.ask(".", "rev-parse", "HEAD") or b"").decode().strip()
    if has_tickets() or _has(sources.DEFAULT):  # criteria are judged by when they were written
        _fetch("--unshallow", "--", "origin", head, base)
    elif head == os.environ.get("GITHUB_SHA") and not ci_event.github("merge_group"):
        # GitHub's own merge commit needs only its parents.
        if quick_git.ask(".", "rev-parse", "--verify", "--quiet", "HEAD^2") is None:
            _fetch("--depth=2", "--", "origin", head)
    elif quick_git.ask(".", "merge-base", "--is-ancestor", "--end-of-options", base, head) is None:
        _fetch("--unshallow", "--", "origin", head, base)


def fetch_default_branch() -> None:
    """A branch pipeline on GitLab names no target. Without this, only its last commit would be checked."""
    trunk = os.environ.get("CI_DEFAULT_BRANCH")
    if not trunk or os.environ.get("CI_COMMIT_BRANCH", trunk) in (trunk, ""):
        return
    ref = f"refs/remotes/origin/{trunk}"
    if quick_git.ask(".", "merge-base", "HEAD", ref) is None:
        head = (quick_git.ask(".", "rev-parse", "HEAD") or b"").decode().strip()
        _fetch(*["--unshallow"] * _is_shallow(), "--", "origin", head, f"+refs/heads/{trunk}:{ref}")
    if quick_git.ask(".", "merge-base", "HEAD", ref) is None:
        raise UserError(
            "bad-base", f"the default branch {trunk!r} could not be fetched; fetch it, or pass --base"
        )


def has_tickets() -> bool:
    return _has(tickets.FOLDER)


def _has(path: str) -> bool:
    return quick_git.ask(".", "cat-file", "-e", f"HEAD:{path}") is not None


def _is_shallow() -> bool:
    return quick_git.ask(".", "rev-parse", "--is-shallow-repository") == b"true\n"


def _fetch(*words: str) -> None:
    process.run(["git", "fetch", "--quiet", "--no-tags", *words], timeout=_SECONDS)
