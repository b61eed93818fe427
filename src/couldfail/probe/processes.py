"""Asks about other processes: by procfs, or else by lsof. macOS's `ps` is setuid, so it cannot start in a sandbox."""

from __future__ import annotations

import os

from .order import Real, order

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_pipe, _spawn, _wait = os.pipe, os.posix_spawn, os.waitpid  # before a test can replace them


def _drain(descriptor: int) -> bytes:
    try:
        return b"".join(iter(lambda: Real.read(descriptor, 1 << 16), b""))
    finally:
        Real.close(descriptor)


def read(file: str) -> bytes:
    """A file's contents, or nothing."""
    try:
        return _drain(Real.open(file, os.O_RDONLY))
    except OSError:
        return b""


def _lsof(field: str, *words: str) -> list[int]:
    """One numeric field of whatever matches all the words."""
    reader, writer = _pipe()
    try:
        argv = [order.lsof, "-nPwa", f"-F{field}", *words]
        child = _spawn(order.lsof, argv, {}, file_actions=[(os.POSIX_SPAWN_DUP2, writer, 1)])
    except OSError:
        child = 0
    Real.close(writer)
    lines = _drain(reader).split()
    try:
        if child:
            _wait(child, 0)
    except ChildProcessError:  # the tests reap children themselves
        pass
    return [int(line[1:]) for line in lines if line.startswith(field.encode())]


def lineage(pid: int) -> Iterator[int]:
    """A process, its parent, and so on."""
    while pid > 1:
        yield pid
        if order.lsof:
            pid = next(iter(_lsof("R", f"-p{pid}", "-dcwd")), 0)
        else:
            fields = read(f"/proc/{pid}/stat").rpartition(b")")[2].split()
            pid = int(fields[1]) if fields else 0


def _is_of_the_run(pid: int) -> bool:
    try:
        return os.getsid(pid) == os.getsid(0) != 0 or Real.getpid() in lineage(pid)
    except OSError:
        return False


_foreign: set[int] = set()  # lsof is too slow to ask at each connection to the user's own database


def is_served_by_the_run(port: int) -> bool:
    """Whether the listener is a process of ours that the probe is not in, such as redis-server."""
    if not order.lsof:
        rows = [row.split() for row in (read("/proc/net/tcp") + read("/proc/net/tcp6")).splitlines()]
        sockets = {f"socket:[{int(r[9])}]" for r in rows if r[1].endswith(b":%04X" % port) and r[3] == b"0A"}
        pids = map(int, filter(str.isdigit, os.listdir("/proc"))) if sockets else ()
        return any(_is_of_the_run(pid) and not sockets.isdisjoint(_open_in(pid)) for pid in pids)
    listeners = [] if port in _foreign else _lsof("p", f"-iTCP:{port}", "-sTCP:LISTEN")
    if any(map(_is_of_the_run, listeners)):
        return True
    if listeners:
        _foreign.add(port)
    return False


def _open_in(pid: int) -> Iterator[str]:
    try:
        names = os.listdir(folder := f"/proc/{pid}/fd")
    except OSError:
        return
    for name in names:
        try:
            yield os.readlink(f"{folder}/{name}")
        except OSError:
            continue
