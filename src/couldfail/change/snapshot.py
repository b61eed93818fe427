"""Turns the work tree, untracked files included, into a git tree in the private object folder."""

import os
from functools import cache
from pathlib import Path, PurePosixPath

from couldfail.change.git import Repository, join_paths, split_paths

# What tools leave behind. It is no part of a change, even where the project forgot to ignore it.
CACHES = frozenset(
    {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox", "htmlcov"}
    | {".DS_Store", ".coverage", ".benchmarks"}
)
PACKAGES = "node_modules"


def is_environment(folder: Path) -> bool:
    return (folder / "pyvenv.cfg").is_file() or (folder / "conda-meta").is_dir()


def take_snapshot(repository: Repository) -> tuple[str, list[str]]:
    """The tree's id, and the untracked files and folders that it leaves out for being installed."""
    # These two flags make git overlook an edit.
    flagged = [row for row in split_paths(repository.git("ls-files", "-v", "-z")) if row[0] not in "HM"]
    present = join_paths(row[2:] for row in flagged if os.path.lexists(repository.root / row[2:]))
    if present:
        for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
            repository.git("update-index", flag, "-z", "--stdin", stdin=present, isolated=True)

    untracked, installed = _untracked(repository)
    edited = split_paths(repository.git("diff-files", "--name-only", "-z", "--ignore-submodules=dirty"))
    if edited or untracked:
        paths = join_paths(dict.fromkeys(edited + untracked))
        repository.git(
            "update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=paths, isolated=True
        )
    return repository.git("write-tree", "--missing-ok", isolated=True).decode().strip(), installed


def _untracked(repository: Repository) -> tuple[list[str], list[str]]:
    @cache
    def installed_part(path: PurePosixPath) -> PurePosixPath | None:
        if not path.name:
            return None
        if outer := installed_part(path.parent):
            return outer
        named = path.name == PACKAGES or path.name.endswith(".egg-info")
        return path if named or is_environment(repository.root / path) else None

    files, installed = [], set()
    for name in split_paths(repository.git("ls-files", "--others", "--exclude-standard", "-z")):
        path = PurePosixPath(name)
        if not CACHES.isdisjoint(path.parts) or path.suffix == ".pyc":
            continue
        if part := installed_part(path):
            installed.add(str(part))
        elif name.endswith("/"):  # another repository, lying inside this one
            installed.add(str(path))
        else:
            files.append(name)
    return files, sorted(installed)
