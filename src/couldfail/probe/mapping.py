"""Records which of the project's functions each test enters, for the map from code to tests."""

from __future__ import annotations

import _ast
import builtins
import os
import sys

from .order import emit, order

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ENTER = "__couldfail_enter__"

# A function's name is `path::qualified.name`, and these may follow it.
KEEPS = "*"  # it stores results, and is entered again whenever one is wanted
HIDES = "!"  # its decorator stores results, so later callers never enter it

_STORES = ("cache", "memo", "registry", "singleton", "_instance", "loaded")


class _Entered(dict):  # type: ignore[type-arg]
    """Looking up a name costs nothing after the first time in each test."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self.in_test = False
        self.kept: set[tuple[str, str]] = set()

    def __missing__(self, name: str) -> None:
        self[name] = None
        if not self.in_test:  # at import, or in a subprocess
            emit("entered", names=[name])
            return
        frame = sys._getframe(1)
        while frame:
            code = frame.f_code
            if code.co_filename.startswith(order.tree):
                keeper = _keeper(code, frame.f_globals)
                if keeper is not None and (name, keeper) not in self.kept:
                    self.kept.add((name, keeper))
                    emit("kept", name=name, path=keeper)
            frame = frame.f_back  # type: ignore[assignment]


def _keeper(code: Any, names: dict[str, Any]) -> str | None:
    """The caller that may keep a result for later tests; "" when any test may get it."""
    if code.co_name == "<module>":
        return None if names.get("__name__") == "__main__" else ""
    for constant in code.co_consts[:2] if ENTER in code.co_names[:1] else ():
        if type(constant) is str and constant.endswith((KEEPS, HIDES)) and "::" in constant:
            return constant if constant.endswith(KEEPS) else ""
    return None


_entered = _Entered()


def applies(path: str) -> bool:
    if not order.mapping or not path.startswith(order.tree) or "/site-packages/" in path:
        return False
    return not path.rpartition("/")[2].startswith(("test_", "conftest"))


def instrument(node: Any, prefix: str, shared: set[str] | None = None) -> None:
    if shared is None:
        targets = (t for s in node.body for t in (*getattr(s, "targets", ()), getattr(s, "target", None)))
        shared = {target.id for target in targets if isinstance(target, _ast.Name)} | {"cls"}
    for block in ("body", "handlers", "orelse", "finalbody", "cases"):
        for child in getattr(node, block, ()):
            if isinstance(child, (_ast.FunctionDef, _ast.AsyncFunctionDef)):
                name = prefix + child.name + _storing(child, shared)
                instrument(child, f"{prefix}{child.name}.", shared)
                _insert_entry(child, name)
            else:
                instrument(
                    child, f"{prefix}{child.name}." if isinstance(child, _ast.ClassDef) else prefix, shared
                )


def _insert_entry(function: Any, name: str) -> None:
    first = function.body[0]
    at: Any = {"lineno": first.lineno, "col_offset": first.col_offset}
    at.update(end_lineno=first.lineno, end_col_offset=first.col_offset)
    lookup = _ast.Subscript(_ast.Name(ENTER, _ast.Load(), **at), _ast.Constant(name, **at), _ast.Load(), **at)
    has_docstring = isinstance(first, _ast.Expr) and isinstance(first.value, _ast.Constant)
    function.body.insert(has_docstring, _ast.Expr(lookup, **at))


def _storing(function: Any, shared: set[str]) -> str:
    for decorator in function.decorator_list:
        called = getattr(decorator, "func", decorator)
        name = (getattr(called, "attr", None) or getattr(called, "id", "")).lower()
        if ("cache" in name or "memo" in name or name == "once") and "property" not in name:
            return HIDES
    pending = [function.args, *function.body]
    for node in pending:
        kind = type(node)
        if kind is _ast.Global or kind is _ast.Nonlocal:
            return KEEPS
        word = node.id if kind is _ast.Name else node.attr if kind is _ast.Attribute else ""
        if word and any(part in word.lower() for part in _STORES):
            return KEEPS
        if kind is _ast.Attribute or kind is _ast.Subscript:
            is_write = type(node.ctx) is _ast.Store or word in ("setdefault", "update", "append", "add")
            if is_write and getattr(node.value, "id", None) in shared:
                return KEEPS
        for field in node._fields:
            value = getattr(node, field, None)
            if type(value) is list:
                pending += [item for item in value if isinstance(item, _ast.AST)]
            elif isinstance(value, _ast.expr):
                pending.append(value)
    return ""


def report(kind: str, name: str) -> None:
    """Say what was entered since the last report: by a test, or by set-up that a scope shares."""
    if _entered:
        names = list(_entered)
        _entered.clear()
        fresh = [name for name in names if name not in _entered.numbers]
        _entered.numbers.update((name, number) for number, name in enumerate(fresh, len(_entered.numbers)))
        emit(kind, name=name, names=fresh, numbers=[_entered.numbers[name] for name in names])


def in_tests(state: bool) -> None:
    _entered.clear()
    _entered.in_test = state


def _after_fork() -> None:
    in_tests(False)
    _entered.numbers.clear()


def install() -> None:
    setattr(builtins, ENTER, _entered)
    os.register_at_fork(after_in_child=_after_fork)


def outlive_builtins(names: dict[str, Any]) -> None:
    names[ENTER] = _entered
