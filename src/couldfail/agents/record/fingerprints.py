"""The state of a worktree's code: its commit, and a hash of each file that differs from that.

Two states are compared by content, so a commit is no edit, and neither is an edit that was undone.
"""

import hashlib
import json
import os
import stat
from functools import cache

from couldfail.agents.record import trie
from couldfail.agents.record.hashes import KnownHashes
from couldfail.agents.record.trie import Trie
from couldfail.core import own_files
from couldfail.core.litter import is_installed, is_litter
from couldfail.system import quick_git
from couldfail.system.repo_paths import RepoPaths

LARGEST_HASHED = 8 * 1024 * 1024  # above it, size and time stand for the content
GONE = "gone"
_OUR_OUTPUT = "ours"
_STATUS = (
    *("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"),
    *("--untracked-files=all", "--ignore-submodules=none"),
)
_FIELDS = {"1": 8, "u": 10}  # before the path


class Fingerprint:
    def __init__(self, name: str, head: str, files: Trie | dict[str, str]) -> None:
        self.id = name
        self.head = head  # empty before the first commit
        self._files = files

    @classmethod
    def from_files(cls, head: str, files: dict[str, str]) -> "Fingerprint":
        return cls(trie.name_of(json.dumps([head, files], sort_keys=True)), head, files)

    @property
    def files(self) -> Trie:
        """Built on first use: most hooks find a state that is already stored, and need only its id."""
        if isinstance(self._files, dict):
            self._files = Trie.from_table(self._files)
        return self._files


def take(repo: RepoPaths) -> Fingerprint:
    worktree = hashlib.sha256(os.fsencode(repo.root)).hexdigest()[:16]
    known = KnownHashes(os.path.join(repo.folder, f"hashes-{worktree}.json"))
    state = Fingerprint.from_files(*_uncommitted(repo.root, known))
    known.save()
    return state


def _uncommitted(root: str, known: KnownHashes) -> tuple[str, dict[str, str]]:
    """Return the commit, and the content of each file that differs from it."""
    rows = quick_git.fields(root, *_STATUS)
    if not rows:
        raise OSError(f"`git status` failed in {root}")
    head = next((row.split()[2] for row in rows if row.startswith("# branch.oid ") and "(" not in row), "")
    hasher = _Hasher(root, "sha256" if len(head) == 64 else "sha1", known)
    environments = tuple(row[2:-10] for row in rows if row[0] == "?" and row.endswith("/pyvenv.cfg"))
    files: dict[str, str] = {}
    unstaged = set()  # after `git rm --cached`, a file is listed as deleted, and again as untracked
    for row in rows:  # git lists the untracked files last
        if row[0] == "?":
            path = row[2:]
            if path in unstaged or _is_left_by_a_tool(path, environments):
                continue
            if (content := hasher.content(path, is_untracked=True)) != _OUR_OUTPUT:
                files[path] = content
        elif row[0] in _FIELDS:
            *details, path = row.split(" ", _FIELDS[row[0]])
            if row.startswith("1 D"):
                unstaged.add(path)
            content = hasher.content(path, is_untracked=False)
            if row[0] != "1" or not _same(content, _stored(details[6])):  # or only its mode or index differs
                files[path] = content
    return head, files


def _is_left_by_a_tool(untracked: str, environments: tuple[str, ...]) -> bool:
    folder, _, name = untracked.rpartition("/")
    if not name:
        return True  # another repository
    return (
        untracked.startswith(environments) or _is_tool_folder(folder) or is_litter(name) or is_installed(name)
    )


@cache
def _is_tool_folder(folder: str) -> bool:
    return any(is_litter(part) or is_installed(part) for part in folder.split("/"))


class _Hasher:
    """Gives each file the ids that git could give it: git may convert its line ends."""

    def __init__(self, root: str, algorithm: str, known: KnownHashes) -> None:
        self._root, self._algorithm, self._known = root, algorithm, known

    def content(self, path: str, *, is_untracked: bool) -> str:
        """Return a file's ids, GONE, or _OUR_OUTPUT for an untracked file that couldfail itself wrote."""
        file = f"{self._root}/{path}"
        try:
            status = os.lstat(file)
            if stat.S_ISDIR(status.st_mode):
                return self._submodule(file)
            name = f"{self._algorithm} {'?' if is_untracked else '1'} {path}"
            if not own_files.is_our_stream(status) and (content := self._known.get(name, status)):
                return content
            if is_untracked and own_files.is_output(self._root, path):
                return _OUR_OUTPUT
            content = self._read(file, status)
        except OSError:
            return GONE
        self._known.put(name, status, content)
        return content

    def _submodule(self, folder: str) -> str:
        if not os.path.exists(os.path.join(folder, ".git")):
            return GONE
        head, files = _uncommitted(folder, self._known)
        return Fingerprint.from_files(head, files).id if files else head

    def _read(self, file: str, status: os.stat_result) -> str:
        if stat.S_ISLNK(status.st_mode):
            data = os.fsencode(os.readlink(file))
        elif stat.S_ISREG(status.st_mode) and status.st_size <= LARGEST_HASHED:
            with open(file, "rb", buffering=0) as stream:
                data = stream.read()
        else:
            return f"{status.st_size}@{status.st_mtime_ns}"
        forms = dict.fromkeys((data, data.replace(b"\r\n", b"\n")))
        blobs = (b"blob %d\0%b" % (len(form), form) for form in forms)
        return " ".join(hashlib.new(self._algorithm, blob).hexdigest() for blob in blobs)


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
