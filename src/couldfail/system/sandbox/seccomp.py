"""Seccomp's user notification: the kernel pauses chosen system calls until we have answered them."""

import contextlib
import ctypes
import errno
import fcntl
import os
import struct
from typing import NamedTuple

from couldfail.probe.order import UNWATCHED_MODE
from couldfail.system.sandbox.linux import syscall

# Each watched call, with its number on x86-64 and on arm64.
_NUMBERS: dict[str, tuple[int, int | None]] = {
    "open": (2, None),
    "openat": (257, 56),
    "creat": (85, None),
    "truncate": (76, 45),
    "mkdir": (83, None),
    "mkdirat": (258, 34),
    "mknod": (133, None),
    "mknodat": (259, 33),
    "unlink": (87, None),
    "unlinkat": (263, 35),
    "rmdir": (84, None),
    "rename": (82, None),
    "renameat": (264, 38),
    "renameat2": (316, 276),
    "link": (86, None),
    "linkat": (265, 37),
    "symlink": (88, None),
    "symlinkat": (266, 36),
    "chmod": (90, None),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "chown": (92, None),
    "fchown": (93, 55),
    "lchown": (94, None),
    "fchownat": (260, 54),
    "utime": (132, None),
    "utimes": (235, None),
    "futimesat": (261, None),
    "utimensat": (280, 88),
    "setxattr": (188, 5),
    "lsetxattr": (189, 6),
    "fsetxattr": (190, 7),
    "removexattr": (197, 14),
    "lremovexattr": (198, 15),
    "fremovexattr": (199, 16),
    "connect": (42, 203),
    "bind": (49, 200),
    "listen": (50, 201),
    "sendto": (44, 206),
    "sendmsg": (46, 211),
    "sendmmsg": (307, 269),
    "kill": (62, 129),
}
# io_uring_setup, openat2, setxattrat and removexattrat would get round the above. Programs do without them.
_DISABLED = (425, 437, 463, 466)
_MACHINES = {"x86_64": (0, 0xC000003E, 317), "aarch64": (1, 0xC00000B7, 277)}  # column, audit id, seccomp()

_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _NOTIFY, _FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_SET_FILTER, _NEW_LISTENER, _IGNORE_SIGNALS_ONCE_RECEIVED = 1, 1 << 3, 1 << 5
_RECEIVE, _SEND, _ADD_DESCRIPTOR, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40182103, 0x40082104
_CONTINUE = _AT_GIVEN_NUMBER = _WAKE_ON_SAME_CORE = 1

_Instruction = tuple[int, int, int, int]  # operation, jump if true, jump if false, operand


def is_supported() -> bool:
    return os.uname().machine in _MACHINES


def _names() -> dict[int, str]:
    column = _MACHINES[os.uname().machine][0]
    return {number: name for name, row in _NUMBERS.items() if (number := row[column]) is not None}


def _condition(name: str, watches_reads: bool) -> list[_Instruction]:
    """Instructions that let the harmless uses of a call go ahead at full speed, and report the rest."""
    allow, notify = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _NOTIFY)

    def argument(index: int) -> _Instruction:
        return _LOAD, 0, 0, 16 + 8 * index

    if name in ("open", "openat"):
        flags = 1 if name == "open" else 2
        is_writing, is_the_probe = (
            (_IF_ANY_BIT, 0, 0 if watches_reads else 2, WRITING),
            (_IF_EQUAL, 0, 1, UNWATCHED_MODE),
        )
        return [argument(flags), is_writing, argument(flags + 1), is_the_probe, allow, notify]
    if name in ("sendto", "kill"):  # with no address, or no signal
        return [argument(5 if name == "sendto" else 1), (_IF_EQUAL, 0, 1, 0), allow, notify]
    return [notify]


def _program(watches_reads: bool) -> bytes:
    missing = (_RETURN, 0, 0, _FAIL | errno.ENOSYS)
    is_native = (_IF_EQUAL, 1, 0, _MACHINES[os.uname().machine][1])
    program = [(_LOAD, 0, 0, 4), is_native, missing, (_LOAD, 0, 0, 0)]
    bodies = {number: _condition(name, watches_reads) for number, name in _names().items()}
    for number, body in (bodies | {number: [missing] for number in _DISABLED}).items():
        program += [(_IF_EQUAL, 0, len(body), number), *body]
    return b"".join(struct.pack("HBBI", *each) for each in (*program, (_RETURN, 0, 0, _ALLOW)))


def watch_this_thread(*, watches_reads: bool) -> int:
    """Pause the watched calls of this thread and of the processes that it starts. Returns the listener."""
    code = ctypes.create_string_buffer(program := _program(watches_reads), len(program))
    header, number = (
        struct.pack("HP", len(program) // 8, ctypes.addressof(code)),
        _MACHINES[os.uname().machine][2],
    )
    try:
        return syscall(number, _SET_FILTER, _NEW_LISTENER | _IGNORE_SIGNALS_ONCE_RECEIVED, header)
    except OSError:  # before Linux 5.19
        return syscall(number, _SET_FILTER, _NEW_LISTENER, header)


class Call(NamedTuple):
    """A paused system call."""

    id: int
    thread: int
    name: str
    args: tuple[int, ...]

    def integer(self, index: int) -> int:
        """An argument of C's type `int`."""
        return ctypes.c_int(self.args[index]).value

    def memory(self, address: int, size: int) -> bytes:
        """Up to `size` bytes of the caller's memory. Raises OSError when they cannot be read."""
        descriptor = os.open(f"/proc/{self.thread}/mem", os.O_RDONLY)
        try:
            return os.pread(descriptor, size, address & ((1 << 56) - 1))  # arm64 keeps tags in the top byte
        finally:
            os.close(descriptor)

    def descriptor(self, index: int) -> str:
        """The link in procfs for an argument that is a file descriptor."""
        return f"/proc/{self.thread}/fd/{self.integer(index)}"


class Listener:
    """Receives calls and answers them. An answer to a caller that has died is dropped."""

    def __init__(self, descriptor: int) -> None:
        self._file = open(descriptor, "rb", buffering=0)  # noqa: SIM115
        self._names = _names()
        with contextlib.suppress(OSError):  # since Linux 6.6
            fcntl.ioctl(descriptor, _SET_FLAGS, _WAKE_ON_SAME_CORE)

    def fileno(self) -> int:
        return self._file.fileno()

    def close(self) -> None:
        """Every watched call fails from now on."""
        self._file.close()

    def receive(self) -> Call | None:
        try:
            fcntl.ioctl(self._file, _RECEIVE, data := bytearray(80))
        except OSError:
            return None
        identity, thread, _, number, _, _, *args = struct.unpack("QIIiIQ6Q", data)
        return Call(identity, thread, self._names[number], tuple(args))

    def allow(self, call: Call) -> None:
        self._send(call, 0, 0, _CONTINUE)

    def fail(self, call: Call, error: int) -> None:
        self._send(call, 0, -error, 0)

    def succeed(self, call: Call, result: int = 0) -> None:
        """Give a result without making the call."""
        self._send(call, result, 0, 0)

    def give(self, call: Call, descriptor: int, *, replacing: int | None = None) -> None:
        """Succeed by handing the caller a file of ours: as the result, or in place of one that it has."""
        flags = 0 if replacing is None else _AT_GIVEN_NUMBER
        request = bytearray(struct.pack("QIIII", call.id, flags, descriptor, replacing or 0, os.O_CLOEXEC))
        with contextlib.suppress(OSError, ValueError):
            number = fcntl.ioctl(self._file, _ADD_DESCRIPTOR, request)
            self.succeed(call, number if replacing is None else 0)

    def _send(self, call: Call, result: int, error: int, flags: int) -> None:
        with contextlib.suppress(OSError, ValueError):
            fcntl.ioctl(self._file, _SEND, bytearray(struct.pack("QqiI", call.id, result, error, flags)))
