"""What a check must leave as it found it."""

import os
import time
from pathlib import Path

import psutil


def state_of(*roots):
    """Every file and folder below the roots, with its mode, time and content."""
    state = {}
    for root in roots:
        for parent, folders, files in os.walk(root):
            for path in (Path(parent, name) for name in (".", *folders, *files)):
                status = path.lstat()
                content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
                state[str(path)] = (status.st_mode, status.st_mtime_ns, content)
    return state


def changed_since(before, *roots):
    after = state_of(*roots)
    return sorted(path for path in before.keys() | after.keys() if before.get(path) != after.get(path))


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def eventually(condition, seconds=10):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True
