"""Records which of the project's functions each test enters, for the map from code to tests."""

from __future__ import annotations

import _ast
import builtins
import os
import sys

from .order import emit, order

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

ENTER = "__couldfail_enter__"

# A function's name is `path::qualified.name`. One that stores results has more fields after it, each behind
# a NUL: HIDES, or else the names of its stores and the lines of its tail calls.
HIDES = "!"  # its decorator stores results, so later callers never enter it

_CALL_A_TEST = ("pytest_pyfunc_call", "_callTestMethod")  # above these, there is only the runner
_STORES = ("cache", "memo", "registry", "singleton", "_instance", "loaded")
_EMPTIES = ("clear", "invalidate", "evict", "purge", "flush")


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
        for keeper in _keepers(sys._getframe(1)):
            if (name, keeper) not in self.kept:
                self.kept.add((name, keeper))
                emit("kept", name=name, path=keeper)


def _keepers(frame: Any) -> Iterator[str]:
    """The callers that may keep this call's result for later tests; "" when any test may get it."""
    stored_below: set[str] = set()
    while frame:
        name = _name_if_storing(frame.f_code)
        if not name:
            pass
        elif name in _CALL_A_TEST:
            return
        elif name == "<module>":
            if frame.f_globals.get("__name__") != "__main__":
                yield ""
        elif (fields := name.split("\0"))[1:] == [HIDES]:
            yield ""
        else:
            stores = fields[1].split()
            # A wrapper that hands a result straight back keeps none, unless its callee fills its store.
            if str(frame.f_lineno) not in fields[2].split() or not stored_below.isdisjoint(stores):
                stored_below.update(stores)
                yield name
        frame = frame.f_back


def _name_if_storing(code: Any) -> str:
    if code.co_name in _CALL_A_TEST or code.co_name == "<module>":
        return (
            str(code.co_name) if code.co_name != "<module>" or code.co_filename.startswith(order.tree) else ""
        )
    for constant in code.co_consts[:2] if ENTER in code.co_names[:1] else ():
        if type(constant) is str and "\0" in constant and "::" in constant:
            return constant
    return ""


_entered = _Entered()


def enter(name: str) -> None:
    _entered[name]


def applies(path: str) -> bool:
    return order.mapping and path.startswith(order.tree) and "/site-packages/" not in path


def _is_test_file(prefix: str) -> bool:
    return prefix.partition("::")[0].rpartition("/")[2].startswith(("test_", "conftest"))


def instrument(node: Any, prefix: str, shared: set[str] | None = None) -> None:
    if shared is None:
        targets = (t for s in node.body for t in (*getattr(s, "targets", ()), getattr(s, "target", None)))
        shared = {target.id for target in targets if isinstance(target, _ast.Name)} | {"cls"}
    for block in ("body", "handlers", "orelse", "finalbody", "cases"):
        for child in getattr(node, block, ()):
            if isinstance(child, (_ast.FunctionDef, _ast.AsyncFunctionDef)):
                name = prefix + child.name + _storing(child, shared)
                instrument(child, f"{prefix}{child.name}.", shared)
                if "\0" in name or not _is_test_file(prefix):  # among tests, only a cache matters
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
    """Return the fields that say how a function stores results, or "" if it does not seem to."""
    if any(map(_is_caching_decorator, function.decorator_list)):
        return "\0" + HIDES
    stores, tail_calls, writes = set(), [], False
    for node in _nodes([function.args, *function.body]):
        kind = type(node)
        word = node.id if kind is _ast.Name else node.attr if kind is _ast.Attribute else ""
        if kind is _ast.Global or kind is _ast.Nonlocal:
            stores.update(node.names)
            writes = True
        elif kind is _ast.Return and type(node.value) is _ast.Call:
            tail_calls.append(node)
        elif word and _names_a_store(word.lower()):
            stores.add(word)
        if (kind is _ast.Attribute or kind is _ast.Subscript) and _writes_to(node, word, shared):
            stores.add(node.value.id)
            writes = True
    if not stores:
        return ""
    # One that writes shared state may be setting a flag, to do the work only once.
    lines = [line for node in tail_calls if not writes for line in _lines_if_plain(node, stores)]
    return f"\0{' '.join(sorted(stores))}\0{' '.join(map(str, lines))}"


def _is_caching_decorator(decorator: Any) -> bool:
    called = getattr(decorator, "func", decorator)
    name = (getattr(called, "attr", None) or getattr(called, "id", "")).lower()
    return ("cache" in name or "memo" in name or name == "once") and "property" not in name


def _writes_to(node: Any, attribute: str, names: set[str]) -> bool:
    """Whether an attribute or a subscript alters what one of these variables holds."""
    is_write = type(node.ctx) is _ast.Store or attribute in ("setdefault", "update", "append", "add")
    return is_write and getattr(node.value, "id", None) in names


def _names_a_store(word: str) -> bool:
    return any(part in word for part in _STORES) and not any(part in word for part in _EMPTIES)


def _lines_if_plain(statement: Any, stores: set[str]) -> range:
    """The lines of a `return` that makes one call, and hands it no store."""
    for node in _nodes([statement.value])[1:]:
        if type(node) is _ast.Call or getattr(node, "id", getattr(node, "attr", None)) in stores:
            return range(0)
    return range(statement.lineno, statement.end_lineno + 1)


def _nodes(roots: list[Any]) -> list[Any]:
    for node in roots:
        for field in node._fields:
            value = getattr(node, field, None)
            if type(value) is list:
                roots += [item for item in value if isinstance(item, _ast.AST)]
            elif isinstance(value, _ast.expr):
                roots.append(value)
    return roots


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
    if order.record_inputs:
        from . import leftovers

        leftovers.before_tests() if state else leftovers.after_tests()


def forget() -> None:
    _entered.clear()
    _entered.in_test = False
    _entered.numbers.clear()


def install() -> None:
    setattr(builtins, ENTER, _entered)
    os.register_at_fork(after_in_child=forget)


def outlive_builtins(names: dict[str, Any]) -> None:
    names[ENTER] = _entered
