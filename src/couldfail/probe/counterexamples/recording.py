"""Records, as programs, a test's calls that lead into some functions.

A program starts at the outermost call into the source, so that a helper gets only what its callers can pass.
"""

from __future__ import annotations

import dis
import inspect
import os
import sys
from functools import cache
from types import FunctionType

from .. import observing
from ..order import emit, order
from ..patches import is_class, namespace
from . import programs
from .describing import Describer, is_of_tests, name_of, variable_for
from .programs import Node

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any

MOST_STEPS, MOST_IN_A_PROGRAM, MOST_INNER, MOST_EVENTS = 80, 12, 4, 10_000
_RESUMES = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_OPERATORS = {
    **{f"__{name}__": name + "({})" for name in ("len", "str", "repr", "bool", "int", "float", "abs")},
    **{
        f"__{name}__": f"({{}} {sign} {{}})"
        for name, sign in zip(
            ("eq", "ne", "lt", "le", "gt", "ge", "add", "sub", "mul"),
            ("==", "!=", "<", "<=", ">", ">=", "+", "-", "*"),
        )
    },
    "__getitem__": "{}[{}]",
    "__contains__": "({1} in {0})",
    "__iter__": "list({})",
}


_other_files: set[str] = set()


class _Call:
    def __init__(self, step: int, *, is_inner: bool, is_private: bool) -> None:
        self.step, self.is_inner, self.is_private = step, is_inner, is_private
        self.targets: set[int] = set()
        self.has_raised = False


@cache
def _is_source(file: str) -> bool:
    return observing.is_own(file) and not is_of_tests(file)


@cache
def _targets(file: str, name: str, first_line: int) -> set[int]:
    """A function's code starts at its decorators. A target with no name is its whole file."""
    return {
        number
        for number, (path, wanted, line) in enumerate(order.record_calls)
        if path == observing.relative(file)
        and (not wanted or (wanted == name and 0 <= line - first_line < 40))
    }


@cache
def _definitions(module: str) -> dict[CodeType, tuple[FunctionType, Any, Any]]:
    """For each function that has a name in a module: itself, what that name holds, and its class if it has one."""
    members = [(each, None) for each in namespace(sys.modules[module]).values()]
    members += [(m, kind) for kind, _ in members if is_class(kind) for m in namespace(kind).values()]
    found = {}
    for member, owner in members:
        inner: Any = member.fget if type(member) is property else member
        inner = inner.__func__ if type(inner) in (classmethod, staticmethod) else inner
        while "__wrapped__" in namespace(inner) or type(inner).__name__ == "cached_property":
            inner = namespace(inner).get("__wrapped__") or inner.func
        if type(inner) is FunctionType and inner.__qualname__.count(".") == (owner is not None):
            found[inner.__code__] = inner, member, owner
    return found


class Recorder:
    def __init__(self) -> None:
        self.describer, self.events = Describer(), 0
        self.calls: list[_Call] = []
        self.stack: list[
            tuple[FrameType, _Call | None, bool]
        ] = []  # the source's frames; True for a named one
        self.suspended: dict[FrameType, tuple[_Call | None, bool]] = {}
        self._tracer = sys.gettrace()
        sys.settrace(self._on_call)

    def _on_call(self, frame: FrameType, event: str, result: Any) -> Any:
        """Unlike a profiler, a trace function hears nothing of calls into C, nor of other code's returns."""
        name = frame.f_globals.get("__file__")  # which, unlike a frame's code, no audit hook hears of
        if name in _other_files:
            return None
        if not _is_source(file := frame.f_code.co_filename):
            _other_files.update([file] * (file == name))
            return None
        self.events += 1
        if self.events > MOST_EVENTS or (len(self.calls) >= MOST_STEPS and not self.stack):
            sys.settrace(None)
            return None
        self._enter(frame)
        frame.f_trace_lines = False
        return self._on_event

    def _on_event(self, frame: FrameType, event: str, result: Any) -> Any:
        if event == "return" and self.stack and self.stack[-1][0] is frame:
            call = self.stack.pop()[1]
            if call and not frame.f_code.co_flags & _RESUMES:
                last = dis.opname[frame.f_code.co_code[frame.f_lasti]]
                call.has_raised = result is None and "RETURN" not in last
                if not call.is_inner:
                    self.describer.remember(result, call.step)
        return self._on_event

    def _enter(self, frame: FrameType) -> None:
        code = frame.f_code
        targets = _targets(code.co_filename, code.co_name, code.co_firstlineno)
        call, is_named = self.suspended.get(frame) or self._begin(frame, targets)
        if code.co_flags & _RESUMES:
            self.suspended[frame] = call, is_named
        self.stack.append((frame, call, is_named))
        for _, each, _ in self.stack if targets else ():
            each.targets.update(targets) if each else None

    def _begin(self, frame: FrameType, targets: set[int]) -> tuple[_Call | None, bool]:
        is_inner = any(is_named for _, _, is_named in self.stack)
        has_enough = is_inner and sum(c.is_inner and c.targets >= targets for c in self.calls) >= MOST_INNER
        if (is_inner and not targets) or has_enough or len(self.calls) >= MOST_STEPS:
            return None, True
        try:
            found = _definitions(frame.f_globals["__name__"]).get(frame.f_code)
            if not found:
                return None, _is_called_by_a_library(frame)
            if found[0] is found[1] and _is_called_by_a_library(frame):
                return None, True  # a framework may check the arguments first
            step = self._step(*found, frame.f_locals, is_inner)
        except Exception:
            return None, True
        is_private = any(part[0] == "_" and part[-2:] != "__" for part in found[0].__qualname__.split("."))
        self.calls.append(_Call(step, is_inner=is_inner, is_private=is_private))
        return self.calls[-1], True

    def _step(self, function: Any, member: Any, owner: Any, given: dict[str, Any], is_inner: bool) -> int:
        describer, name = self.describer, function.__name__
        if owner is None or (type(member) is staticmethod and name != "__new__"):
            expression = Node("call", None, (name_of(function), *describer.call(function, given, 0)))
        else:
            first = given[function.__code__.co_varnames[0]]
            if name in ("__init__", "__new__", "__post_init__"):
                return self._construction(function, first, given, is_inner)
            expression = self._on_receiver(function, member, describer.describe(first), given)
        if inspect.iscoroutinefunction(function):
            expression = Node("form", "{}({})", (Node("name", ("", "asyncio.run")), expression))
        return describer.add_step(expression, "result")

    def _construction(self, function: Any, first: Any, given: dict[str, Any], is_inner: bool) -> int:
        describer, kind = self.describer, first if is_class(first) else type(first)
        if function.__name__ == "__post_init__":
            made = describer.by_fields(first)
        else:
            made = Node("call", None, (name_of(kind), *describer.call(function, given, 1)))
        step = describer.add_step(made, variable_for(kind))
        if not is_inner and not is_class(first):
            describer.remember(first, step)
        return step

    def _on_receiver(self, function: Any, member: Any, receiver: Node, given: dict[str, Any]) -> Node:
        attribute = Node("form", "{}." + function.__name__, (receiver,))
        if type(member).__name__.endswith("property"):
            return attribute
        arguments = self.describer.call(function, given, 1)
        if function.__name__ in _OPERATORS and all(each.items for each in arguments):
            return Node("form", _OPERATORS[function.__name__], (receiver, *arguments))
        return Node("call", None, (receiver if function.__name__ == "__call__" else attribute, *arguments))

    def finish(self, test: str) -> None:
        sys.settrace(self._tracer)
        left_out = {call.step for call in self.calls if call.is_inner or call.has_raised}
        targets = {call.step: call.targets for call in self.calls}
        for call in self.calls:
            steps = self._leading_to(call.step, left_out)
            reached = {target for step in steps for target in targets.get(step.label[0], ())}
            if reached and len(steps) <= MOST_IN_A_PROGRAM:
                program = Node("program", None, tuple(steps))
                seed = {"test": test, "program": programs.dumps(program), "set_up": _set_up(program)}
                seed_flags = {"is_inner": call.is_inner, "is_private": call.is_private}
                emit("call", seed={**seed, **seed_flags, "targets": sorted(reached)})

    def _leading_to(self, last: int, left_out: set[int]) -> list[Node]:
        """A step, after those that made or used its objects."""
        steps = self.describer.steps
        chosen, needed = [steps[last]], set(programs.refs(steps[last]))
        for number in reversed(range(last)):
            uses = set(programs.refs(steps[number]))
            is_spare = number not in left_out and len(chosen) < MOST_IN_A_PROGRAM - 3
            if number in needed or (uses & needed and is_spare):
                chosen.append(steps[number])
                needed |= uses
        return chosen[::-1]


def _is_called_by_a_library(frame: FrameType) -> bool:
    file = frame.f_back.f_code.co_filename if frame.f_back else ""
    return "/site-packages/" in file and "/_pytest/" not in file


def _set_up(program: Node) -> list[str]:
    """The lines after which a program's imports work, from the top of the repository."""
    roots = set()
    for module, _ in programs.imported(
        " ".join(programs.source(n, {}) for _, n, _ in programs.walk(program) if n.kind == "name")
    ):
        if _is_source(file := namespace(sys.modules.get(module)).get("__file__") or ""):
            depth = module.count(".") + 1 + file.endswith("/__init__.py")
            roots.add("/".join(observing.relative(file).split("/")[:-depth]) or ".")
    lines = [f"sys.path.insert(0, {root!r})" for root in sorted(roots)]
    if "django.apps" in sys.modules and (settings := os.environ.get("DJANGO_SETTINGS_MODULE")):
        lines += [f"import django, os; os.environ['DJANGO_SETTINGS_MODULE'] = {settings!r}", "django.setup()"]
    return lines
