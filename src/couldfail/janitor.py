"""Ends processes and removes folders. `process.py` also runs this file as a script, which cleans up
after a couldfail that was killed outright.

The script's input carries NUL-ended entries: `+` or `-`, then `g` and a process group, or `d` and a
folder. When the input closes, whatever is still listed is killed or removed.
"""

import contextlib
import os
import sys


def groups_below(leader: int) -> set[int]:
    """A group, and those that its leader's descendants started. Only Linux tells us of these."""
    try:
        os.kill(leader, 0)
        pids = [name for name in os.listdir("/proc") if name.isdigit()]
    except OSError:
        return {leader}
    children: dict[int, list[tuple[int, int]]] = {}
    for pid in pids:
        with contextlib.suppress(OSError, ValueError), open(f"/proc/{pid}/stat", "rb") as stream:
            parent, group = map(int, stream.read().rpartition(b")")[2].split()[1:3])
            children.setdefault(parent, []).append((int(pid), group))
    family = [(leader, leader)]
    for member, _ in family:
        family += children.pop(member, [])
    return {group for _, group in family} - {0, os.getpgrp()}


def signal_groups(groups: set[int], number: int) -> None:
    for group in groups:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)


def remove_folder(path: str) -> None:
    """Even one that a test made read-only."""
    import shutil

    shutil.rmtree(path, ignore_errors=True)
    if os.path.exists(path):
        with contextlib.suppress(OSError):
            os.chmod(path, 0o700)
        for parent, names, _ in os.walk(path):
            for folder in (os.path.join(parent, name) for name in names):
                if not os.path.islink(folder):
                    with contextlib.suppress(OSError):
                        os.chmod(folder, 0o700)
        shutil.rmtree(path, ignore_errors=True)


def main() -> None:
    listed: set[bytes] = set()
    for entry in sys.stdin.buffer.read().split(b"\0")[:-1]:
        (listed.add if entry.startswith(b"+") else listed.discard)(entry[1:])
    if not listed:
        return

    import signal
    import time

    leaders = [int(entry[1:]) for entry in listed if entry.startswith(b"g")]
    signal_groups({group for leader in leaders for group in groups_below(leader)}, signal.SIGKILL)
    time.sleep(0.2)  # a dying process may still write
    for entry in listed:
        if entry.startswith(b"d"):
            remove_folder(os.fsdecode(entry[1:]))


if __name__ == "__main__":
    main()
