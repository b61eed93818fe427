"""Remembers the hashes of uncommitted files, so that a hook reads only those that have changed."""

import contextlib
import json
import os
import time

from couldfail.system import private

_SETTLED_NS = 2 * 10**9  # a file that changed more recently could change again under the same time stamp


class KnownHashes:
    """A disposable cache. Saving it drops the entries that were not used."""

    def __init__(self, file: str) -> None:
        self._file, self._began = file, time.time_ns()
        self._stored: dict[str, object] = {}
        self._used: dict[str, str] = {}
        with contextlib.suppress(OSError, ValueError, TypeError), open(file, "rb") as stream:
            self._stored = dict(json.load(stream))

    def get(self, name: str, status: os.stat_result) -> str | None:
        key = _key(name, status)
        if not isinstance(content := self._stored.get(key), str):
            return None
        self._used[key] = content
        return content

    def put(self, name: str, status: os.stat_result, content: str) -> None:
        if status.st_ctime_ns < self._began - _SETTLED_NS:
            self._used[_key(name, status)] = content

    def save(self) -> None:
        """`state.write_atomically` would take longer to import than the rest of a hook takes to run."""
        if self._used == self._stored:
            return
        staged = f"{self._file}.{os.getpid()}"
        try:
            private.make_folder(os.path.dirname(staged))
            with open(staged, "wb", opener=private.opener) as stream:
                stream.write(json.dumps(self._used).encode())
            os.replace(staged, self._file)
        except OSError:
            with contextlib.suppress(OSError):
                os.unlink(staged)


def _key(name: str, status: os.stat_result) -> str:
    """No program can set a file's ctime, so the key differs after any write."""
    return f"{name} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
