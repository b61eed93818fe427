"""Decides which writes of a supervised process go ahead."""

import contextlib
import errno
import os
import re
import stat
import tempfile
from collections.abc import Callable
from pathlib import Path

from couldfail.system.sandbox.rules import Confinement, is_under
from couldfail.system.sandbox.undo import Undo
from couldfail.system.sandbox.writes import Write

# Any run may make files here. They are removed when it ends.
TEMPORARY = frozenset(map(os.path.realpath, ("/tmp", "/var/tmp", "/dev/shm", tempfile.gettempdir())))
CACHE = re.compile(r"/(\.cache|Library/Caches|__pycache__|\.\w+_cache|\.hypothesis)(/|$)")
_STATELESS = re.compile(
    r"/dev/(null|zero|full|u?random|tty|ptmx|pts/\d+|std(out|err))$|/proc/\d+/|/memfd:|[^/]|.* \(deleted\)$"
)
# Toolchains try to write these, and carry on when they cannot. So such a refusal does not spoil a run.
_OPTIONAL = re.compile(
    r"/(__pycache__|\.npm|\.rustup|go/telemetry|hsperfdata_[^/]+|\.?fontconfig|pkg/mod/cache)(/|$)"
    r"|/objects/([0-9a-f]{2}/[0-9a-f]{38,}|pack/[^/]+\.pack)$"  # git renews the times of borrowed objects
    r"|/\.(package-cache(-mutate)?|global-cache)$"
)

Answer = int | Path | None  # fail with an errno; use this private copy in the file's place; go ahead


def is_sqlite(path: str) -> bool:
    if os.path.isfile(path):
        with contextlib.suppress(OSError), open(path, "rb") as stream:
            return stream.read(16) == b"SQLite format 3\0"
    return False


def _is_for_readers(write: Write) -> bool:
    """Whether it sets up a file beside a SQLite database that even a reader needs."""
    is_harmless = write.keeps_contents or write.kind == "alter"
    return is_harmless and write.path.endswith(("-wal", "-shm")) and is_sqlite(write.path[:-4])


class Files:
    def __init__(
        self, rules: Confinement, undo: Undo, refuse: Callable[[str], None], claim: Callable[[str], bool]
    ) -> None:
        """`refuse` is told of each refusal. `claim` says whether no other worker uses a path."""
        self._rules, self._undo, self._refuse, self._claim = rules, undo, refuse, claim
        self._changed: set[str] = set()
        self._removed: set[str] = set()
        self._growing: set[str] = set()
        self._new: set[str] = set()

    def is_own(self, path: str) -> bool:
        return is_under(path, self._rules.writable) or self._undo.is_made(path) or is_under(path, self._new)

    def answer(self, write: Write) -> Answer:
        path = write.path
        if write.only_reads:
            return self._undo.copies.get(path)
        if _STATELESS.match(path) or self.is_own(path):
            return None
        exists = os.path.lexists(path)
        if write.needs_absence if exists else not (write.can_make and os.path.isdir(os.path.dirname(path))):
            return None  # the call will fail by itself
        if self._rules.is_learning:
            return self._learn(write, exists)
        if self._rules.is_sealed:
            if not _OPTIONAL.search(path):
                self._refuse(f"write {path}")
            return errno.EROFS
        if _is_for_readers(write):
            return None
        answer = self._answer_for_existing(write) if exists else self._answer_for_new(path)
        if answer == errno.EROFS and not _OPTIONAL.search(path):
            self._refuse(f"write {path}")
        return answer

    def _answer_for_new(self, path: str) -> Answer:
        rules, folder = self._rules, os.path.dirname(path)
        if not (folder in TEMPORARY or folder in rules.growing or path in rules.changed | rules.removed):
            return errno.EROFS
        if _OPTIONAL.search(path):
            return errno.EROFS
        if not self._claim(path):
            self._refuse(f"share {path}")
            return errno.EBUSY
        self._undo.note_made(path)
        return None

    def _answer_for_existing(self, write: Write) -> Answer:
        rules, path = self._rules, write.path
        if write.kind == "link":
            return errno.EXDEV  # as between two disks, so programs copy instead
        if write.keeps_contents and is_sqlite(path):
            return errno.EACCES  # SQLite then opens it for reading alone, and Python's probe copies it
        mode = os.lstat(path).st_mode
        if path in rules.removed:
            can_save = not (write.kind in ("move", "put") and stat.S_ISDIR(mode))
            return None if can_save and self._undo.save(path) else errno.EROFS
        if path not in rules.changed or write.kind in ("remove", "move"):
            return errno.EROFS
        if (stat.S_ISCHR(mode) and write.kind == "open") or (CACHE.search(path) and not stat.S_ISDIR(mode)):
            return None  # a graphics card, say, or what its owner can make again
        if stat.S_ISDIR(mode) and write.kind == "alter":
            return None if self._undo.save(path) else errno.EROFS
        # Changing the real file and putting it back would lose what other programs write to it meanwhile.
        return self._undo.private_copy(path) or errno.EROFS

    def _learn(self, write: Write, exists: bool) -> Answer:
        path = write.path
        if write.kind == "link" or _OPTIONAL.search(path) or path.endswith(("-wal", "-shm", "-journal")):
            return None
        if not exists and path not in self._removed:
            self._new.add(path)
            self._growing.add(os.path.dirname(path))
        else:
            (self._removed if write.kind in ("remove", "move") else self._changed).add(path)
        return None

    def learned(self) -> Confinement:
        return Confinement(
            changed=frozenset(self._changed | set(filter(os.path.lexists, self._new))),
            removed=frozenset(self._removed),
            growing=frozenset(self._growing - TEMPORARY),
        )
