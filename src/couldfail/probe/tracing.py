"""Records which of the ordered statements run.

A counter is compiled in before each one, and around them an `except` clause that looks and never matches.
Unlike a trace function, that costs nothing in other code and cannot disturb coverage.py. Only code that
bypasses the import system, such as a script, is left to `scripts`.
"""

from __future__ import annotations

import _ast
import atexit
import builtins
import os
import sys
from _collections import defaultdict  # type: ignore[import-not-found]

from . import counters, mapping, observing
from .order import HIT, RAISED, emit, order

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any


def _look_for_mocks(number: int, frame: FrameType) -> None:
    """A statement that has once run with real objects needs no more looks."""
    if observing.is_gathering() and number in order.uses and number not in _ran_for_real:
        try:
            from . import doubles

            is_mocked = observing.is_own(frame.f_code.co_filename) and doubles.examine(
                order.uses[number], frame
            )
        except Exception:  # an object that resists a look must not fail the test
            is_mocked = False
        if not is_mocked:
            _ran_for_real.add(number)


class _Observed(dict):  # type: ignore[type-arg]
    """Counts, and acts when a test first comes to a statement."""

    def __missing__(self, number: int) -> int:
        _look_for_mocks(number, sys._getframe(1))
        return 0


class _Reported:
    """Takes the place of the counts where hits are written at once."""

    def __getitem__(self, number: int) -> int:
        return 0

    def __setitem__(self, number: int, times: int) -> None:
        _report(number)


_hits: dict[int, int] = {}  # how often each statement ran
_ran_for_real: set[int] = set()
_seen: set[int] = set()
_reported: set[tuple[int, str]] = set()
_auditing = False


def _report(number: int) -> None:
    """Outside a test, as at import or in a subprocess, each first hit is written at once."""
    if number in _seen:
        return
    _seen.add(number)
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    module = frame.f_code.co_filename if frame else ""
    if (number, module) not in _reported:
        _reported.add((number, module))
        emit("hit", hits=[number], path=order.relative(module))


def report_each() -> None:
    _seen.clear()
    _reported.clear()
    setattr(builtins, HIT, _Reported())


def gather() -> None:
    """From now on hits pile up, until `take`."""
    global _hits
    _hits = _Observed(_hits) if order.observe else defaultdict(int, _hits)
    setattr(builtins, HIT, _hits)


def take() -> dict[int, int]:
    return {number: _hits.pop(number) for number in list(_hits)}


def restore(hits: dict[int, int]) -> None:
    _hits.update(hits)


def instrumented(source: Any, path: str) -> Any:
    """What to compile in place of `source`."""
    spots = order.spots(path)
    is_mapped = mapping.applies(path)
    if not spots and not is_mapped:
        return source
    tree = compile(source, path, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
    if spots:
        counters.instrument(tree, spots)
    if is_mapped:
        mapping.instrument(tree, order.relative(path) + "::")
    return tree


def _is_instrumented(code: CodeType) -> bool:
    nested = (constant for constant in code.co_consts if isinstance(constant, type(code)))
    return HIT in code.co_names or any(map(_is_instrumented, nested))


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if event != "exec" or not hasattr(args[0], "co_filename"):
        return
    _seen.clear()  # another module starts, and may run the same statements
    file = args[0].co_filename
    if (spots := order.spots(file)) and not _is_instrumented(args[0]):
        from . import scripts

        scripts.follow(file, spots)


def _outlive_builtins() -> None:
    """An ending interpreter resets its builtins, and a `__del__` may run after that."""
    for module in list(sys.modules.values()) if order.trace or order.mapping else ():
        if type(module) is type(sys):
            file = vars(module).get("__file__")
            if isinstance(file, str) and (order.spots(file) or mapping.applies(file)):
                vars(module).update({HIT: defaultdict(int), RAISED: tuple})
                mapping.outlive_builtins(vars(module))


def install() -> None:
    report_each()
    setattr(builtins, RAISED, observing.raised)
    atexit.register(_outlive_builtins)
    os.register_at_fork(after_in_child=report_each)
    watch_scripts()


def watch_scripts() -> None:
    global _auditing
    if order.trace and not _auditing:
        _auditing = True
        sys.addaudithook(_audit)
