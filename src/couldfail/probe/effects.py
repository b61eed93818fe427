"""Reads Python's audit events as what a process is about to do to the world around it."""

from __future__ import annotations

import _thread
import os
import sys

from . import own_resources
from .order import order
from .targets import address, exists, is_under, resolve

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from .targets import Effect

    Reader = Callable[[Any], Iterator[Effect]]

# Libraries that open their sockets in C, where no audit event is raised.
DRIVERS = frozenset(
    {"MySQLdb", "mariadb", "_mysql_connector", "pyodbc", "pymssql", "cx_Oracle"}
    | {"oracledb", "ibm_db", "grpc", "zmq", "pycurl", "curl_cffi", "confluent_kafka", "pylibmc", "uvloop"}
    | {"_ldap", "couchbase", "aerospike", "adbc_driver_manager"}
)
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

opening_in: dict[int, int | None] = {}  # by thread, the dir_fd that the "open" event leaves out


def _opening(path: str) -> Iterator[Effect]:
    """Nothing can be written in a folder that does not exist, as a test of that error may try."""
    if exists(path.rpartition("/")[0] or "/"):
        yield "write", path


def _open(args: Any) -> Iterator[Effect]:
    path, _, flags = args
    if flags & _WRITING and not isinstance(path, int):
        yield from _opening(resolve(path, opening_in.get(_thread.get_ident())))


def _writes(*places: tuple[int, int | None], follow: bool = False, if_there: bool | None = None) -> Reader:
    """`places` index a path and its dir_fd. The call has an effect only `if_there` is, or is not, a file."""

    def read(args: Any) -> Iterator[Effect]:
        for index, folder in places:
            path = resolve(args[index], None if folder is None else args[folder], follow=follow)
            if if_there is None or exists(path) == if_there:
                yield "write", path

    return read


def _sqlite(args: Any) -> Iterator[Effect]:
    name, _, options = os.fsdecode(args[0]).partition("?")
    name = name.removeprefix("file:")
    if name not in ("", ":memory:") and not any(
        o in options for o in ("mode=ro", "mode=memory", "immutable")
    ):
        yield from _opening(resolve(name))


def _connect(args: Any) -> Iterator[Effect]:
    target = args[1]
    if isinstance(target, tuple):
        if isinstance(target[0], (str, bytes)):  # not netlink
            yield "connect", address(*target[:2])
    elif target:
        name = os.fsdecode(target)
        yield "connect", "@" + name[1:] if name.startswith("\0") else resolve(name)


def _bind(args: Any) -> Iterator[Effect]:
    if args[1] and not isinstance(args[1], tuple) and not os.fsdecode(args[1]).startswith("\0"):
        yield "write", resolve(args[1], follow=False)


def _lookup(args: Any) -> Iterator[Effect]:
    host = address(args[0], None)
    if host != "localhost" and not host.startswith("[") and not host.replace(".", "").isdigit():
        yield "lookup", host


def _import(args: Any) -> Iterator[Effect]:
    if (name := args[0].partition(".")[0]) in DRIVERS and _is_installed(name):
        yield "driver", name


def _is_installed(module: str) -> bool:
    """The event comes before the search, so it also reports an optional import that will fail."""
    finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
    return module in sys.modules or any(finder.find_spec(module, None) for finder in finders)


def _start(argv: Any, cwd: Any = None) -> Iterator[Effect]:
    from . import commands

    words = [argv] if isinstance(argv, (str, bytes, os.PathLike)) else argv
    return commands.effects([os.fsdecode(word) for word in words], resolve(cwd or "."))


_READERS: dict[str, Reader] = {
    "open": _open,
    "os.mkdir": _writes((0, 2), if_there=False),
    "os.remove": _writes((0, 1), if_there=True),
    "os.rmdir": _writes((0, 1), if_there=True),
    "os.rename": _writes((0, 2), (1, 3)),
    "os.link": _writes((1, 3)),
    "os.symlink": _writes((1, 2)),
    "os.truncate": _writes((0, None), follow=True),
    "os.chmod": _writes((0, 2), follow=True, if_there=True),
    "os.chown": _writes((0, 3), follow=True, if_there=True),
    "os.utime": _writes((0, 3), follow=True, if_there=True),
    "os.setxattr": _writes((0, None), follow=True, if_there=True),
    "os.removexattr": _writes((0, None), follow=True, if_there=True),
    "shutil.rmtree": lambda args: _writes((0, 1), if_there=True)((*args, None)),
    "sqlite3.connect": _sqlite,
    "socket.connect": _connect,
    "socket.sendto": _connect,
    "socket.sendmsg": _connect,
    "socket.bind": _bind,
    "socket.getaddrinfo": _lookup,
    "socket.gethostbyname": _lookup,
    "import": _import,
    "couldfail.server": lambda args: iter([args]),
    "subprocess.Popen": lambda args: _start(args[1], args[2]),
    "os.system": lambda args: _start(["sh", "-c", args[0]]),
    "os.exec": lambda args: _start([args[0], *args[1][1:]]),
    "os.posix_spawn": lambda args: iter(()) if args[0] == order.lsof else _start([args[0], *args[1][1:]]),
}


def is_private(kind: str, target: str) -> bool:
    """Whether an effect stays within the run."""
    if kind == "write":
        return not target.startswith("/") or is_under(target, (*order.private, "/dev", "/proc"))
    if kind in ("connect", "database"):
        return is_under(target, order.private) or own_resources.has_address(target)
    return False


class _Open:
    """Stands in for `os.open`. Like a built-in function, and unlike ours, it never becomes a method."""

    __name__ = __qualname__ = "open"

    def __init__(self) -> None:
        self.__wrapped__ = os.open

    def __call__(self, *args: Any, dir_fd: int | None = None, **kwargs: Any) -> int:
        opening_in[_thread.get_ident()] = dir_fd
        try:
            return self.__wrapped__(*args, dir_fd=dir_fd, **kwargs)
        finally:
            opening_in.pop(_thread.get_ident(), None)


_busy: set[int] = set()


class unwatched:
    """Turns watching off while the probe itself reads or writes."""

    def __enter__(self) -> None:
        _busy.add(_thread.get_ident())

    def __exit__(self, *details: object) -> None:
        _busy.discard(_thread.get_ident())


def watch(listener: Callable[[str, str], None]) -> None:
    """From now on, tell `listener` of each effect beyond the run before it happens. It may raise."""
    readers, busy = _READERS, _busy

    def hook(event: str, args: Any) -> None:
        if event not in readers or (thread := _thread.get_ident()) in busy:
            return
        busy.add(thread)
        try:
            try:
                found = [effect for effect in readers[event](args) if not is_private(*effect)]
            except (OSError, TypeError, ValueError, LookupError):
                return  # bad arguments, of which the call itself will complain
            for effect in found:
                listener(*effect)
        finally:
            busy.discard(thread)

    os.open = _Open()
    os.supports_dir_fd.add(os.open)
    sys.addaudithook(hook)
