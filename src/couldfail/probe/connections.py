"""A fork must not share a connection with its parent, or find what an earlier fork wrote."""

from __future__ import annotations

import contextlib
import gc
import os
import stat
import sys

from .order import order

files: list[str] = []  # databases in files, which the warm process has made
_contents: dict[str, bytes] = {}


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


def before_forks() -> bool:
    """Libraries connect again when they next need to. False: a connection is left that we cannot close."""
    close_django()
    _close_sqlalchemy()
    if _is_connected():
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
    """A setting may name a database in the work tree by its absolute path."""
    from .imports import in_tree

    original = sqlite.connect  # type: ignore[attr-defined]

    def connect(database: object = ":memory:", *args: object, **kwargs: object) -> object:
        if isinstance(database, (str, os.PathLike)) and str(database).startswith(order.root):
            database = in_tree(str(database)) or database
        return original(database, *args, **kwargs)

    sqlite.connect = connect  # type: ignore[attr-defined]
