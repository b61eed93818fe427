"""Records which of the ordered statements run.

A call is compiled in before each one. Unlike a trace function, that costs nothing in other code and
cannot disturb coverage.py. Only code that bypasses the import system, such as a script, is left
to `scripts`.
"""

from __future__ import annotations

import _ast
import atexit
import builtins
import os
import sys

from . import mapping
from .order import HIT, emit, order

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any

_hits: set[int] = set()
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
    setattr(builtins, HIT, _report)


def gather() -> None:
    """From now on hits pile up, until `take`."""
    setattr(builtins, HIT, _hits.add)


def take() -> set[int]:
    taken = _hits.copy()
    _hits.difference_update(taken)
    return taken


def restore(hits: set[int]) -> None:
    _hits.update(hits)


def instrumented(source: Any, path: str) -> Any:
    """What to compile in place of `source`."""
    spots = order.spots(path)
    is_mapped = mapping.applies(path)
    if not spots and not is_mapped:
        return source
    tree = compile(source, path, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
    if spots:
        instrument(tree, spots)
    if is_mapped:
        mapping.instrument(tree, order.relative(path) + "::")
    return tree


def instrument(node: Any, spots: dict[tuple[int, int], int]) -> None:
    for name in ("body", "handlers", "orelse", "finalbody", "cases"):
        block = getattr(node, name, None)
        if not isinstance(block, list):
            continue
        result = []
        for child in block:
            instrument(child, spots)
            result.append(child)
            if isinstance(child, _ast.stmt) and (child.lineno, child.col_offset) in spots:
                at: Any = {"lineno": child.lineno, "col_offset": child.col_offset}
                at.update(end_lineno=child.lineno, end_col_offset=child.col_offset)
                number = _ast.Constant(spots[child.lineno, child.col_offset], **at)
                call = _ast.Expr(_ast.Call(_ast.Name(HIT, _ast.Load(), **at), [number], [], **at), **at)
                is_docstring = isinstance(child, _ast.Expr) and isinstance(child.value, _ast.Constant)
                result.insert(len(result) - (not is_docstring), call)
        block[:] = result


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
                vars(module)[HIT] = id
                mapping.outlive_builtins(vars(module))


def install() -> None:
    report_each()
    atexit.register(_outlive_builtins)
    os.register_at_fork(after_in_child=report_each)
    watch_scripts()


def watch_scripts() -> None:
    global _auditing
    if order.trace and not _auditing:
        _auditing = True
        sys.addaudithook(_audit)
