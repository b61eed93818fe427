"""Carries out one order after another in a single process, where forks are off.

After each, it puts its state back. If it cannot, it tells the lab and ends.
"""

from __future__ import annotations

import _thread
import atexit
import contextlib
import contextvars
import gc
import importlib
import os
import sys
import threading
import warnings
from importlib.machinery import EXTENSION_SUFFIXES

from . import connections, forking, heap, mapping, opaque, session, swapping, tracing
from .order import Real, emit, order

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn


def serve_collected(run_tests: Callable[[], int]) -> NoReturn:
    """Serve runs of the collected tests, by forks or by this process. `run_tests` returns an exit status."""
    if not order.reuse:
        forking.serve_collected()
        status = 1
        try:
            status = run_tests()
        finally:
            forking.leave(status)
    try:
        _serve(run_tests)
    finally:
        forking.leave(1)


def _serve(run_tests: Callable[[], int]) -> None:
    channel = order.channel
    assert channel is not None
    forking.is_collected = True
    for name in order.preload:
        with contextlib.suppress(Exception):
            importlib.import_module(name)
    if not connections.before_forks() or threading.active_count() > 1:
        forking.refuse()
    os.set_inheritable(channel, False)
    atexit._clear()
    tracing.report_each()
    mapping.forget()
    forking.flush()
    state, pid = _State(run_tests), Real.getpid()
    Real.write(channel, b"ready\n")
    while Real.read(channel, 1) == b"r":
        order.load(order.file)
        connections.after_fork()
        runner, status = session.current, 0
        if all(swapping.swap(state.live, *swap) for swap in order.swaps):
            status = contextvars.copy_context().run(run_tests)
        else:
            emit("unswappable")
        if Real.getpid() != pid:  # a test has forked, and its child has run on
            return
        forking.clean_up()
        late = state.late_libraries()
        is_fit = not late and not (runner and runner.hung) and state.restore()
        Real.write(channel, " ".join(["fit" if is_fit else "spent", str(status), *late]).encode() + b"\n")
        if not is_fit:
            return


class _State:
    """The process as it was when the tests had been collected."""

    def __init__(self, root: object) -> None:
        is_collecting = gc.isenabled()
        gc.disable()
        self.live = swapping.live_functions()
        self._modules = set(sys.modules)
        self._functions = [
            (function, function.__code__)
            for functions in self.live.values()
            for alike in functions.values()
            for function in alike
        ]
        self._heap = heap.Snapshot(root)
        gc.freeze()
        if is_collecting:
            gc.enable()
        self._settings, self._resources = opaque.process_settings(), opaque.process_resources()

    def late_libraries(self) -> list[str]:
        """Return what the next process must import beforehand, if the run has loaded compiled code.

        A module in Python can be forgotten and imported again. A compiled one cannot.
        """
        files = {
            name: opaque.names_of(module).get("__file__")
            for name, module in list(sys.modules.items())
            if name not in self._modules
        }
        compiled = {
            name
            for name, file in files.items()
            if name in sys.builtin_module_names or str(file).endswith(tuple(EXTENSION_SUFFIXES))
        }
        return [
            name
            for name, file in (files.items() if compiled else ())
            if name in compiled or (name.partition(".")[0] not in self._modules and not opaque.is_own(file))
        ]

    def restore(self) -> bool:
        if _thread._count():
            return False
        try:
            for function, code in self._functions:
                if function.__code__ is not code:
                    function.__code__ = code
            connections.close_django()
            is_restored = all(reset() for reset in self._settings) and self._heap.restore()
            warnings._filters_mutated()  # type: ignore[attr-defined]
            return is_restored and all(reset() for reset in self._resources)
        except Exception:  # an object resists, or the run has broken what this needs
            return False
