"""Raw system calls, for the kernel features that Python's standard library does not wrap."""

import ctypes
import os

_PR_SET_NO_NEW_PRIVS = 38
_libc = ctypes.CDLL(None, use_errno=True)


def syscall(number: int, *args: int | bytes | ctypes.Array[ctypes.c_char] | None) -> int:
    """Raises OSError when the call fails."""
    words = (ctypes.c_long(arg) if isinstance(arg, int) else arg for arg in (number, *args))
    return _checked(_libc.syscall(*words))


def drop_new_privileges() -> None:
    """Without this, only root may restrict a thread. It makes setuid programs run as their caller."""
    _checked(_libc.prctl(*map(ctypes.c_ulong, (_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(number := ctypes.get_errno(), os.strerror(number))
    return result
