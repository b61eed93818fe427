"""Cleans up after a couldfail that was killed outright. `process.py` runs this file as a script.

Standard input carries NUL-ended entries: `+` or `-`, then `g` and a process group, or `d` and a
folder. When the input closes, whatever is still listed is killed or removed.
"""

import os
import sys


def main() -> None:
    listed: set[bytes] = set()
    for entry in sys.stdin.buffer.read().split(b"\0")[:-1]:
        (listed.add if entry.startswith(b"+") else listed.discard)(entry[1:])
    if not listed:
        return

    import contextlib
    import shutil
    import signal
    import time

    for entry in listed:
        if entry.startswith(b"g"):
            with contextlib.suppress(OSError):
                os.killpg(int(entry[1:]), signal.SIGKILL)
    time.sleep(0.2)  # a dying process may still write
    for entry in listed:
        if entry.startswith(b"d"):
            shutil.rmtree(entry[1:], ignore_errors=True)


if __name__ == "__main__":
    main()
