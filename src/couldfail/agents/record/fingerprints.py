"""The state of a worktree's code: its commit, and a hash of each file that differs from that.

Two states are compared by content, so a commit is no edit, and neither is an edit that was undone.
"""

import hashlib
import json
import os
import stat

from couldfail.agents.record import trie
from couldfail.agents.record.hashes import KnownHashes
from couldfail.agents.record.trie import Trie
from couldfail.core import own_files
from couldfail.core.litter import is_installed, is_litter
from couldfail.system import quick_git
from couldfail.system.repo_paths import RepoPaths

LARGEST_HASHED = 8 * 1024 * 1024  # above it, size and time stand for the content
GONE = "gone"
_STATUS = (
    *("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"),
    *("--untracked-files=all", "--ignore-submodules=none"),
)
_FIELDS = {"1": 8, "u": 10, "?": 1}  # before the path


class Fingerprint:
    def __init__(self, name: str, head: str, files: Trie) -> None:
        self.id = name
        self.head = head  # empty before the first commit
        self.files = files

    @classmethod
    def from_files(cls, head: str, files: dict[str, str]) -> "Fingerprint":
        return cls(trie.name_of(json.dumps([head, files], sort_keys=True)), head, Trie.from_table(files))


def take(repo: RepoPaths) -> Fingerprint:
    worktree = hashlib.sha256(os.fsencode(repo.root)).hexdigest()[:16]
    known = KnownHashes(os.path.join(repo.folder, f"hashes-{worktree}.json"))
    state = Fingerprint.from_files(*_uncommitted(repo.root, known))
    known.save()
    return state


def _uncommitted(root: str, known: KnownHashes) -> tuple[str, dict[str, str]]:
    """The commit, and the content of each file that differs from it."""
    rows = quick_git.fields(root, *_STATUS)
    if not rows:
        raise OSError(f"`git status` failed in {root}")
    head, files = "", dict[str, str]()
    environments = tuple(row[2:-10] for row in rows if row[0] == "?" and row.endswith("/pyvenv.cfg"))
    # After `git rm --cached`, a file is listed both as deleted and as untracked.
    unstaged = {row.split(" ", _FIELDS["1"])[-1] for row in rows if row.startswith("1 D")}
    for row in rows:
        if row.startswith("# branch.oid ") and "(" not in row:
            head = row.split()[2]
        elif row[0] in _FIELDS:
            *details, path = row.split(" ", _FIELDS[row[0]])
            if row[0] == "?" and path not in unstaged and _is_no_work(root, path, environments):
                continue
            content = _content(os.path.join(root, path), "sha256" if len(head) == 64 else "sha1", known)
            if row[0] == "1" and _same(content, _stored(details[6])):
                files.pop(path, None)  # only its mode or its staged version differs
            elif row[0] != "?" or path in files or path not in unstaged:
                files[path] = content
    return head, files


def _is_no_work(root: str, untracked: str, environments: tuple[str, ...]) -> bool:
    return (
        untracked.endswith("/")  # another repository
        or untracked.startswith(environments)
        or any(is_litter(part) or is_installed(part) for part in untracked.split("/"))
        or own_files.is_output(root, untracked)
    )


def _content(file: str, algorithm: str, known: KnownHashes) -> str:
    """The ids that git could give the file, which may convert its line ends."""
    try:
        status = os.lstat(file)
        if stat.S_ISDIR(status.st_mode):
            if not os.path.exists(os.path.join(file, ".git")):
                return GONE
            head, files = _uncommitted(file, known)
            return Fingerprint.from_files(head, files).id if files else head
        if content := known.get(status):
            return content
        if stat.S_ISLNK(status.st_mode):
            data = os.fsencode(os.readlink(file))
        elif stat.S_ISREG(status.st_mode) and status.st_size <= LARGEST_HASHED:
            with open(file, "rb") as stream:
                data = stream.read()
        else:
            return f"{status.st_size}@{status.st_mtime_ns}"
    except OSError:
        return GONE
    forms = dict.fromkeys((data, data.replace(b"\r\n", b"\n")))
    content = " ".join(
        hashlib.new(algorithm, b"blob %d\0%b" % (len(each), each)).hexdigest() for each in forms
    )
    known.put(status, content)
    return content


def _stored(oid: str) -> str:
    return oid if oid.strip("0") else GONE


def _same(one: str, other: str) -> bool:
    return not set(one.split()).isdisjoint(other.split())


class Comparer:
    """Compares the states of one worktree."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._commits: dict[tuple[str, str], dict[str, tuple[str, str]]] = {}

    def _between(self, old: str, new: str) -> dict[str, tuple[str, str]]:
        if old == new:
            return {}
        if (old, new) not in self._commits:
            empty = (
                ""
                if old and new
                else (quick_git.ask(self.root, "hash-object", "-ttree", os.devnull) or b"").decode()
            )
            sides = (commit or empty.strip() for commit in (old, new))
            rows = quick_git.fields(
                self.root, "diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--no-renames", *sides
            )
            self._commits[old, new] = {
                path: (_stored(header.split()[2]), _stored(header.split()[3]))
                for header, path in zip(rows[::2], rows[1::2], strict=True)
            }
        return self._commits[old, new]

    def changed(self, old: Fingerprint, new: Fingerprint) -> list[str]:
        committed = self._between(old.head, new.head)

        def differs(path: str) -> bool:
            was, now = committed.get(path, ("committed", "committed"))
            return not _same(old.files.get(path, was), new.files.get(path, now))

        return sorted(filter(differs, {*old.files.differing(new.files), *committed}))
