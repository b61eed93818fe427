"""Works out which real object a mock or a fake stands for."""

from __future__ import annotations

import contextlib
import sys
from importlib import import_module
from importlib.util import resolve_name

from . import observing, patches, real
from .order import order
from .patches import MISSING, inherited, is_class, namespace
from .real import Misfit, Real

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PREFIXES = ("Fake", "Stub", "Mock", "Dummy", "Spy", "Recording")
_OF_ANY_CLIENT = (
    "get",
    "post",
    "put",
    "patch",
    "delete",
    "request",
    "execute",
    "json",
    "read",
    "write",
    "close",
)


def behind(double: Any, owner: Any = None, name: str = "", *, is_called: bool = False) -> Real | None:
    """The real object, as told by a patch, by the method that the double hides on its owner, or by a `spec`."""
    if patch := patches.replaced_by(double, name):
        if patch.original is MISSING:  # made by `create=True`
            return Real(owner).member(name, is_called=True) if owner is not None and is_called else None
        if is_class(patch.owner) and owner is None:
            return None  # a method that is kept in a variable may or may not be bound
        return real.of(patch.original, through_instance=is_class(patch.owner) and not is_class(owner))
    if owner is not None and not is_class(owner) and namespace(owner).get(name) is double:
        hidden = real.of(inherited(type(owner).__mro__, name), through_instance=True)
        if hidden and hidden.bound:
            return hidden
    if patch := patches.replaced_by(type(double)):
        return real.instance_of(patch.original)
    makers = [each for each in patches.active() if namespace(each.double).get("_mock_return_value") is double]
    if len(makers) == 1 and (maker := real.of(makers[0].original)):
        return maker.result(None)
    return _behind_mock(namespace(double), is_called) if real.is_mock(double) else None


def _behind_mock(mock: dict[str, Any], is_called: bool) -> Real | None:
    parent, step = mock["_mock_new_parent"], mock["_mock_new_name"]
    if parent is not None and (above := behind(parent)):
        try:
            return above.result(None) if step == "()" else above.member(step, is_called=False)
        except Misfit:
            return None  # the fault of the line that asked for it
    return None if is_called else real.instance_of(mock.get("_spec_class"))


def declared(name: str, module_globals: dict[str, Any]) -> Real | None:
    """An instance of `module:Class`, or of `:Class` in the module with these globals, if that is loaded."""
    module, _, path = name.partition(":")
    value = sys.modules.get(
        resolve_name(module, module_globals.get("__package__")) or module_globals["__name__"]
    )
    for part in path.split("."):
        value = namespace(value).get(part)
    return real.instance_of(value)


def imitated(fake: Any, holder: str) -> str:
    """`Mailer`, for an instance of `FakeMailer`, or for a mock that is kept as `mailer`."""
    if real.is_mock(fake):
        return holder.title().replace("_", "")
    name = "" if is_class(fake) else type(fake).__name__.lstrip("_")
    return next((name[len(prefix) :] for prefix in _PREFIXES if name.startswith(prefix)), "")


def namesake(fake: Any, holder: str, owner: Any, used: list[Any]) -> Real | None:
    """An instance of the project's one class whose name the fake has taken. `used` is the member that is asked of it."""
    wanted = imitated(fake, holder)
    modules = (namespace(module) for module in (list(sys.modules.values()) if wanted else ()))
    own = (
        each
        for each in modules
        if is_class(each.get(wanted)) and observing.is_own(each.get("__file__") or "")
    )
    classes = {each[wanted] for each in own}
    found = real.instance_of(classes.pop()) if len(classes) == 1 else None
    if not found or not found.home.endswith(".py") or isinstance(owner, found.value):
        return None  # a `Client` may keep a library's as `self.client`
    # Libraries have a `Response` or a `Client` too, so the two must also have a method in common.
    used = [each for each in used if each not in _OF_ANY_CLIENT]
    methods = (
        used if real.is_mock(fake) else [each for each in namespace(type(fake)) if not each.startswith("_")]
    )
    return found if any(inherited(found.value.__mro__, each) is not MISSING for each in methods) else None


def load_real_classes() -> None:
    """Import the modules that the order names as `module:Class`. No test loads them, so only a sealed run may."""
    for module, is_class_name, _ in (target.partition(":") for target in order.undo):
        with contextlib.suppress(Exception):
            if is_class_name:
                import_module(module)
