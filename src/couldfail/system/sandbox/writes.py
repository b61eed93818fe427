"""Reads a paused system call as the paths that it would change."""

import os
import re
from typing import Literal, NamedTuple

from couldfail.system.sandbox.seccomp import WRITING, Call

# make: fails if the path exists. put: renames a file to it. alter: fails if it does not exist.
# link: gives the file a second name, through which it could be changed later.
Kind = Literal["make", "put", "alter", "remove", "move", "link", "open"]

_AT_CURRENT_FOLDER, _AT_NO_FOLLOW = -100, 0x100
_OWN_ENTRY = re.compile(r"/proc/(?:thread-)?self(?=/)|/dev(?=/fd/)")


class Write(NamedTuple):
    kind: Kind
    path: str
    flags: int = 0  # of an open

    @property
    def only_reads(self) -> bool:
        return self.kind == "open" and not self.flags & WRITING

    @property
    def can_make(self) -> bool:
        return self.kind in ("make", "put") or bool(self.flags & os.O_CREAT)

    @property
    def needs_absence(self) -> bool:
        return self.kind == "make" or self.flags & (os.O_CREAT | os.O_EXCL) == os.O_CREAT | os.O_EXCL

    @property
    def keeps_contents(self) -> bool:
        return self.kind == "open" and not self.flags & os.O_TRUNC


class _Operand(NamedTuple):
    """Where among a call's arguments a path is."""

    kind: Kind
    folder: int | None  # the descriptor that a relative path starts from
    name: int | None  # None: the descriptor is the file
    follows: bool = False  # a symbolic link at its end


def _each(names: str, *operands: _Operand) -> dict[str, tuple[_Operand, ...]]:
    return dict.fromkeys(names.split(), operands)


_OPERANDS = {
    **_each("mkdir mknod", _Operand("make", None, 0)),
    **_each("mkdirat mknodat", _Operand("make", 0, 1)),
    **_each("symlink", _Operand("make", None, 1)),
    **_each("symlinkat", _Operand("make", 1, 2)),
    **_each("link", _Operand("link", None, 0), _Operand("make", None, 1)),
    **_each("linkat", _Operand("link", 0, 1), _Operand("make", 2, 3)),
    **_each("unlink rmdir", _Operand("remove", None, 0)),
    **_each("unlinkat", _Operand("remove", 0, 1)),
    **_each("rename", _Operand("move", None, 0), _Operand("put", None, 1)),
    **_each("renameat renameat2", _Operand("move", 0, 1), _Operand("put", 2, 3)),
    **_each(
        "truncate chmod chown utime utimes setxattr removexattr", _Operand("alter", None, 0, follows=True)
    ),
    **_each("lchown lsetxattr lremovexattr", _Operand("alter", None, 0)),
    **_each("fchmod fchown fsetxattr fremovexattr", _Operand("alter", 0, None)),
    **_each("fchmodat fchmodat2 fchownat futimesat utimensat", _Operand("alter", 0, 1, follows=True)),
}
_FLAGS_AT = {"fchmodat2": 3, "fchownat": 4, "utimensat": 3}


def writes_of(call: Call) -> list[Write]:
    """Raises OSError when the caller cannot be inspected."""
    if call.name in ("open", "openat", "creat"):
        folder, name = (0, 1) if call.name == "openat" else (None, 0)
        flags = os.O_CREAT | os.O_WRONLY | os.O_TRUNC if call.name == "creat" else call.integer(name + 1)
        if flags & os.O_TMPFILE == os.O_TMPFILE:
            return []  # a file with no name
        return [Write("open", _path(call, _Operand("open", folder, name, not flags & os.O_NOFOLLOW)), flags)]
    operands = _OPERANDS[call.name]
    if call.name in _FLAGS_AT and call.args[_FLAGS_AT[call.name]] & _AT_NO_FOLLOW:
        operands = (operands[0]._replace(follows=False),)
    return [Write(operand.kind, _path(call, operand)) for operand in operands]


def _path(call: Call, operand: _Operand) -> str:
    pointer = 0 if operand.name is None else call.args[operand.name]
    name = os.fsdecode(call.memory(pointer, 4096).partition(b"\0")[0]) if pointer else ""
    if operand.folder is None or call.integer(operand.folder) == _AT_CURRENT_FOLDER:
        return resolve(call.thread, name, follows=operand.follows)
    return resolve(call.thread, name, call.descriptor(operand.folder), follows=operand.follows or not name)


def resolve(thread: int, name: str, start: str | None = None, *, follows: bool) -> str:
    """The real path that a thread means by a name. A relative one begins at `start`, or its working folder."""
    if name in ("/dev/null", "/dev/stdout", "/dev/stderr"):
        return name
    if own := _OWN_ENTRY.match(name):
        name = f"/proc/{thread}{name[own.end() :]}"
    path = os.path.join(start or f"/proc/{thread}/cwd", name).rstrip("/") or "/"
    if follows or path.endswith(("/.", "/..")):
        return _real(path)
    folder, last = os.path.split(path)
    return os.path.join(_real(folder), last)


def _real(path: str) -> str:
    try:
        descriptor = os.open(path, os.O_PATH)  # far quicker than realpath
    except OSError:
        if os.path.islink(path) or path.endswith(("/.", "/..")):
            return os.path.realpath(path)
        folder, last = os.path.split(path)
        return os.path.join(_real(folder), last) if last else path
    try:
        return os.readlink(f"/proc/self/fd/{descriptor}")
    finally:
        os.close(descriptor)
