"""Deepens a CI job's shallow clone until it holds the base."""

import os

from couldfail import process
from couldfail.record import git

_SECONDS = 300


def fetch(base: str | None) -> None:
    """`base` is the one that GitHub names. Should a fetch fail, `check` says what is missing."""
    base = base or os.environ.get("CI_MERGE_REQUEST_DIFF_BASE_SHA")
    if not base or git.ask(".", "rev-parse", "--is-shallow-repository") != b"true\n":
        return
    head = (git.ask(".", "rev-parse", "HEAD") or b"").decode().strip()
    if head == os.environ.get("GITHUB_SHA"):  # GitHub's own merge commit needs only its parents
        has_enough = git.ask(".", "rev-parse", "--verify", "--quiet", "HEAD^2") is not None
        wanted = ["--depth=2", "--", "origin", head]
    else:
        has_enough = git.ask(".", "merge-base", "--is-ancestor", "--end-of-options", base, head) is not None
        wanted = ["--unshallow", "--", "origin", head, base]
    if not has_enough:
        process.run(["git", "fetch", "--quiet", "--no-tags", *wanted], timeout=_SECONDS)
