"""Landlock: the Linux kernel refuses writes outside some folders. It needs no install and no privilege."""

import contextlib
import os
import struct
from collections.abc import Iterable
from functools import cache

from couldfail.system.sandbox.linux import syscall

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # the same on every architecture
_ASK_VERSION = _PATH_BENEATH = 1
_WRITE_FILE, _MAKE_AND_REMOVE, _MOVE, _TRUNCATE = 1 << 1, 0b1_1111_1111 << 4, 1 << 13, 1 << 14
_SIGNALS_STAY_INSIDE = 1 << 1


@cache
def version() -> int:
    """0 where the kernel has no Landlock. Version 1 cannot let a file move between folders."""
    try:
        return syscall(_CREATE_RULESET, None, 0, _ASK_VERSION)
    except OSError:
        return 0


def restrict_this_thread(writable: Iterable[str]) -> None:
    """From now on, this thread and the processes that it starts can write only below these paths."""
    of_files = _WRITE_FILE | (_TRUNCATE if version() >= 3 else 0)
    of_folders = of_files | _MAKE_AND_REMOVE | (_MOVE if version() >= 2 else 0)
    handled = struct.pack("QQQ", of_folders, 0, _SIGNALS_STAY_INSIDE if version() >= 6 else 0)
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, ruleset := syscall(_CREATE_RULESET, handled, len(handled), 0))
        for path in filter(os.path.exists, writable):
            stack.callback(os.close, target := os.open(path, os.O_PATH))
            rule = struct.pack("=Qi", of_folders if os.path.isdir(path) else of_files, target)
            syscall(_ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)
        syscall(_RESTRICT_SELF, ruleset, 0)
