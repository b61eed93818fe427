"""Turns the work tree, untracked files included, into a git tree in the private object folder."""

import os
from functools import cache
from pathlib import Path, PurePosixPath

from couldfail.change.git import SUBMODULE, Repository, join_paths, split_paths
from couldfail.litter import is_installed, is_litter

_SAME_AS_HEAD = ("diff-index", "--cached", "--quiet", "--ignore-submodules=none", "HEAD", "--")


def is_environment(folder: Path) -> bool:
    return (folder / "pyvenv.cfg").is_file() or (folder / "conda-meta").is_dir()


def take_snapshot(repository: Repository) -> tuple[str, list[str]]:
    """The tree's id, and the untracked files and folders that it leaves out for being installed."""
    rows = [row.split("\t", 1) for row in split_paths(repository.git("ls-files", "-v", "--stage", "-z"))]
    # Two flags make git overlook an edit. A file that is skipped and absent is outside a sparse checkout.
    assumed = [path for details, path in rows if details[0].islower()]
    skipped = [
        path for details, path in rows if details[0] in "Ss" and os.path.lexists(repository.root / path)
    ]
    _update(repository, assumed, "--no-assume-unchanged")
    _update(repository, skipped, "--no-skip-worktree")
    # Git needs the stored file to tell whether a touched one's line ends changed. This writes no object.
    repository.git("update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh")

    fields = split_paths(repository.git("diff-files", "--name-status", "-z", "--ignore-submodules=dirty"))
    edited = dict(zip(fields[1::2], fields[::2], strict=True))
    _update(repository, [path for path, status in edited.items() if status == "D"], "--force-remove")
    untracked, installed = _untracked(repository)
    present = [path for path, status in edited.items() if status != "D"]
    _update(repository, present + untracked, "--add", "--remove", "--replace")
    for number, (details, path) in enumerate(rows):
        if details[2:].startswith(SUBMODULE) and os.path.exists(repository.root / path / ".git"):
            _note_edits_inside(repository, path, repository.private / f"submodule-{number}")
    # Writing every tree again is slow, and needless when nothing is uncommitted.
    if not edited and not untracked and repository.ask(*_SAME_AS_HEAD) is not None:
        return repository.git("rev-parse", "HEAD^{tree}").decode().strip(), installed
    return repository.git("write-tree", "--missing-ok", isolated=True).decode().strip(), installed


def _update(repository: Repository, paths: list[str], *flags: str) -> None:
    if paths:
        repository.git("update-index", *flags, "-z", "--stdin", stdin=join_paths(paths), isolated=True)


def _note_edits_inside(repository: Repository, path: str, private: Path) -> None:
    """A submodule with uncommitted work is recorded under its own snapshot's id, so that it differs."""
    inner = Repository(repository.root / path, private, only_reads=repository.only_reads)
    if inner.root == (repository.root / path).resolve():
        tree, _ = take_snapshot(inner)
        if tree != inner.ask("rev-parse", "HEAD^{tree}"):
            repository.git("update-index", "--add", "--cacheinfo", SUBMODULE, tree, path, isolated=True)


def _untracked(repository: Repository) -> tuple[list[str], list[str]]:
    @cache
    def installed_part(path: PurePosixPath) -> PurePosixPath | None:
        if not path.name:
            return None
        if outer := installed_part(path.parent):
            return outer
        return path if is_installed(path.name) or is_environment(repository.root / path) else None

    files, installed = [], set()
    for name in split_paths(repository.git("ls-files", "--others", "--exclude-standard", "-z")):
        path = PurePosixPath(name)
        if any(map(is_litter, path.parts)):
            continue
        if part := installed_part(path):
            installed.add(str(part))
        elif name.endswith("/"):  # another repository, lying inside this one
            installed.add(str(path))
        else:
            files.append(name)
    return files, sorted(installed)
