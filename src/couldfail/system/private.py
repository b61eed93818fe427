"""Keeps stored state closed to other users: folders have mode 700, and files 600. Hooks load this module."""

from __future__ import annotations

import os

# What 0.1.0 left open to others in the data and cache folders. COULDFAIL_HOME may hold other things too.
_LEFT_OPEN = (
    *("repositories", "rules", "labels.json", "faults.log"),
    *("bytecode", "cargo", "judge-1", "maps", "mutants", "reports"),
)


def make_folder(folder: str | os.PathLike[str]) -> None:
    """Unlike `os.makedirs`, it gives the folders on the way the same mode."""
    if not os.path.isdir(folder):
        make_folder(os.path.dirname(os.path.abspath(folder)))
        os.makedirs(folder, mode=0o700, exist_ok=True)


def opener(file: str, flags: int) -> int:
    """For `open`, so that a file which it creates is private."""
    return os.open(file, flags, 0o600)


def close_to_others(top: str | os.PathLike[str]) -> None:
    """Make the data or cache folder private if it is not yet, with all that is stored in it."""
    try:
        status = os.stat(top)
    except OSError:
        return
    if status.st_mode & 0o077 and status.st_uid == os.geteuid():
        for name in _LEFT_OPEN:
            _close(path := os.path.join(top, name))
            for folder, folders, files in os.walk(path):
                for inner in (*folders, *files):
                    _close(os.path.join(folder, inner))
        _close(os.path.realpath(top))  # last, so that an interrupted pass is made again


def _close(path: str) -> None:
    try:
        if not os.path.islink(path):
            os.chmod(path, os.stat(path).st_mode & 0o700)
    except OSError:  # it is gone, or on a read-only disk
        return
