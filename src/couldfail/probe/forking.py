"""Serves forks of a warm process. The lab writes an order, sends a byte, and a fork carries it out."""

from __future__ import annotations

import atexit
import contextlib
import gc
import os
import sys
import threading

from . import connections, imports, swapping, tracing
from .order import Real, emit, order

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

is_fork = False
is_collected = False


def serve_before_imports() -> None:
    """Serve forks that go on as a new process would, and save only the runner's start-up."""
    if any(file.startswith(order.tree + "/") for file in imports.loaded_files()):
        refuse()
    _serve()
    tracing.watch_scripts()


def serve_collected() -> None:
    """Serve forks that have the collected tests, and swap in the order's mutant."""
    global is_collected
    is_collected = True
    if not connections.before_forks():
        refuse()
    live = swapping.live_functions()
    _serve()
    atexit._clear()
    connections.after_fork()
    if not all(swapping.swap(live, *swap) for swap in order.swaps):
        emit("unswappable")
        leave(0)


def refuse() -> NoReturn:
    assert order.channel is not None
    Real.write(order.channel, b"refused\n")
    leave(0)


def _serve() -> None:
    """Returns in each fork, and never in the server."""
    global is_fork
    channel = order.channel
    assert channel is not None
    if threading.active_count() > 1:  # a fork would inherit the locks of threads that it lacks
        refuse()
    os.set_inheritable(channel, False)
    flush()
    gc.freeze()
    Real.write(channel, b"ready\n")
    while Real.read(channel, 1) == b"f":
        pid = os.fork()
        if pid == 0:
            is_fork = True
            os.setpgid(0, 0)
            order.load(order.file)
            Real.write(channel, b"pid %d\n" % os.getpid())
            if order.channel is None:
                Real.close(channel)
            return
        Real.write(channel, b"exit %d %d\n" % (pid, os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])))
    leave(0)


def flush() -> None:
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()  # type: ignore[union-attr]


def _stop_pools() -> None:
    """The interpreter ends an open executor before it runs `atexit`, which would wait for its workers for ever."""
    if pools := sys.modules.get("concurrent.futures.process"):
        pools._python_exit()


def clean_up() -> None:
    """Do what the interpreter does as it ends."""
    _stop_pools()
    atexit._run_exitfuncs()
    flush()


def leave(status: int) -> NoReturn:
    """Exit without the cost of taking the interpreter apart."""
    try:
        clean_up()
    finally:
        os._exit(status)
