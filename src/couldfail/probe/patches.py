"""Remembers what each patch replaced, and takes back those that the order names."""

from __future__ import annotations

import sys

from .order import order

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MISSING: Any = object()


def namespace(value: Any) -> Any:
    """An object's own attributes, read without running any of its code."""
    getter = type.__getattribute__ if issubclass(type(value), type) else object.__getattribute__
    try:
        return getter(value, "__dict__")
    except AttributeError:
        return {}


def inherited(classes: tuple[type, ...], name: str) -> Any:
    return next((namespace(each)[name] for each in classes if name in namespace(each)), MISSING)


def is_class(value: Any) -> bool:
    return issubclass(type(value), type)


def is_module(value: Any) -> bool:
    return issubclass(type(value), type(sys))


class Patch:
    def __init__(self, owner: Any, name: str, original: Any) -> None:
        """`original` is MISSING if the owner had nothing of its own by that name."""
        self.owner, self.name = owner, name
        self.double = namespace(owner).get(name, MISSING)
        if original is MISSING and is_class(owner):
            original = inherited(owner.__mro__[1:], name)
        earlier = replaced_by(original)
        self.original: Any = earlier.original if earlier else original

    @property
    def is_active(self) -> bool:
        return namespace(self.owner).get(self.name, MISSING) is self.double

    @property
    def target(self) -> str:
        """A name for what was replaced, which is the same in every run."""
        owner = self.owner
        if is_module(owner):
            return f"{namespace(owner).get('__name__')}.{self.name}"
        kind = owner if is_class(owner) else type(owner)
        return f"{kind.__module__}.{kind.__qualname__}.{self.name}"


_patches: list[Patch] = []


def active() -> list[Patch]:
    _patches[:] = [patch for patch in _patches if patch.is_active]
    return _patches


def replaced_by(double: Any, name: str = "") -> Patch | None:
    """The latest patch that put this in place. `name` chooses, where one mock replaces several things."""
    own = [patch for patch in reversed(_patches) if patch.double is double]
    return next((patch for patch in own if patch.name == name), own[0] if own else None)


def _note(owner: Any, name: str, original: Any) -> None:
    patch = Patch(owner, name, original)
    if patch.double is MISSING or (
        type(patch.double).__module__ == "builtins" and not callable(patch.double)
    ):
        return  # a setting, and no stand-in for code
    if patch.target in order.undo and patch.original is not MISSING:
        setattr(owner, name, patch.original)
    else:
        active().append(patch)


def hook_mock(mock: Any) -> None:
    """`patch` and `patch.object`, which pytest-mock uses too."""
    enter = mock._patch.__enter__

    def __enter__(patcher: Any) -> Any:
        result = enter(patcher)
        if order.observe:
            is_own = patcher.is_local or not is_class(patcher.target)
            original = patcher.temp_original if is_own else MISSING
            _note(patcher.target, patcher.attribute, MISSING if original is mock.DEFAULT else original)
        return result

    mock._patch.__enter__ = __enter__


def hook_monkeypatch(monkeypatch: Any) -> None:
    set_attribute = monkeypatch.MonkeyPatch.setattr

    def setattr(patcher: Any, *args: Any, **kwargs: Any) -> None:
        __tracebackhide__ = True
        set_attribute(patcher, *args, **kwargs)
        if order.observe:
            owner, name, original = patcher._setattr[-1]
            _note(owner, name, MISSING if type(original).__module__.startswith("_pytest") else original)

    monkeypatch.MonkeyPatch.setattr = setattr
