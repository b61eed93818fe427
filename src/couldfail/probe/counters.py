"""Adds to a syntax tree a counter before each traced statement, and around those an `except` that only looks."""

from __future__ import annotations

import _ast

from .order import HIT, RAISED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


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
