"""Holds each changed statement's use of a mock or a fake to the real object that it stands for.

The order lists a statement's uses as chains, such as `client`, `.orders`, `.create`, `(id=)`. When a test first
comes to the statement, each is followed through the objects at hand up to a stand-in, and from there through the
real object. Nothing is called.
"""

from __future__ import annotations

import marshal
import re

from . import observing, patches, real, stand_ins
from .patches import MISSING, inherited, is_class, namespace
from .real import Misfit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any


def examine(uses: bytes, frame: FrameType) -> bool:
    """Note a statement's stand-ins. Returns whether it has any."""
    file, line = frame.f_code.co_filename, frame.f_lineno
    named = [patch for patch in patches.active() if patch.name in frame.f_code.co_names]
    for patch in named:
        if found := real.of(patch.original):
            observing.note("patched", file, line, subject=patch.target, home=found.home)
    stand_ins.load_real_classes()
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
        found = stand_ins.behind(value, owner, steps[index], is_called=_starts_with_call(rest))
        if not found and not patches.replaced_by(value):
            name, member = declared.get(index), [step for step in rest[:1] if isinstance(step, str)]
            found = (
                stand_ins.declared(name, frame.f_globals)
                if name
                else stand_ins.namesake(value, steps[index], owner, member)
            )
            if not found:  # the class may be one that no test loads
                details["message"] = (
                    re.split("[:.]", name)[-1] if name else stand_ins.imitated(value, steps[index])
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
                elif found.is_plain_function:
                    observing.note("synchronous", file, line, subject=found.name, home=found.home)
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
