"""Ends processes and removes folders. `process.py` also runs this file as a script, which cleans up
after a couldfail that was killed outright.

The script's input carries NUL-ended entries: `+` or `-`, then `g` and a process group, or `d` and a
scratch folder. When the input closes, whatever is still listed is killed or removed.
Its arguments are its parent's import path, where it finds psutil.
"""

import contextlib
import os
import sys

CLEAN_UPS = "clean-ups"  # in a scratch folder: shell scripts that undo what its check did elsewhere
CLEAN_UP_SECONDS = 120
SHORT_FOLDERS = "short-folders"  # in a scratch folder: links to its check's temporary folders
_LONGEST_TMPDIR = 24


def family(leader: int) -> list[tuple[int, int]]:
    """A group's leader and its descendants, each with its group."""
    members = [(leader, leader)]
    try:
        os.kill(leader, 0)
    except OSError:
        return members
    import psutil  # only now, as most commands have ended by themselves

    with contextlib.suppress(psutil.Error, OSError):
        for child in psutil.Process(leader).children(recursive=True):
            with contextlib.suppress(OSError):
                members.append((child.pid, os.getpgid(child.pid)))
    return members


def groups_below(leader: int) -> set[int]:
    """A group, and those that its leader's descendants started."""
    return {group for _, group in family(leader)} - {0, os.getpgrp()}


def _end_strays(folders: list[str]) -> None:
    """Kill the daemons that tests started. They are found by the TMPDIR that they inherited."""
    import psutil

    marks = tuple(f"{folder}/" for folder in folders)
    with contextlib.suppress(OSError, IndexError):  # psutil's, if a sandbox around us hides all processes
        for pid in set(psutil.pids()) - {0, os.getpid()}:
            with contextlib.suppress(psutil.Error, OSError):
                if f"{psutil.Process(pid).environ().get('TMPDIR')}/".startswith(marks):
                    os.kill(pid, 9)


def signal_groups(groups: set[int], number: int) -> None:
    for group in groups:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)


def remove_folder(path: str) -> None:
    """Remove a folder, even one that a test made read-only."""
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


def at_exit(scratch: os.PathLike[str], name: str, script: str) -> None:
    """Have a shell script run before a scratch folder goes, even if couldfail is killed."""
    folder = os.path.join(scratch, CLEAN_UPS)
    os.makedirs(folder, exist_ok=True)
    with open(os.path.join(folder, f"{len(os.listdir(folder)):04}-{name}"), "wb") as stream:
        stream.write(os.fsencode(script))


def short_folder(scratch: os.PathLike[str]) -> str:
    """A temporary folder that goes when the scratch folder does. Its path is short, as a socket's must be."""
    import tempfile

    is_usual = len(os.path.realpath(tempfile.gettempdir())) <= _LONGEST_TMPDIR or not os.access(
        "/tmp", os.W_OK
    )
    try:
        folder = os.path.realpath(tempfile.mkdtemp(prefix="cf", dir=None if is_usual else "/tmp"))
    except OSError:  # a sandbox around us
        folder = os.path.realpath(tempfile.mkdtemp(prefix="cf"))
    os.makedirs(links := os.path.join(scratch, SHORT_FOLDERS), exist_ok=True)
    os.symlink(folder, os.path.join(links, os.path.basename(folder)))
    return folder


def _log_for(script: str) -> str:
    """A file for a clean-up's output, or the null device if the disk is full."""
    with contextlib.suppress(OSError), open(script + ".log", "w"):
        return script + ".log"
    return os.devnull


def remove_scratch(path: str) -> list[str]:
    """Run a scratch folder's clean-ups, last first, and remove it. Gives the output of those that failed."""
    import subprocess

    folder, failures = os.path.join(path, CLEAN_UPS), []
    for name in sorted(os.listdir(folder), reverse=True) if os.path.isdir(folder) else ():
        script = os.path.join(folder, name)
        if name.endswith(".log"):
            continue
        with open(_log_for(script), "w+", errors="replace") as log:
            child = subprocess.Popen(
                ["/bin/sh", script], stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
            try:
                child.wait(CLEAN_UP_SECONDS)
            except subprocess.TimeoutExpired:
                signal_groups({child.pid}, 9)
            if child.wait():
                log.seek(0)
                failures.append(
                    f"{name.partition('-')[2]} exited {child.returncode}: {log.read()[-400:].strip()}"
                )
        os.unlink(script)
    links = os.path.join(path, SHORT_FOLDERS)
    names = os.listdir(links) if os.path.isdir(links) else []
    folders = [*(os.readlink(os.path.join(links, name)) for name in names), path]
    _end_strays(folders)
    for each in folders:
        remove_folder(each)
    return failures


def main() -> None:
    listed: set[bytes] = set()
    for entry in sys.stdin.buffer.read().split(b"\0")[:-1]:
        (listed.add if entry.startswith(b"+") else listed.discard)(entry[1:])
    if not listed:
        return

    import signal
    import time

    sys.path += sys.argv[1:]
    leaders = [int(entry[1:]) for entry in listed if entry.startswith(b"g")]
    signal_groups({group for leader in leaders for group in groups_below(leader)}, signal.SIGKILL)
    time.sleep(0.2)  # a dying process may still write
    for entry in listed:
        if entry.startswith(b"d"):
            with contextlib.suppress(OSError):
                remove_scratch(os.fsdecode(entry[1:]))


if __name__ == "__main__":
    main()
