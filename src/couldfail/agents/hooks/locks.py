"""A lock for each session, so that only one hook at a time handles its stop."""

import contextlib
import fcntl
import hashlib
from collections.abc import Iterator
from pathlib import Path

from couldfail.system import private


def _file(folder: str, session: str) -> Path:
    return Path(folder, "locks", hashlib.sha256(session.encode(errors="replace")).hexdigest()[:16])


@contextlib.contextmanager
def held(folder: str, session: str) -> Iterator[bool]:
    """Hold the lock, and yield False if another process has it. A forked child keeps it until it ends."""
    file = _file(folder, session)
    with contextlib.ExitStack() as stack:
        try:
            private.make_folder(file.parent)
            lock = stack.enter_context(open(file, "w", opener=private.opener))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_ours = True
        except OSError as error:  # where no lock can be made, the gate must still answer
            is_ours = not isinstance(error, BlockingIOError)
        yield is_ours


def wait(folder: str, session: str) -> None:
    with contextlib.suppress(FileNotFoundError), _file(folder, session).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)


def prune(folder: str, before: float) -> None:
    for file in Path(folder, "locks").glob("*"):
        if file.stat().st_mtime < before:
            file.unlink(missing_ok=True)
