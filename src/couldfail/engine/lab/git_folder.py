"""Gives a scratch copy a repository of its own, for tests that ask git.

It borrows the user's objects, and has the user's refs, index and settings. It has no hooks and no
credentials, and what is pushed from it stays in it.
"""

import contextlib
import os
import re
import shutil
from pathlib import Path

from couldfail.change.git import Repository, quoted

Setting = tuple[str, str]

_LEFT_OUT = re.compile(
    # These describe where and how the user's repository is stored, or start work in the background.
    r"core\.(worktree|bare|repositoryformatversion|sharedrepository|fsmonitor|splitindex|untrackedcache)"
    r"|(extensions|index|include|includeif|gc|maintenance)\..*|lfs\.storage|filter\..*\.required"
    # These would send a push elsewhere.
    r"|remote\..*\.pushurl|url\..*\.pushinsteadof|lfs\.pushurl"
    # These may hold a credential.
    r"|(credential|http)\..*|.*\.[^.]*(pass|token|secret|apikey)[^.]*"
)
_OWN: list[Setting] = [
    # The copied files have the user's sizes and times, but other inodes.
    ("core.checkstat", "minimal"),
    ("core.trustctime", "false"),
    ("core.fsmonitor", "false"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
]
_SHARED_FILES = ("shallow", "description", "info/exclude", "info/attributes", "logs/refs/stash")
_WORKTREE_FILES = ("ORIG_HEAD", "MERGE_HEAD", "info/sparse-checkout")
_CREDENTIAL = re.compile(r"(?i)(?:(?<=http://)|(?<=https://))[^/\s]*@|(?<=://)[^/\s:]*:[^/\s]*@")


class GitFolder:
    """Reads the user's repository once, for all the copies."""

    def __init__(self, repository: Repository, detached_at: str | None = None) -> None:
        self.repository = repository
        listed = repository.git("for-each-ref", "--format=%(objectname) %(refname) %(symref)")
        self.refs = [os.fsdecode(line).split(" ") for line in listed.splitlines()]
        branch = repository.ask("symbolic-ref", "--quiet", "HEAD")  # with reftable, the file is a dummy
        self.head = detached_at or (f"ref: {branch}" if branch else repository.commit("HEAD"))
        self.settings = _settings(repository)
        self.is_sha256 = repository.ask("rev-parse", "--show-object-format") == "sha256"

    def write(self, git: Path) -> None:
        repository, pushed = self.repository, git / "pushed.git"
        urls = {
            value
            for key, value in self.settings
            if re.fullmatch(r"remote\..*\.url", key) or (re.match(r"branch\..*remote$", key) and "/" in value)
        }
        diverted = [(f"url.{pushed}.pushinsteadof", url) for url in sorted(urls - {".", ""})]
        self._create(git, [*self.settings, *_OWN, *diverted])
        if diverted:
            self._create(pushed, [("core.bare", "true"), ("receive.shallowupdate", "true")])
        _write(git / "packed-refs", "".join(f"{oid} {name}\n" for oid, name, to in self.refs if not to))
        for _, name, to in self.refs:
            if to:
                _write(git / name, f"ref: {to}\n")
        files = {name: repository.common_dir / name for name in _SHARED_FILES}
        files |= {name: repository.git_dir / name for name in _WORKTREE_FILES}
        for name, file in (files | {"index": repository.user_index}).items():
            (git / name).parent.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(FileNotFoundError, PermissionError):
                shutil.copy2(file, git / name)

    def _create(self, git: Path, settings: list[Setting]) -> None:
        store = self.repository.common_dir / "objects"
        _write(git / "objects/info/alternates", f"{quoted(store) if chr(10) in str(store) else store}\n")
        _write(git / "HEAD", f"{self.head}\n")
        for name in ("refs", "hooks"):
            (git / name).mkdir()
        layout = [("core.repositoryformatversion", str(int(self.is_sha256)))]
        layout += [("extensions.objectformat", "sha256")] if self.is_sha256 else []
        (git / "config").touch(mode=0o600)
        _write(git / "config", "".join(_line(key, value) for key, value in (*layout, *settings)))


def _settings(repository: Repository) -> list[Setting]:
    """The repository's own settings, and those that the user's global ones include for it."""
    fields = (repository.ask("config", "--list", "-z", "--show-scope", "--show-origin") or "").split("\0")
    rows = list(zip(fields[::3], fields[1::3], fields[2::3], strict=False))
    including = {file for scope, file, text in rows if scope == "global" and text.startswith("includeif.")}
    settings = []
    for scope, file, text in rows:
        key, has_value, value = text.partition("\n")
        is_own = scope in ("local", "worktree") or (scope == "global" and including and file not in including)
        leads_out = key == "core.hookspath" and value.startswith(("/", "~"))
        if is_own and not leads_out and not _LEFT_OUT.fullmatch(key):
            settings.append((_CREDENTIAL.sub("", key), _CREDENTIAL.sub("", value) if has_value else "true"))
    return settings


def _line(key: str, value: str) -> str:
    """One setting in git's syntax, under a header of its own."""
    section, _, rest = key.partition(".")
    subsection, _, name = rest.rpartition(".")
    header = f"{section} {quoted(subsection)}" if subsection else section
    return f"[{header}]\n\t{name} = {quoted(value)}\n"


def _write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(os.fsencode(text))
