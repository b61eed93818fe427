"""Reads a repository without writing to it: git gets a private index and object folder."""

import os
import posixpath
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, NamedTuple

from couldfail.core import limits
from couldfail.core.errors import PastLimit, UserError
from couldfail.system import process, state

SUBMODULE, SYMLINK, EXECUTABLE, ABSENT = "160000", "120000", "100755", "000000"
_MOST_LINKS = 8

# Set by git for hooks. They would point every later git command at the user's repository.
_LOCATING = frozenset(
    f"GIT_{name}"
    for name in (
        *("DIR", "WORK_TREE", "INDEX_FILE", "OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES"),
        *("COMMON_DIR", "PREFIX", "NAMESPACE", "EXTERNAL_DIFF", "LITERAL_PATHSPECS"),
    )
)
_SETTINGS = (
    *("core.fsmonitor=false", "core.splitIndex=false", "core.untrackedCache=false", "core.safecrlf=false"),
    *("core.looseCompression=0", "core.hooksPath=/dev/null", "core.ignoreStat=false", "color.ui=false"),
    *("index.sparse=false", "core.trustctime=true", "core.checkStat=default"),
)
# A partial clone would fetch every object that it cannot see.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}


class Entry(NamedTuple):
    path: str
    mode: str
    oid: str


def clean_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _LOCATING}


def split_paths(output: bytes) -> list[str]:
    return [os.fsdecode(path) for path in output.split(b"\0") if path]


def join_paths(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def stand_in(oid: str) -> bytes:
    """A placeholder for the content of a file that is too large to hold in memory."""
    return os.fsencode(f"\0unread {oid}")


def _git(
    cwd: Path,
    args: Iterable[str],
    env: Mapping[str, str],
    stdin: bytes = b"",
    most: int | None = None,
    into: IO[bytes] | None = None,
) -> process.Completed:
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    quiet = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
    try:
        return process.run(
            ["git", *settings, *args],
            cwd=cwd,
            env={**clean_environment(), **quiet, **env},
            stdin=stdin,
            most=most,
            into=into,
        )
    except FileNotFoundError:
        raise UserError("no-git", "git is not on PATH; install it") from None


def _locate(start: Path, flag: str) -> Path:
    found = _git(start, ["rev-parse", flag], {})
    if found.status != 0:
        reason = found.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
        if "not a git repository" in reason:
            reason = "run couldfail inside the project, or `git init` and commit the starting point"
        raise UserError("not-a-repository", f"{start} is not in a git work tree: {reason}")
    return (start / os.fsdecode(found.stdout.removesuffix(b"\n"))).resolve()


def _without_filters(root: Path) -> dict[str, str]:
    """Git settings that switch filters off.

    They are environment variables, as a filter's name may hold any character.
    """
    listing = ["config", "-z", "--name-only", "--get-regexp", r"^filter\."]
    keys = split_paths(_git(root, listing, {}).stdout)
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    env = {"GIT_CONFIG_COUNT": str(first + len(keys))}
    for number, key in enumerate(keys, first):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": ""}
    return env


def quoted(path: Path | str) -> str:
    """A path or a value as git reads it in a list of object folders, or in its settings."""
    return '"' + str(path).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


class Repository:
    def __init__(self, start: Path, private: Path, *, only_reads: bool = False) -> None:
        """Open the repository around `start`. Whatever git must write goes to `private`.
        With `only_reads`, git starts no program that its settings name: no filter, and no transport."""
        self.only_reads = only_reads
        self.root = _locate(start, "--show-toplevel")
        self.start = start.resolve()  # the folder that the user works in
        self.git_dir = _locate(self.root, "--absolute-git-dir")
        self.common_dir = _locate(self.root, "--git-common-dir")
        self.private = private
        self.index = private / "index"
        self.user_index = private / "user-index"  # as it was before the snapshot added to it
        self._blobs: dict[str, bytes] = {}
        self._trees: dict[str, dict[str, Entry]] = {}
        self._env = {"GIT_INDEX_FILE": str(self.index), "GIT_OBJECT_DIRECTORY": str(private / "objects")}
        if only_reads:
            self._env |= _OFFLINE | _without_filters(self.root)
        (private / "objects").mkdir(parents=True)
        if (self.git_dir / "index").exists():
            self._copy_index()
            shutil.copy2(self.index, self.user_index)

    def _copy_index(self) -> None:
        """Make a whole index of our own. Git renews the timestamps of a split or sparse one's parts."""
        shared = list(self.git_dir.glob("sharedindex.*"))
        is_sparse = (self.git_dir / "info" / "sparse-checkout").exists()
        if is_sparse:
            trees = filter(None, (self._resolve(f"{ref}^{{tree}}") for ref in ("HEAD", "AUTO_MERGE")))
            wanted = "".join(f"{tree}\n" for tree in trees).encode()
            pack = self.git("pack-objects", "--revs", "--stdout", "--filter=blob:none", stdin=wanted)
            self.git("index-pack", "--stdin", stdin=pack, isolated=True)
        for file in (self.git_dir / "index", *shared):
            shutil.copy2(file, self.private)  # git reads the index's own age to spot racy files
        if shared or is_sparse:
            shutil.copy(self.git_dir / "HEAD", self.private)
            (self.private / "commondir").write_bytes(os.fsencode(self.common_dir))
            env = self._env | _OFFLINE | {"GIT_DIR": str(self.private), "GIT_WORK_TREE": str(self.root)}
            _git(self.root, ["update-index", "--no-split-index", "--force-write-index"], env)

    def _run(
        self,
        args: Iterable[str],
        stdin: bytes,
        isolated: bool,
        most: int | None = None,
        into: IO[bytes] | None = None,
    ) -> process.Completed:
        borrowing = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": quoted(self.common_dir / "objects")}
        storage = ["-c", f"lfs.storage={self.private / 'lfs'}"]  # its filter stores what it reads
        return _git(
            self.root, [*storage, *args], self._env | (_OFFLINE if isolated else borrowing), stdin, most, into
        )

    def git(
        self,
        *args: str,
        stdin: bytes = b"",
        isolated: bool = False,
        most: int | None = None,
        into: IO[bytes] | None = None,
    ) -> bytes:
        """Run git. A command that writes objects must be `isolated` from the user's objects,
        as git renews the timestamp of any that it finds there already."""
        done = self._run(args, stdin, isolated, most, into)
        if done.status != 0:
            state.require_space(self.private)
            reason = done.stderr.decode(errors="replace").strip()
            if self.only_reads and "promisor" in reason:
                reason = "this partial clone lacks a file, and reading fetches nothing; run `git log -p` over those commits"
            raise UserError("git-failed", f"`git {args[0]}` failed in {self.root}: {reason}")
        return done.stdout

    def ask(self, *args: str) -> str | None:
        """Run a git command and return its output, or None if it fails."""
        done = self._run(args, b"", isolated=False)
        return os.fsdecode(done.stdout).strip() if done.status == 0 else None

    def applies(self, patch: str) -> bool:
        return self._run(["apply", "--check"], os.fsencode(patch), isolated=False).status == 0

    def apply(self, patch: str) -> bool:
        """Write a patch into the work tree, whole or not at all."""
        return self._run(["apply", "--whitespace=nowarn"], os.fsencode(patch), isolated=False).status == 0

    @property
    def shallow(self) -> bool:
        return (self.common_dir / "shallow").exists()

    @property
    def main_checkout(self) -> Path | None:
        """For a linked worktree, the checkout that it was made from, unless the repository is bare."""
        main = self.common_dir.resolve().parent
        return main if self.common_dir.name == ".git" and main != self.root else None

    def commit(self, ref: str) -> str | None:
        return self._resolve(f"{ref}^{{commit}}")

    def _resolve(self, name: str) -> str | None:
        oid = self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", name)
        return oid if oid and oid.isalnum() else None

    def tree(self, treeish: str) -> dict[str, Entry]:
        if treeish not in self._trees:
            entries = {}
            for row in split_paths(self.git("ls-tree", "-r", "-z", "--full-tree", treeish)):
                details, path = row.split("\t", 1)
                mode, _, oid = details.split()
                entries[path] = Entry(path, mode, oid)
            self._trees[treeish] = entries
        return self._trees[treeish]

    def load(self, oids: Iterable[str]) -> None:
        """Read many blobs with one process, ahead of `blob`."""
        wanted = sorted(set(oids) - self._blobs.keys())
        if not wanted:
            return
        try:
            output = self.git("cat-file", "--batch", stdin="\n".join(wanted).encode(), most=limits.HELD_BYTES)
        except PastLimit:
            if len(wanted) == 1:
                self._blobs[wanted[0]] = stand_in(wanted[0])
            else:
                self.load(wanted[::2])
                self.load(wanted[1::2])
            return
        at = 0
        for oid in wanted:
            start = output.index(b"\n", at) + 1
            size = output[at:start].split()[-1]
            if not size.isdigit():
                raise UserError("git-failed", f"object {oid} is missing; run `git fetch` or `git fsck`")
            self._blobs[oid] = output[start : start + int(size)]
            at = start + int(size) + 1

    def write_blob(self, oid: str, into: IO[bytes]) -> None:
        self.git("cat-file", "blob", oid, into=into)

    def forget(self) -> None:
        """Drop what was read, so that a walk through history does not keep all of it."""
        self._blobs.clear()
        self._trees.clear()

    def blob(self, oid: str) -> bytes:
        self.load([oid])
        return self._blobs[oid]

    def read(self, treeish: str, path: str) -> bytes | None:
        """A file's content, through any links that stay inside the tree."""
        entry = self.tree(treeish).get(path)
        for _ in range(_MOST_LINKS):
            if entry and entry.mode == SYMLINK:
                target = posixpath.join(posixpath.dirname(entry.path), os.fsdecode(self.blob(entry.oid)))
                entry = self.tree(treeish).get(posixpath.normpath(target))
        return self.blob(entry.oid) if entry and entry.mode not in (SUBMODULE, SYMLINK) else None
