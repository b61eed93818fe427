"""Records what the suite reads, so that a stored result is reused only while all of that is unchanged.

It sees the files that Python opens, lists or asks about, the environment variables that it looks up, and
the programs that it starts, whose own reads it cannot see.
"""

from __future__ import annotations

import os
import sys

from . import mapping
from .order import emit, order

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# The map of affected tests files these as if they were functions that a test entered.
TEXT = "::<text>"  # after a path: its content was read, other than by an import
LISTING = "::<listing>"  # after a folder's path
PRESENCE = "::<presence>"  # after a module's path: something asked whether it exists
IMPORT = "::<import>"  # after a module's path
PROGRAM = "::<program>"
CONNECTION = "::<connection>"

_stat, _getcwd, _fsdecode = os.stat, os.getcwd, os.fsdecode  # before a test replaces them

# A read is charged to the nearest caller that is none of these.
_HELPERS = frozenset(
    {"os", "posixpath", "genericpath", "pathlib", "glob", "io", "codecs", "tokenize", "linecache", "inspect"}
    | {"collections", "_collections_abc", "contextlib", "tempfile", "shutil", __package__}
)
# These read the project's files to load, report on or measure them. No test's outcome rests on that.
_TOOLS = frozenset(
    {
        "_frozen_importlib",
        "_frozen_importlib_external",
        "importlib._bootstrap",
        "importlib._bootstrap_external",
    }
    | {"zipimport", "site", "warnings", "_py_warnings", "traceback", "unittest", "_pytest", "pluggy"}
    | {"coverage", "pytest_cov", "xdist", "hypothesis", "importlib.metadata", "importlib_metadata"}
)
_READ_NOTHING = frozenset({"true", "false", "echo", "sleep", "uname", "ldconfig", "ps", "lsof"})

_reported: set[tuple[str, str]] = set()
_temporary: tuple[str, ...] = ()


def stamp(how: str, path: str) -> str:
    """A short text that changes when `open`, `stat` or `list` on a path would give something else."""
    try:
        status = _stat(path)
    except (OSError, ValueError):
        return "absent"
    if status.st_mode & 0o170000 == 0o100000 or how == "list":
        return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return f"mode {status.st_mode}"


def _report(how: str, what: str) -> None:
    if (how, what) not in _reported:
        _reported.add((how, what))
        is_file = how in ("open", "stat", "list")
        emit("input", name=how, path=what, message=stamp(how, what) if is_file else "")


def _note_dependency(name: str) -> None:
    """Note on the map that the running test depends on this."""
    if order.mapping:
        mapping.enter(name)


def _reader() -> str:
    """Who is reading: "tool", "inspect" (on behalf of other code) or "code"."""
    frame: Any = sys._getframe(1)
    reader = "code"
    while frame:
        module = str(frame.f_globals.get("__name__"))
        package = module.partition(".")[0]
        if package == "inspect":
            reader = "inspect"
        if package not in _HELPERS and frame.f_code.co_name != "get_data":
            return "tool" if package in _TOOLS or module in _TOOLS else reader
        frame = frame.f_back
    return "tool"


def _file(how: str, given: Any) -> None:
    if isinstance(given, int):
        return
    path = _fsdecode(given or ".")
    path = path if path.startswith("/") else f"{_getcwd()}/{path}"
    if path.startswith(_temporary):
        return
    if path.endswith(".pyc") and "/__pycache__/" in path:  # it stands for its source
        folder, _, name = path.rpartition("/__pycache__/")
        path = f"{folder}/{name.partition('.')[0]}.py"
    _report(how, path)
    for top in (order.tree, order.root):
        if path == top or path.startswith(top + "/"):
            _own_file(how, _normal(path[len(top) :]))
            break


def _own_file(how: str, path: str) -> None:
    reader, is_module = _reader(), path.endswith(".py")
    if reader == "tool":
        if is_module and how == "open" and "/site-packages/" not in path:
            _note_dependency(path + IMPORT)
    elif path.startswith(".git/"):
        _program("git")  # the history is no part of the snapshot
    elif is_module and how == "stat" and reader != "inspect":
        _note_dependency(path + PRESENCE)
    else:  # `inspect` takes source from a cache, and then shows only by asking about the file
        _report("text", path)
        _note_dependency(path + (LISTING if how == "list" else TEXT))


def _normal(path: str) -> str:
    """Like `os.path.normpath`, which a test may have replaced."""
    parts: list[str] = []
    for part in path.split("/"):
        if part == "..":
            del parts[-1:]
        elif part not in ("", "."):
            parts.append(part)
    return "/".join(parts)


def _open(path: Any, mode: Any, flags: int) -> None:
    if not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
        _file("open", path)


def _database(name: Any) -> None:
    _file("open", _fsdecode(name).removeprefix("file:").partition("?")[0])


def _program(program: Any, *more: Any) -> None:
    name = _fsdecode(program).rpartition("/")[2]
    is_python = name.rstrip("0123456789.t") in ("python", "pypy") or name == "pytest"
    if not is_python and name not in _READ_NOTHING:
        _report("program", name)
        _note_dependency(PROGRAM)


_EVENTS: dict[str, Callable[..., None]] = {
    "open": _open,
    "os.listdir": lambda path: _file("list", path),
    "os.scandir": lambda path: _file("list", path),
    "sqlite3.connect": _database,
    "subprocess.Popen": _program,
    "os.exec": _program,
    "os.posix_spawn": _program,
    "os.system": lambda command: _program("sh"),
    "socket.connect": lambda *args: _note_dependency(CONNECTION),
}


def _audit(event: str, args: Any) -> None:
    if event in _EVENTS:
        try:
            _EVENTS[event](*args)
        except (OSError, TypeError, ValueError):
            return  # bad arguments, of which the call itself will complain


class _StatWatcher:
    """Stands in for `os.stat` and its kin, which raise no audit event. Like them, it never becomes a method."""

    __module__ = "os"

    def __init__(self, name: str) -> None:
        self.__wrapped__ = getattr(os, name)
        self.__name__ = self.__qualname__ = name
        for abilities in (
            os.supports_dir_fd,
            os.supports_fd,
            os.supports_follow_symlinks,
            os.supports_effective_ids,
        ):
            if self.__wrapped__ in abilities:
                abilities.add(self)

    def __call__(self, path: Any, *args: Any, **kwargs: Any) -> Any:
        if kwargs.get("dir_fd") is None:
            try:  # noqa: SIM105
                _file("stat", path)
            except (OSError, TypeError, ValueError):
                pass
        return self.__wrapped__(path, *args, **kwargs)

    def __reduce__(self) -> str:
        return self.__name__


def _watch_variables() -> None:
    environment: Any = type(os.environ)
    look_up, go_through = environment.__getitem__, environment.__iter__

    def note(name: str) -> None:
        if ("variable", name) not in _reported and _reader() != "tool":
            _report("variable", name)

    def __getitem__(self: Any, key: Any) -> Any:
        if isinstance(key, (str, bytes)):
            note(_fsdecode(key))
        return look_up(self, key)

    def __iter__(self: Any) -> Any:
        note("*")
        return go_through(self)

    environment.__getitem__, environment.__iter__ = __getitem__, __iter__


def record() -> None:
    global _temporary
    _temporary = ("/dev/", "/proc/", "/sys/", order.cache, order.temporary + "/")
    for name in ("stat", "lstat", "access"):
        setattr(os, name, _StatWatcher(name))
    _watch_variables()
    sys.addaudithook(_audit)
