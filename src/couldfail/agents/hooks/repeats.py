"""Tells when an event comes a second time, from a client that runs our hook from several settings files."""

import fcntl
import os
import zlib

from couldfail.system import private

_KEPT = 64


def is_repeat(folder: str, key: str) -> bool:
    """Of the hooks that ask with one key, even at once, only the first gets False. In doubt, all do."""
    mark = f"{zlib.crc32(key.encode(errors='replace')):08x}".encode()
    try:
        private.make_folder(folder)
        with open(os.path.join(folder, "recent-events"), "a+b", opener=private.opener) as stream:
            fcntl.flock(stream, fcntl.LOCK_EX)
            stream.seek(0)
            if mark in (recent := stream.read().split()):
                return True
            stream.truncate(0)
            stream.write(b"\n".join([*recent[-_KEPT:], mark]))
    except OSError:
        pass
    return False
