"""Reads a repository without writing to it: git gets a private index and object folder."""

import os
import shutil
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from couldfail import process
from couldfail.errors import UserError

SUBMODULE, SYMLINK, EXECUTABLE, ABSENT = "160000", "120000", "100755", "000000"

# Set by git for hooks. They would point every later git command at the user's repository.
_LOCATING = frozenset(
    f"GIT_{name}"
    for name in (
        *("DIR", "WORK_TREE", "INDEX_FILE", "OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES"),
        *("COMMON_DIR", "PREFIX", "NAMESPACE", "EXTERNAL_DIFF"),
    )
)
_SETTINGS = (
    *("core.fsmonitor=false", "core.splitIndex=false", "core.untrackedCache=false", "core.safecrlf=false"),
    *("core.looseCompression=0", "core.hooksPath=/dev/null", "core.ignoreStat=false", "color.ui=false"),
)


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


def _git(cwd: Path, args: Iterable[str], env: Mapping[str, str], stdin: bytes = b"") -> process.Completed:
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    quiet = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
    try:
        return process.run(
            ["git", *settings, *args], cwd=cwd, env={**clean_environment(), **quiet, **env}, stdin=stdin
        )
    except FileNotFoundError:
        raise UserError("no-git", "git is not on PATH; install it") from None


class Repository:
    def __init__(self, start: Path, private: Path) -> None:
        """Open the repository around `start`. Whatever git must write goes to `private`."""
        found = _git(start, ["rev-parse", "--show-toplevel", "--absolute-git-dir", "--git-common-dir"], {})
        if found.status != 0:
            reason = found.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
            if "not a git repository" in reason:
                reason = "run couldfail inside the project, or `git init` and commit the starting point"
            raise UserError("not-a-repository", f"{start} is not in a git work tree: {reason}")
        root, git_dir, common = (os.fsdecode(line) for line in found.stdout.splitlines())
        self.root = Path(root).resolve()
        self.git_dir = Path(git_dir)
        self.common_dir = (start / common).resolve()
        self.private = private
        (private / "objects").mkdir(parents=True)
        self._blobs: dict[str, bytes] = {}
        self._trees: dict[str, dict[str, Entry]] = {}

    def _run(self, args: Iterable[str], stdin: bytes, isolated: bool) -> process.Completed:
        env = {"GIT_INDEX_FILE": str(self.index), "GIT_OBJECT_DIRECTORY": str(self.private / "objects")}
        if not isolated:
            quoted = str(self.common_dir / "objects").replace("\\", "\\\\").replace('"', '\\"')
            env["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = f'"{quoted}"'
        return _git(self.root, args, env, stdin)

    def git(self, *args: str, stdin: bytes = b"", isolated: bool = False) -> bytes:
        """Run git. A command that writes objects must be `isolated` from the user's objects,
        as git renews the timestamp of any that it finds there already."""
        done = self._run(args, stdin, isolated)
        if done.status != 0:
            reason = done.stderr.decode(errors="replace").strip()
            raise UserError("git-failed", f"`git {args[0]}` failed in {self.root}: {reason}")
        return done.stdout

    def ask(self, *args: str) -> str | None:
        """The answer of a git command for which failing means no."""
        done = self._run(args, b"", isolated=False)
        return os.fsdecode(done.stdout).strip() if done.status == 0 else None

    @cached_property
    def index(self) -> Path:
        index = self.private / "index"
        if (self.git_dir / "index").exists():
            shutil.copy2(self.git_dir / "index", index)  # git reads the index's own age to spot racy files
        return index

    @cached_property
    def refs(self) -> bytes:
        return self.git("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags")

    @property
    def shallow(self) -> bool:
        return (self.common_dir / "shallow").exists()

    def commit(self, ref: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")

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
        output = self.git("cat-file", "--batch", stdin="\n".join(wanted).encode()) if wanted else b""
        at = 0
        for oid in wanted:
            start = output.index(b"\n", at) + 1
            size = output[at:start].split()[-1]
            if not size.isdigit():
                raise UserError("git-failed", f"object {oid} is missing; run `git fetch` or `git fsck`")
            self._blobs[oid] = output[start : start + int(size)]
            at = start + int(size) + 1

    def blob(self, oid: str) -> bytes:
        self.load([oid])
        return self._blobs[oid]

    def read(self, treeish: str, path: str) -> bytes | None:
        entry = self.tree(treeish).get(path)
        return self.blob(entry.oid) if entry and entry.mode != SUBMODULE else None
