"""Takes back what a confined run was allowed to do outside its own folders."""

import contextlib
import filecmp
import os
import shlex
import shutil
import stat
import tempfile
from pathlib import Path

from couldfail.system.janitor import at_exit, remove_folder

LARGEST_COPY = 256 * 1024 * 1024

# For a check that is killed before it has put the files back.
_RESTORE = """for entry in {folder}/*; do
    test -e "$entry/ready" || continue
    target=$(cat "$entry/ready")
    mkdir -p "${{target%/*}}" && cp -pP "$entry/data" "$target"
done
"""


def _stamp(path: str) -> tuple[int, ...] | None:
    """Differs once a file has been changed, replaced or removed."""
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mode, status.st_mtime_ns, status.st_ctime_ns


class Undo:
    def __init__(self, scratch: Path) -> None:
        """Copies are kept below the check's scratch folder, where confined code cannot write."""
        self._scratch = scratch
        self._made: set[str] = set()
        self._kept: set[str] = set()  # made by a process that serves many runs
        self._saved: dict[str, tuple[Path, tuple[int, ...] | None]] = {}
        self.copies: dict[str, Path] = {}  # that the run uses in place of the user's files
        self._kept_copies: dict[str, Path] = {}

    def is_made(self, path: str) -> bool:
        """Whether the run made this path, or a folder above it."""
        while path and path not in self._made and path not in self._kept:
            path = path.rpartition("/")[0]
        return bool(path)

    def note_made(self, path: str) -> None:
        self._made.add(path)

    def save(self, path: str) -> bool:
        """Keep a copy, to be put back. False: that cannot be done."""
        if path not in self._saved:
            if not (entry := self._copy(path)):
                return False
            if not (entry / "data").is_dir():
                (entry / "ready").write_bytes(os.fsencode(path))
            self._saved[path] = entry, _stamp(path)
        return True

    def private_copy(self, path: str) -> Path | None:
        """A copy that the run may change in the file's place."""
        if path not in self.copies and os.path.isfile(path) and (entry := self._copy(os.path.realpath(path))):
            self.copies[path] = entry / "data"
            self.note_made(str(entry))
        return self.copies.get(path)

    def _copy(self, path: str) -> Path | None:
        try:
            status = os.lstat(path)
            if status.st_size > LARGEST_COPY:
                return None
            entry = Path(tempfile.mkdtemp(dir=self._folder()))
            if stat.S_ISDIR(status.st_mode):  # each file in it is saved when its own turn comes
                (entry / "data").mkdir()
                shutil.copystat(path, entry / "data")
            else:
                shutil.copy2(path, entry / "data", follow_symlinks=False)
        except OSError:
            return None
        return entry

    def _folder(self) -> Path:
        with contextlib.suppress(FileExistsError):
            (self._scratch / "saved").mkdir()
            at_exit(self._scratch, "restore", _RESTORE.format(folder=shlex.quote(f"{self._scratch}/saved")))
        return self._scratch / "saved"

    def keep_made(self) -> None:
        """Leave what was made so far in place until `close`."""
        self._kept |= self._made
        self._made, self._kept_copies = set(), dict(self.copies)

    def run(self) -> None:
        while self._made:
            _remove(self._made.pop())
        for path in sorted(self._saved):  # a folder comes before its contents
            entry, before = self._saved.pop(path)
            if _stamp(path) != before:
                _put_back(entry / "data", path)
            remove_folder(str(entry))
        self.copies = dict(self._kept_copies)

    def close(self) -> None:
        self._made |= self._kept
        self._kept = set()
        self.run()


def _remove(path: str) -> None:
    if os.path.realpath(os.path.dirname(path)) != os.path.dirname(path):
        return  # a folder above it has become a link, and the path is now another file's
    if os.path.isdir(path) and not os.path.islink(path):
        remove_folder(path)
    else:
        with contextlib.suppress(OSError):
            os.unlink(path)


def _put_back(saved: Path, path: str) -> None:
    if saved.is_dir() and not saved.is_symlink():
        os.makedirs(path, exist_ok=True)
        shutil.copystat(saved, path)
        return
    is_file = not saved.is_symlink() and not os.path.islink(path) and os.path.isfile(path)
    if is_file and os.access(path, os.R_OK) and filecmp.cmp(saved, path, shallow=False):
        shutil.copystat(saved, path)
        return
    if not is_file or not os.access(path, os.W_OK):
        _remove(path)
    shutil.copy2(saved, path, follow_symlinks=False)
