"""The log of a hook's own errors, which must never reach the agent. `doctor` shows it."""

import contextlib
import os
import sqlite3
import time
import traceback

from couldfail.core.errors import UserError
from couldfail.core.redaction import redact
from couldfail.system import private

FILE_NAME = "faults.log"
_LARGEST_BYTES = 256 * 1024


def log(folder: str, error: BaseException) -> None:
    """Log an error's type and origin. Only ours and the system's keep their text: others may quote a payload."""
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    where = " < ".join(f"{os.path.basename(frame.filename)}:{frame.lineno}" for frame in reversed(frames))
    text = error.strerror if isinstance(error, OSError) else None
    text = str(error) if isinstance(error, UserError | sqlite3.Error) else text
    file = os.path.join(folder, FILE_NAME)
    with contextlib.suppress(OSError, ValueError):
        private.make_folder(folder)
        is_full = os.path.exists(file) and os.path.getsize(file) > _LARGEST_BYTES
        with open(file, "w" if is_full else "a", opener=private.opener) as stream:
            now = time.strftime("%Y-%m-%d %H:%M:%S")
            print(now, type(error).__name__, ascii(redact(text or "")), where, file=stream)
