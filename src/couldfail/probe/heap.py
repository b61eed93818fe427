"""Saves what the objects of a process hold, and puts it back, as the end of a fork would.

It covers all that Python code can alter and that a module or a given root leads to, whether of the project,
a library or the runner. What an object keeps in C is left to `opaque`.
"""

from __future__ import annotations

import gc
import sys
from abc import ABC
from collections import OrderedDict, deque
from itertools import chain
from operator import is_not
from types import CellType, CodeType, FrameType, FunctionType, MemberDescriptorType, ModuleType

from . import opaque
from .opaque import is_own, names_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any

_BATCH = 48  # objects that are compared in one go, by loops that run in C
_MISSING = object()
_Slot = type(type.__dict__["__dict__"])
_FUNCTION_PARTS = ("__code__", "__defaults__", "__kwdefaults__", "__dict__")
# By id, as a metaclass may define `==`. The last is what an abstract class remembers of `isinstance`.
_LEAVES = frozenset(
    map(
        id,
        (str, int, bool, float, bytes, type(None), CodeType, FrameType, type(vars(ABC)["_abc_impl"])),
    )
)


def _namespace(kind: type) -> Any:
    """What a class defines, whatever its metaclass says. A class in C that nothing has used yet has nothing."""
    return type.__dict__["__dict__"].__get__(kind) or {}


def _mro(kind: type) -> Any:
    return type.__dict__["__mro__"].__get__(kind) or ()


def _differ(now: Iterable[Any], saved: list[Any]) -> bool:
    return any(map(is_not, now, saved))


class _Containers:
    """Some containers of one kind. Each view gives a container's items, and `fill` takes a list for each."""

    def __init__(self, objects: list[Any], kind: Any, fill: Callable[..., None], is_exact: bool) -> None:
        """Unless `is_exact`, a change is looked for in a quicker way, which misses a key that is only renamed."""
        self.objects, self.size, self.views, self.fill = objects, kind.__len__, _KINDS[kind][0], fill
        self.is_exact = is_exact
        self.save()

    def save(self) -> None:
        self.sizes = list(map(self.size, self.objects))
        self.items = [list(chain.from_iterable(map(view, self.objects))) for view in self.views]
        self.referents = [] if self.is_exact else gc.get_referents(*self.objects)

    def has_changed(self) -> bool:
        if list(map(self.size, self.objects)) != self.sizes:
            return True
        if not self.is_exact:
            return _differ(gc.get_referents(*self.objects), self.referents)
        now = (chain.from_iterable(map(view, self.objects)) for view in self.views)
        return any(map(_differ, now, self.items))

    def restore(self, dropped: list[Any]) -> None:
        start = 0
        for each, size in zip(self.objects, self.sizes):
            saved = [items[start : start + size] for items in self.items]
            start += size
            if self.size(each) != size or any(map(_differ, [view(each) for view in self.views], saved)):
                dropped += [list(view(each)) for view in self.views]
                self.fill(each, *saved)
        self.save()  # a set may now have another order


class _Attributes:
    """Some objects that keep their state in slots."""

    def __init__(self, objects: list[Any], slots: list[Any], is_exact: bool) -> None:
        self.objects, self.slots = objects, slots
        self.values = [[_read(slot, each) for each in objects] for slot in slots]
        self.referents = gc.get_referents(*objects)
        # The referents do not show a value that moves to an empty slot.
        self.empty = [(s, each) for s in slots if is_exact for each in objects if _read(s, each) is _MISSING]

    def has_changed(self) -> bool:
        now = gc.get_referents(*self.objects)
        is_filled = any(_read(slot, each) is not _MISSING for slot, each in self.empty)
        return is_filled or len(now) != len(self.referents) or _differ(now, self.referents)

    def restore(self, dropped: list[Any]) -> None:
        dropped += gc.get_referents(*self.objects)
        for slot, values in zip(self.slots, self.values):
            for each, value in zip(self.objects, values):
                if _read(slot, each) is not value:
                    slot.__delete__(each) if value is _MISSING else slot.__set__(each, value)
        self.referents = gc.get_referents(*self.objects)


def _read(slot: Any, owner: Any) -> Any:
    try:
        return slot.__get__(owner)
    except (AttributeError, ValueError):
        return _MISSING


def _refill(kind: Any, add: Any) -> Callable[..., None]:
    def fill(container: Any, *parts: list[Any]) -> None:
        items = list(zip(*parts)) if len(parts) > 1 else parts[0]  # first, as this may be the built-ins
        kind.clear(container)
        add(container, items)

    return fill


def _extend_ordered(container: Any, items: list[Any]) -> None:
    for key, value in items:
        OrderedDict.__setitem__(container, key, value)


_KINDS: dict[Any, tuple[tuple[Any, ...], Callable[..., None]]] = {
    OrderedDict: ((OrderedDict.keys, OrderedDict.values), _refill(OrderedDict, _extend_ordered)),
    dict: ((dict.keys, dict.values), _refill(dict, dict.update)),
    list: ((list.__iter__,), _refill(list, list.extend)),
    set: ((set.__iter__,), _refill(set, set.update)),
    deque: ((deque.__iter__,), _refill(deque, deque.extend)),
}


def _dict_slot(kind: type) -> Any:
    """What gives an instance's own `__dict__`, even where a proxy's class hides it."""
    slots = (_namespace(base).get("__dict__") for base in _mro(kind))
    return next((slot for slot in slots if type(slot) is _Slot and issubclass(kind, slot.__objclass__)), None)


def _slots(kind: type, is_projects: bool) -> list[Any]:
    if kind is CellType:
        return [vars(kind)["cell_contents"]]
    if kind is FunctionType:
        return [vars(kind)[name] for name in _FUNCTION_PARTS] if is_projects else []
    slots = [
        slot
        for base in _mro(kind)
        if "__slots__" in _namespace(base)
        for slot in _namespace(base).values()
        if type(slot) is MemberDescriptorType and slot.__objclass__ is base
    ]
    if is_projects and not issubclass(kind, (type, ModuleType)) and (names := _dict_slot(kind)):
        slots += [vars(object)["__class__"], names]
    return slots


def _walk(level: list[Any], seen: set[int], is_wanted: Callable[[Any], bool] | None) -> list[list[Any]]:
    """Return the objects that these lead to, in one list for each type."""
    found: dict[int, list[Any]] = {}
    dict_slots: dict[int, Any] = {id(FunctionType): vars(FunctionType)["__dict__"] if is_wanted else None}
    while level:
        fresh = dict(zip(map(id, level), level))
        objects = [each for key, each in fresh.items() if key not in seen and id(type(each)) not in _LEAVES]
        objects = list(filter(is_wanted, objects)) if is_wanted else objects
        seen.update(map(id, objects))
        level = []
        for each in objects:
            key = id(type(each))
            if key not in found:
                found[key] = []
                dict_slots.setdefault(key, None if issubclass(type(each), type) else _dict_slot(type(each)))
            found[key].append(each)
            if dict_slots[key]:  # Python makes this dictionary only when asked
                level.append(_read(dict_slots[key], each))
        level += gc.get_referents(*objects)
    return list(found.values())


def _walk_project(seen: set[int]) -> list[list[Any]]:
    """Return what the project's modules hold, short of the modules, classes and functions of others."""
    modules = [names_of(module) for module in list(sys.modules.values())]
    own = [names for names in modules if is_own(names.get("__file__"))]
    own_names = {names.get("__name__") for names in own}
    foreign = {id(sys.modules), *map(id, modules)} - set(map(id, own))

    def is_wanted(each: Any) -> bool:
        if issubclass(type(each), type):
            module = _namespace(each).get("__module__")
        elif type(each) is FunctionType:
            module = each.__module__
        else:  # a module's loader may be pytest's, which leads to all that pytest has
            is_runners = str(_namespace(type(each)).get("__module__")).startswith("_pytest.assertion")
            return id(each) not in foreign and not issubclass(type(each), ModuleType) and not is_runners
        return type(module) is str and module in own_names

    return _walk(own, seen, is_wanted)


def _shows_attributes() -> bool:
    """Whether the collector sees what an object's `__dict__` holds. Some Pythons leave that to the object."""
    sample: Any = type("Sample", (), {})()
    sample.name = sample
    return any(each is sample for each in gc.get_referents(vars(sample)))


def _batches(objects: list[Any]) -> Iterator[list[Any]]:
    return (objects[start : start + _BATCH] for start in range(0, len(objects), _BATCH))


class Snapshot:
    def __init__(self, root: object) -> None:
        seen: set[int] = set()
        own, others = _walk_project(seen), _walk([sys.modules, root], seen, None)
        self._kept = own, others  # so that nothing is freed which may have to be put back
        classes = (each for group in own + others if issubclass(type(group[0]), type) for each in group)
        self._classes = {id(names): each for each in classes for names in gc.get_referents(_namespace(each))}
        self._private = {id(each) for group in own + others for each in opaque.private_parts(group)}
        self._own, self._others = list(self._parts(own, True)), list(self._parts(others, False))
        self._resets = [reset for group in own for reset in opaque.resets(group, True, self._private)]
        self._resets += [reset for group in others for reset in opaque.resets(group, False, self._private)]

    def _parts(self, groups: list[list[Any]], is_projects: bool) -> Iterator[_Containers | _Attributes]:
        containers: dict[Any, list[Any]] = {kind: [] for kind in _KINDS}
        for group in groups:
            kind = type(group[0])
            if base := next((base for base in _KINDS if issubclass(kind, base)), None):
                containers[base] += [each for each in group if id(each) not in self._private]
            if slots := _slots(kind, is_projects):
                yield from (_Attributes(batch, slots, is_projects) for batch in _batches(group))
        for base, (_, fill) in _KINDS.items():
            is_exact = is_projects or base is OrderedDict or not _shows_attributes()
            for batch in _batches(containers[base]):
                yield _Containers(batch, base, self._fill_dict if base is dict else fill, is_exact)

    def _fill_dict(self, names: dict[Any, Any], keys: list[Any], values: list[Any]) -> None:
        if (owner := self._classes.get(id(names))) is None:
            _KINDS[dict][1](names, keys, values)
            return
        # The interpreter caches what a class holds, so it must be told of each change.
        for name in names.keys() - set(keys):
            type.__delattr__(owner, name)
        for name, value in zip(keys, values):
            if names.get(name, _MISSING) is not value:
                type.__setattr__(owner, name, value)

    def restore(self) -> bool:
        """Put everything back. Return False if something has changed that cannot be."""
        parts = self._own + self._others
        for _ in range(3):
            dropped: list[Any] = []  # kept until all is in order, as freeing an object may run its code
            changed = [part for part in parts if part.has_changed()]
            for part in changed:
                part.restore(dropped)
            if not changed:
                return all(reset() for reset in self._resets)
            dropped.clear()
            gc.collect()
            parts = self._own
        return False
