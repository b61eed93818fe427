"""Tells the user's uncommitted work from what couldfail's own commands left for them to commit."""

import os
from typing import NamedTuple

from couldfail.change.git import Repository, split_paths
from couldfail.core import limits, own_files

_MOST_OF_OURS = 50  # files; more than that is work, so their old versions are not read


class Uncommitted(NamedTuple):
    is_work: bool  # something is not ours
    added_by_us: frozenset[str] = frozenset()  # new files, such as the workflow that `init` wrote


def survey(repository: Repository, snapshot: str) -> Uncommitted:
    if not repository.commit("HEAD"):
        return Uncommitted(is_work=True)
    fields = split_paths(repository.git("diff-tree", "-r", "-z", "--name-status", "HEAD", snapshot))
    statuses = dict(zip(fields[1::2], fields[::2], strict=True))
    read = [path for path, status in statuses.items() if status == "A" or len(statuses) <= _MOST_OF_OURS]
    ours = {path for path in read if _is_our_edit(repository, path, statuses[path])}
    others = (path for path in statuses if path not in ours)
    is_work = not all(_may_be_ours(repository, path, statuses[path]) for path in others)
    return Uncommitted(is_work, frozenset(path for path in ours if statuses[path] == "A"))


def _size(repository: Repository, path: str) -> int | None:
    file = repository.root / path
    return file.stat().st_size if os.path.isfile(file) else None


def _is_our_edit(repository: Repository, path: str, status: str) -> bool:
    size = _size(repository, path)
    if not own_files.may_hold_our_edit(path) or (size or 0) > limits.DEFINITION_BYTES:
        return False
    old = None if status == "A" else repository.read("HEAD", path)
    return own_files.is_our_edit(path, old, None if size is None else (repository.root / path).read_bytes())


def _may_be_ours(repository: Repository, path: str, status: str) -> bool:
    """Whether a file may be a screenshot from `done approve`, or our report that `tee` has just created."""
    if path.endswith(".png") and status != "D":
        named = repository.ask("grep", "-h", "-I", "-F", "-e", path, "HEAD", "--", "*.toml", "*.md")
        return "baseline" in (named or "")
    return status == "A" and own_files.has_a_reports_name(path) and _size(repository, path) == 0
