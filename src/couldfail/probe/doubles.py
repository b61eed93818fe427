"""Holds each changed statement's use of a mock or a fake to the real object that it stands for.

The order lists a statement's uses as chains, such as `client`, `.orders`, `.create`, `(id=)`. When a test first
comes to the statement, each is followed through the objects at hand up to a stand-in, and from there through the
real object. Nothing is called.
"""

from __future__ import annotations

import marshal
import sys
from importlib.util import resolve_name

from . import observing, patches, real
from .patches import MISSING, inherited, is_class, namespace
from .real import Misfit, Real

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

_PREFIXES = ("Fake", "Stub", "Mock", "Dummy", "Spy", "Recording")


def examine(uses: bytes, frame: FrameType) -> bool:
    """Note a statement's stand-ins. Returns whether it has any."""
    file, line = frame.f_code.co_filename, frame.f_lineno
    named = [patch for patch in patches.active() if patch.name in frame.f_code.co_names]
    for patch in named:
        if found := real.of(patch.original):
            observing.note("patched", file, line, subject=patch.target, home=found.home)
    scope = {**frame.f_globals, **frame.f_locals}
    mocked = [_follow(frame, scope, *chain) for chain in marshal.loads(uses)]
    return bool(named) or any(mocked)


def _follow(
    frame: FrameType, scope: dict[str, Any], line: int, steps: list[Any], declared: dict[int, str]
) -> bool:
    """`declared` has the class that the source gives to the value at some steps."""
    value, owner = scope.get(steps[0], MISSING), None
    for index, step in enumerate(steps):
        if index:
            value, owner = _attribute(value, step) if isinstance(step, str) else MISSING, value
        if value is MISSING:
            return False
        if patches.replaced_by(value) or real.is_double(value):
            break
    else:
        return False
    file, rest = frame.f_code.co_filename, steps[index + 1 :]
    details = {"subject": ".".join(steps[: index + 1])}
    try:
        found = _behind(value, owner, steps[index], rest)
        if not found and not patches.replaced_by(value):
            found = (
                real.instance_of(_resolve(declared[index], frame)) if index in declared else _namesake(value)
            )
        if found:
            details["home"] = found.home
        for position, step in enumerate(rest):
            if not found or step in frame.f_code.co_consts:  # as a string, it may be there for `hasattr`
                break
            if isinstance(step, str):
                found = found.member(step, is_called=_starts_with_call(rest[position + 1 :]))
            else:
                if found.is_async:
                    observing.note("awaitable", file, line)
                found = found.result(step)
    except Misfit as misfit:
        observing.note("misfit", file, line, message=str(misfit), **details)
    observing.note("mocked", file, line, **details)
    return True


def _starts_with_call(steps: list[Any]) -> bool:
    return bool(steps) and not isinstance(steps[0], str)


def _attribute(value: Any, name: str) -> Any:
    if is_class(value):
        return inherited(value.__mro__, name)
    own = namespace(value).get(name, MISSING)
    return inherited(type(value).__mro__, name) if own is MISSING else own


def _behind(double: Any, owner: Any, name: str, rest: list[Any]) -> Real | None:
    """The real object for which a patch, or a mock's `spec`, says that this one stands."""
    if patch := patches.replaced_by(double):
        if patch.original is MISSING and owner is not None:  # made by `create=True`
            return Real(owner).member(name, is_called=_starts_with_call(rest))
        is_method = is_class(patch.owner) and owner is not None and not is_class(owner)
        # A method that was read off an object, and kept in a variable, may or may not be bound.
        return (
            None
            if is_class(patch.owner) and owner is None
            else real.of(patch.original, through_instance=is_method)
        )
    if patch := patches.replaced_by(type(double)):
        return real.instance_of(patch.original)
    if not real.is_mock(double):
        return None
    own = namespace(double)
    parent, step = own["_mock_new_parent"], own["_mock_new_name"]
    if parent is not None and (above := _behind(parent, None, "", [])):
        try:
            return above.result(None) if step == "()" else above.member(step, is_called=False)
        except Misfit:
            return None  # the fault of the line that asked for it
    return None if callable(double) and _starts_with_call(rest) else real.instance_of(own.get("_spec_class"))


def _resolve(name: str, frame: FrameType) -> Any:
    """Find `module:Class` among the loaded modules, or `:Class` in the frame's own."""
    module, _, path = name.partition(":")
    value = sys.modules.get(
        resolve_name(module, frame.f_globals.get("__package__")) or frame.f_globals["__name__"]
    )
    for part in path.split("."):
        value = namespace(value).get(part)
    return value


def _namesake(fake: Any) -> Real | None:
    """The project's one class `Mailer`, for an instance of `FakeMailer`."""
    name = type(fake).__name__.lstrip("_")
    wanted = next((name[len(prefix) :] for prefix in _PREFIXES if name.startswith(prefix)), "")
    if not wanted or is_class(fake):
        return None
    modules = (namespace(module) for module in list(sys.modules.values()))
    classes = {
        each[wanted]
        for each in modules
        if is_class(each.get(wanted)) and observing.is_own(each.get("__file__") or "")
    }
    found = real.instance_of(classes.pop()) if len(classes) == 1 else None
    # Libraries have a `Response` or a `Client` too, so the two must also have a method in common.
    methods = [each for each in namespace(type(fake)) if not each.startswith("_")]
    is_alike = found and any(inherited(found.value.__mro__, each) is not MISSING for each in methods)
    return found if is_alike and found and found.home.endswith(".py") else None
