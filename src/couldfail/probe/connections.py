"""Keeps a fork from sharing a connection with its parent, or finding what an earlier fork wrote."""

from __future__ import annotations

import contextlib
import gc
import os
import stat
import sys

from . import effects, targets
from .order import order

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

files: list[str] = []  # databases in files, which the warm process has made
_contents: dict[str, bytes] = {}
_copies: dict[str, str] = {}


def close_django() -> None:
    if django := sys.modules.get("django.db"):
        with contextlib.suppress(Exception):  # not configured
            for connection in django.connections.all():
                connection.close()  # this leaves a database in memory as it is
                getattr(connection, "close_pool", lambda: None)()


def _close_sqlalchemy() -> None:
    if pools := sys.modules.get("sqlalchemy.pool"):
        for pool in gc.get_objects():
            if type(pool) is pools.QueuePool:  # the other kinds hold SQLite's memory, or nothing
                pool.dispose()


def _is_connected() -> bool:
    socket = sys.modules.get("_socket") or __import__("_socket")
    for descriptor in map(int, os.listdir("/dev/fd")):
        with contextlib.suppress(OSError):
            if descriptor > 2 and stat.S_ISSOCK(os.fstat(descriptor).st_mode):
                with contextlib.closing(socket.socket(fileno=os.dup(descriptor))) as copy:
                    if copy.type == socket.SOCK_STREAM and copy.getpeername():  # a pair has no names
                        return True
    return False


def _has_process_lock() -> bool:
    """Whether a pool or a queue holds a lock that every fork would share, in whatever state the last one left it."""
    locks = sys.modules.get("multiprocessing.synchronize")
    return bool(locks and any(issubclass(type(each), locks.SemLock) for each in gc.get_objects()))


def before_forks() -> bool:
    """Close connections, which libraries open again when needed. Return False if one is left open."""
    close_django()
    _close_sqlalchemy()
    if _is_connected() or _has_process_lock():
        return False
    if databases := sys.modules.get(f"{__package__}.databases"):
        databases.take_snapshots()
    for file in filter(os.path.exists, files):
        with open(file, "rb") as stream:
            _contents[file] = stream.read()
    return True


def after_fork() -> None:
    if databases := sys.modules.get(f"{__package__}.databases"):
        databases.restore_snapshots()
    for file, data in _contents.items():
        with open(file, "wb") as stream:
            stream.write(data)


def hook_sqlite(sqlite: object) -> None:
    """Redirect SQLite connections, as a setting may name a file in the work tree, or elsewhere, by its full path."""
    from .imports import in_tree

    original = sqlite.connect  # type: ignore[attr-defined]

    def connect(database: object = ":memory:", *args: object, **kwargs: object) -> object:
        if isinstance(database, (str, os.PathLike)) and str(database).startswith(order.root):
            database = in_tree(str(database)) or database
        if order.confinement and isinstance(database, (str, os.PathLike)):
            with effects.unwatched():
                database = _private_copy(os.fspath(database), original) or database
        return original(database, *args, **kwargs)

    sqlite.connect = connect  # type: ignore[attr-defined]


def _private_copy(name: str, connect: Any) -> str | None:
    """A copy, for this run alone, of a database that the sandbox does not let it write."""
    path, _, options = name[5:].partition("?") if name.startswith("file:") else (name, "", "")
    if not os.path.isfile(path) or "mode=ro" in options or _may_write(path := os.path.realpath(path)):
        return None
    import hashlib
    from urllib.parse import quote

    # A warm process keeps its connections, so its copies outlast a run, and each fork resets them.
    folder = f"{order.copies}-{os.getpid()}" if order.collect_first else order.copies
    copy = f"{folder}/{hashlib.sha256(os.fsencode(path)).hexdigest()[:16]}.sqlite3"
    if not os.path.exists(_copies.get(path, "")):
        _copies[path] = copy
    if not os.path.exists(copy := _copies[path]):
        os.makedirs(folder, exist_ok=True)
        source, target = connect(f"file:{quote(path)}?mode=ro", uri=True), connect(copy)
        with contextlib.closing(source), contextlib.closing(target):
            source.backup(target)
        files.append(copy)
    return f"file:{copy}?{options}" if name.startswith("file:") else copy


def _may_write(path: str) -> bool:
    assert order.confinement
    if targets.is_under(path, order.private):
        return True
    if order.confinement["is_audited"]:
        return targets.is_under(path, order.confinement["writable"])
    try:  # the supervisor knows whether this run made it
        os.close(os.open(path, os.O_RDWR))
    except PermissionError:
        return False
    return True
