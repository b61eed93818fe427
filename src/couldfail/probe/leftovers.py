"""Reports the state that tests leave behind in their process, which tests that run after them can see.

That is the environment, the working folder, the import path, and the variables of the project's modules,
with their containers, classes and objects looked into one level deep.
"""

from __future__ import annotations

import os
import sys

from .order import emit, order

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_PLAIN = frozenset(map(id, (type(None), bool, int, str, bytes)))  # by id, as a metaclass may define `==`
_MOST_ITEMS = 1000  # of a larger container, only the length counts
_Module, _Slot = type(sys), type(type.__dict__["__dict__"])
_environ, _getcwd = os.environ, os.getcwd  # the probe imports this before a test can replace them

_before: dict[str, dict[str, object]] = {}


def _modules() -> dict[str, dict[str, Any]]:
    """The variables of each of the project's loaded modules, by its path."""
    found = {}
    for module in list(sys.modules.values()):
        if issubclass(type(module), _Module):  # asking a lazy module for an attribute would load it
            names = object.__getattribute__(module, "__dict__")
            file = names.get("__file__")
            if isinstance(file, str) and file.startswith(order.tree + "/") and "/site-packages/" not in file:
                found[file[len(order.tree) + 1 :]] = names
    return found


def _fingerprint(value: Any) -> object:
    """Return something that is equal for the same value. It runs none of the project's code."""
    return value if id(type(value)) in _PLAIN else (id(value),)


def _contents(value: Any, own: set[object]) -> object:
    kind = type(value)
    for container in (dict, list, set):
        if issubclass(kind, container):
            if container.__len__(value) > _MOST_ITEMS:
                return container.__len__(value)
            if container is dict:
                return {_fingerprint(key): _fingerprint(item) for key, item in list(dict.items(value))}
            return [_fingerprint(item) for item in list(container.__iter__(value))]
    return None if not own else _attributes(value, own)


def _attributes(value: Any, own: set[object]) -> object:
    """Return the attributes of one of the project's classes, or of an instance of one."""
    is_class = issubclass(type(value), type)
    module = _namespace(value if is_class else type(value)).get("__module__")
    if type(module) is not str or module not in own:
        return None
    slots = (_namespace(kind).get("__dict__") for kind in type.__dict__["__mro__"].__get__(type(value)))
    slot: Any = next((each for each in slots if each is not None), None)
    if type(slot) is not _Slot or not type.__instancecheck__(slot.__objclass__, value):
        return None  # it has no attributes of its own, or a proxy's property would compute them
    names = slot.__get__(value)
    return {
        name: (_fingerprint(item), _contents(item, set()))
        for name, item in list(names.items())
        if not str(name).startswith(("__", "_class", "tearDown_"))  # the last two are unittest's own
    }


def _namespace(kind: type) -> Any:
    return type.__dict__["__dict__"].__get__(kind)


def _state() -> Iterator[tuple[str, dict[str, object]]]:
    variables = list(_environ._data.items())  # type: ignore[attr-defined]
    yield (
        "os.environ",
        {os.fsdecode(name): value for name, value in variables if not name.startswith(b"PYTEST_")},
    )
    yield "sys", {"path": list(sys.path)}
    try:
        yield "os", {"getcwd()": _getcwd()}
    except OSError:
        yield "os", {}
    modules = _modules()
    own = {names.get("__name__") for names in modules.values()}
    for path, names in modules.items():
        yield (
            path,
            {
                name: (_fingerprint(value), _contents(value, own))
                for name, value in list(names.items())
                if not str(name).startswith(("__", "@")) and not issubclass(type(value), _Module)
            },
        )


def before_tests() -> None:
    _before.update(_state())
    emit("input", name="collected", names=list(_modules()))


def after_tests() -> None:
    changed = [
        f"{name} of {place}"
        for place, now in _state()
        if place in _before
        for name in now.keys() | _before[place].keys()
        if now.get(name) != _before[place].get(name)
    ]
    emit("input", name="leftovers", names=changed)
    emit("input", name="imported", names=list(_modules()))
