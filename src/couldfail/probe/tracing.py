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

from . import mapping, observing
from .order import HIT, RAISED, emit, order

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any


class _Observed(dict):  # type: ignore[type-arg]
    def __missing__(self, number: int) -> int:
        observing.first_reached(number, sys._getframe(1))
        return 0


class _Reported:
    def __getitem__(self, number: int) -> int:
        return 0

    def __setitem__(self, number: int, times: int) -> None:
        _report(number)


_hits: dict[int, int] = {}  # how often each statement ran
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
        instrument(tree, spots)
    if is_mapped:
        mapping.instrument(tree, order.relative(path) + "::")
    return tree


def _at(node: Any) -> dict[str, int]:
    line, column = node.lineno, node.col_offset
    return {"lineno": line, "col_offset": column, "end_lineno": line, "end_col_offset": column}


def _counter(number: int, at: Any) -> Any:
    count = _ast.Subscript(_ast.Name(HIT, _ast.Load(), **at), _ast.Constant(number, **at), _ast.Store(), **at)
    return _ast.AugAssign(count, _ast.Add(), _ast.Constant(1, **at), **at)


def _onlooker(at: Any) -> Any:
    call = _ast.Call(_ast.Name(RAISED, _ast.Load(), **at), [], [], **at)
    return _ast.ExceptHandler(call, None, [_ast.Raise(None, None, **at)], **at)


def _is_docstring(node: Any) -> bool:
    return isinstance(node, _ast.Expr) and isinstance(node.value, _ast.Constant)


def _suppresses(item: Any) -> bool:
    called = getattr(item.context_expr, "func", None)
    return "suppress" in (getattr(called, "id", None), getattr(called, "attr", None))


def _watch_exceptions(node: Any) -> None:
    """Show the probe each exception that this block catches, or that leaves this function."""
    if isinstance(node, _ast.Try) and node.handlers:
        node.handlers.insert(0, _onlooker(_at(node.handlers[0])))
    elif isinstance(node, (_ast.FunctionDef, _ast.AsyncFunctionDef)) or any(
        map(_suppresses, getattr(node, "items", ()))
    ):
        start = int(_is_docstring(node.body[0]))
        at = _at(node.body[start])
        node.body[start:] = [_ast.Try(node.body[start:], [_onlooker(at)], [], [], **at)]


def instrument(node: Any, spots: dict[tuple[int, int], int]) -> bool:
    """Returns whether there is a traced statement below the node."""
    is_traced = False
    for name in ("body", "handlers", "orelse", "finalbody", "cases"):
        block = getattr(node, name, None)
        if not isinstance(block, list):
            continue
        result = []
        for child in block:
            is_traced |= instrument(child, spots)
            result.append(child)
            if isinstance(child, _ast.stmt) and (child.lineno, child.col_offset) in spots:
                is_traced = True
                counter = _counter(spots[child.lineno, child.col_offset], _at(child))
                result.insert(len(result) - (not _is_docstring(child)), counter)
        block[:] = result
    if is_traced:
        _watch_exceptions(node)
    return is_traced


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
