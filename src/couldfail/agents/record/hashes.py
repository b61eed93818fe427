"""Remembers the hashes of large uncommitted files, so that a hook reads only those that have changed."""

import contextlib
import json
import os
import time

SMALLEST = 32 * 1024  # a smaller file is read about as fast as it is looked up
_SETTLED_NS = 2 * 10**9  # a file that changed more recently could change again under the same time stamp


class KnownHashes:
    def __init__(self, file: str) -> None:
        self._file, self._began = file, time.time_ns()
        self._stored: dict[str, str] = {}
        self._used: dict[str, str] = {}
        with contextlib.suppress(OSError, ValueError, TypeError), open(file, "rb") as stream:
            self._stored = {key: str(value) for key, value in dict(json.load(stream)).items()}

    def get(self, status: os.stat_result) -> str | None:
        if found := self._stored.get(_key(status)):
            self._used[_key(status)] = found
        return found

    def put(self, status: os.stat_result, content: str) -> None:
        if status.st_size >= SMALLEST and status.st_ctime_ns < self._began - _SETTLED_NS:
            self._used[_key(status)] = content

    def save(self) -> None:
        if self._used != self._stored:
            from pathlib import Path

            from couldfail.system.state import write_atomically

            with contextlib.suppress(OSError):
                write_atomically(Path(self._file), json.dumps(self._used).encode())


def _key(status: os.stat_result) -> str:
    """No program can set the time of change, so this differs after any write."""
    return f"{status.st_dev} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
