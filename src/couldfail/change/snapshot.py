"""Turns the work tree, untracked files included, into a git tree in the private object folder."""

import hashlib
import io
import os
import shutil
from functools import cache
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from couldfail.change.git import SUBMODULE, SYMLINK, Entry, Repository, join_paths, split_paths
from couldfail.core import own_files
from couldfail.core.errors import NotMeasured
from couldfail.core.litter import is_installed, is_litter

_SAME_AS_HEAD = ("diff-index", "--cached", "--quiet", "--ignore-submodules=none", "HEAD", "--")


class Snapshot(NamedTuple):
    repository: Repository
    tree: str
    installed: list[str]  # untracked files and folders that are left out for being installed
    submodules: dict[str, "Snapshot"]  # those that are checked out, by path
    past_commit: str | None = None  # its files stand in for the work tree's


def is_environment(folder: Path) -> bool:
    return (folder / "pyvenv.cfg").is_file() or (folder / "conda-meta").is_dir()


def take_snapshot(repository: Repository) -> Snapshot:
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
    submodules = {}
    for number, (details, path) in enumerate(rows):
        if details[2:].startswith(SUBMODULE) and (inner := _take_submodule(repository, path, number)):
            submodules[path] = inner
    # Writing every tree again is slow, and needless when nothing is uncommitted.
    if not edited and not untracked and repository.ask(*_SAME_AS_HEAD) is not None:
        tree = repository.git("rev-parse", "HEAD^{tree}")
    else:
        tree = repository.git("write-tree", "--missing-ok", isolated=True)
    return Snapshot(repository, tree.decode().strip(), installed, submodules)


def snapshot_of_commit(repository: Repository, commit: str) -> Snapshot:
    """The work tree as if a commit were checked out, with today's environments and ignored files.

    Only the private index changes. A file that differs on disk counts as edited since the snapshot, so
    scratch copies get it from git."""
    _, installed = _untracked(repository)
    repository.git("read-tree", "--reset", "--no-sparse-checkout", commit)
    shutil.copy2(repository.index, repository.user_index)
    tree = repository.git("rev-parse", f"{commit}^{{tree}}").decode().strip()
    return Snapshot(repository, tree, installed, {}, commit)


def has_content(entry: Entry, stream: io.BufferedReader | io.BytesIO) -> bool:
    """Whether a stream holds exactly the entry's blob."""
    header = b"blob %d\0" % stream.seek(0, os.SEEK_END)
    stream.seek(0)
    algorithm = "sha1" if len(entry.oid) == 40 else "sha256"
    digest = hashlib.file_digest(stream, lambda: hashlib.new(algorithm, header, usedforsecurity=False))
    return digest.hexdigest() == entry.oid


def edited_since(repository: Repository, entries: list[Entry]) -> list[Entry]:
    """Those of the snapshot's entries that were saved, moved or deleted after it was taken.

    A file can differ from its blob with no edit, through line ends, a filter or a sparse checkout."""
    if not entries:
        return []
    only = ["--", f":(literal){entries[0].path}"] if len(entries) == 1 else []
    edited = set(split_paths(repository.git("diff-files", "--name-only", "-z", "--ignore-submodules", *only)))
    return [entry for entry in entries if entry.path in edited]


def recover(repository: Repository, entry: Entry, into: IO[bytes]) -> None:
    """Write what a file held at the snapshot, as git would check it out."""
    if entry.mode == SYMLINK:
        repository.write_blob(entry.oid, into)
        return
    attribute = split_paths(repository.git("check-attr", "-z", "filter", "--", entry.path))
    if attribute[-1] not in ("unspecified", "unset"):  # a filter such as LFS would go to the network
        raise NotMeasured(f"{entry.path} was edited while the check ran; check again")
    repository.git("cat-file", "--filters", f"--path={entry.path}", entry.oid, into=into)


def _update(repository: Repository, paths: list[str], *flags: str) -> None:
    if paths:
        repository.git("update-index", *flags, "-z", "--stdin", stdin=join_paths(paths), isolated=True)


def _take_submodule(repository: Repository, path: str, number: int) -> Snapshot | None:
    """A submodule with uncommitted work is recorded under its own snapshot's id, so that it differs."""
    if not os.path.exists(repository.root / path / ".git"):
        return None
    private = repository.private / f"submodule-{number}"
    inner = Repository(repository.root / path, private, only_reads=repository.only_reads)
    if inner.root != (repository.root / path).resolve():
        return None
    snapshot, head = take_snapshot(inner), inner.commit("HEAD")
    oid = head if head and snapshot.tree == inner.ask("rev-parse", f"{head}^{{tree}}") else snapshot.tree
    repository.git("update-index", "--add", "--cacheinfo", SUBMODULE, oid, path, isolated=True)
    return snapshot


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
        elif not own_files.is_output(str(repository.root), name):
            files.append(name)
    return files, sorted(installed)
