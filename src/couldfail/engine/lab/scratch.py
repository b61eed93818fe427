"""The temporary folder of one check. What a killed check leaves is swept by a later one."""

import contextlib
import fcntl
import os
import stat
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from couldfail.core.litter import SCRATCH_PREFIX
from couldfail.core.words import clip
from couldfail.system import process
from couldfail.system.janitor import remove_folder, remove_scratch
from couldfail.system.log import warn


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX)).resolve()
    with process.removed_if_killed(folder), (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            _sweep(folder.parent)
            yield folder
        finally:
            for failure in remove_scratch(str(folder)):
                warn(ascii(clip(failure, 400)))


def _sweep(parent: Path) -> None:
    for folder in parent.glob(f"{SCRATCH_PREFIX}*"):
        with contextlib.suppress(OSError), (folder / "lock").open() as lock:
            status = os.fstat(lock.fileno())
            own = folder.lstat()  # its clean-ups will run, so nobody else may have been able to write them
            is_ours = own.st_uid == os.getuid() and own.st_mode == stat.S_IFDIR | 0o700
            if is_ours and time.time() - status.st_mtime > 5:  # else not yet locked
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                remove_scratch(str(folder))


def remove(path: Path) -> None:
    """Remove a file or a folder, even one that a test made read-only."""
    if path.is_symlink() or not path.is_dir():
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()
    else:
        remove_folder(str(path))
