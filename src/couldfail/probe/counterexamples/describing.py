"""Turns live values and parameters into parts of a program."""

from __future__ import annotations

import enum
import inspect
import math
import re
import sys
import typing

from .. import observing
from ..patches import namespace
from .programs import Node, Slot, value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

MOST_NODES, LONGEST_TEXT = 300, 2000
_CONTAINERS: dict[Any, str] = {list: "list", tuple: "tuple", set: "set"}
_SAMPLES: dict[Any, list[Any]] = {
    int: [0, 1],
    float: [0.0, 0.5],
    str: ["", "a"],
    bool: [False, True],
    list: [[]],
}
_CLOCK = ("hour", "minute", "second")
# For classes of the standard library, the attributes or the conversion that give their arguments.
_MADE_FROM: dict[str, Any] = {
    "datetime.date": ("year", "month", "day"),
    "datetime.datetime": ("year", "month", "day", *_CLOCK),
    "datetime.time": _CLOCK,
    "datetime.timedelta": ("days", "seconds"),
    "fractions.Fraction": ("numerator", "denominator"),
    "builtins.range": ("start", "stop", "step"),
    **dict.fromkeys(("decimal.Decimal", "uuid.UUID", "pathlib.PosixPath", "pathlib.PurePosixPath"), str),
    **dict.fromkeys(("collections.OrderedDict", "collections.Counter"), dict),
    **dict.fromkeys(("collections.deque", "builtins.frozenset"), list),
}


class Indescribable(Exception):
    """No program could make this value, as for a mock, a connection or something that a test defines."""


def is_of_tests(file: str) -> bool:
    return observing.is_test_file(file) or file.endswith("/conftest.py")


def name_of(thing: Any) -> Node:
    module, name = thing.__module__, thing.__qualname__
    file = namespace(sys.modules.get(module)).get("__file__") or ""
    if "<" in name or module == "__main__" or is_of_tests(file):
        raise Indescribable
    return Node("name", (module, name))


def variable_for(kind: type) -> str:
    import keyword

    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", kind.__name__).lower().strip("_")
    return "item" if keyword.iskeyword(name) else name


class Describer:
    """Knows the objects that one test's steps have made."""

    def __init__(self) -> None:
        self.steps: list[Node] = []
        self._known: dict[int, tuple[Any, int]] = {}  # each is kept alive, so that no other takes its id
        self._left = MOST_NODES

    def add_step(self, expression: Node, name: str) -> int:
        self.steps.append(Node("step", (len(self.steps), name), (expression,)))
        self._left = MOST_NODES
        return len(self.steps) - 1

    def remember(self, thing: Any, step: int) -> None:
        if type(thing).__module__ != "builtins" and not isinstance(thing, enum.Enum):
            self._known.setdefault(id(thing), (thing, step))

    def describe(self, thing: Any) -> Node:
        self._left -= 1
        kind = type(thing)
        if self._left < 0 or (kind is float and not math.isfinite(thing)):
            self._left = MOST_NODES
            raise Indescribable
        if (
            thing is None
            or kind in (bool, int, float)
            or (kind in (str, bytes) and len(thing) < LONGEST_TEXT)
        ):
            return value(thing)
        if kind in _CONTAINERS:
            items = sorted(thing, key=repr) if kind is set else thing
            return Node(_CONTAINERS[kind], None, tuple(map(self.describe, items)))
        if kind is dict:
            pairs = (Node("pair", None, tuple(map(self.describe, pair))) for pair in thing.items())
            return Node("dict", None, tuple(pairs))
        return Node("ref", self._known[id(thing)][1]) if id(thing) in self._known else self._object(thing)

    def _object(self, thing: Any) -> Node:
        kind = type(thing)
        if isinstance(thing, enum.Enum) and thing.name in kind.__members__:
            return Node("name", (kind.__module__, f"{name_of(kind).label[1]}.{thing.name}"))
        if issubclass(kind, type) or inspect.isfunction(thing) or inspect.isbuiltin(thing):
            return name_of(thing)
        if made_from := _MADE_FROM.get(f"{kind.__module__.partition('.')[0]}.{kind.__name__}"):
            return self._standard(thing, made_from)
        self.remember(thing, step := self.add_step(self.by_fields(thing), variable_for(kind)))
        return Node("ref", step)

    def _standard(self, thing: Any, made_from: Any) -> Node:
        module, name = type(thing).__module__.partition(".")[0], type(thing).__name__.replace("Posix", "")
        given = [made_from(thing)] if callable(made_from) else [getattr(thing, each) for each in made_from]
        fixed = 3 if name in ("date", "datetime") else 0  # a day is varied as a whole
        slots = [Slot(is_closed=True)] * fixed + [Slot(name)] * len(given)
        arguments = [Node("argument", slot, (self.describe(each),)) for slot, each in zip(slots, given)]
        if zone := getattr(thing, "tzinfo", None):
            if zone is not sys.modules["datetime"].timezone.utc:
                raise Indescribable
            utc = Node("name", ("datetime", "timezone.utc"))
            arguments.append(Node("argument", Slot("tzinfo", is_keyword=True), (utc,)))
        return Node("call", None, (Node("name", (module, name)), *arguments))

    def by_fields(self, thing: Any) -> Node:
        """A call that makes a dataclass, a named tuple, or a model of attrs or pydantic."""
        kind = type(thing)
        marks = ("__dataclass_fields__", "_fields", "__attrs_attrs__", "__pydantic_fields__")
        if not any(mark in namespace(each) for each in kind.__mro__ for mark in marks):
            raise Indescribable
        parameters = inspect.signature(kind).parameters.values()
        given = {each.name: getattr(thing, each.name) for each in parameters}
        return Node("call", None, (name_of(kind), *self.arguments(parameters, given, _hints(kind))))

    def arguments(
        self, parameters: Iterable[Any], given: dict[str, Any], hints: dict[str, Any]
    ) -> list[Node]:
        found: list[Node] = []
        for parameter in parameters:
            own = given[parameter.name]
            if parameter.kind is parameter.VAR_POSITIONAL:
                found += (Node("argument", Slot(), (self.describe(each),)) for each in own)
            elif parameter.kind is parameter.VAR_KEYWORD:
                found += (Node("argument", Slot(key, True, True), (self.describe(own[key]),)) for key in own)
            else:
                slot = self._slot(parameter, own, hints.get(parameter.name))
                is_default = own is parameter.default or _is_same_scalar(own, parameter.default)
                found.append(Node("argument", slot, () if is_default else (self.describe(own),)))
        return found

    def call(self, function: Any, frame_locals: dict[str, Any], skipped: int) -> list[Node]:
        parameters = list(inspect.signature(function, follow_wrapped=False).parameters.values())
        return self.arguments(parameters[skipped:], frame_locals, _hints(function))

    def _slot(self, parameter: Any, own: Any, hint: Any) -> Slot:
        is_optional = parameter.default is not parameter.empty
        options, is_closed = _allowed_by(type(own) if isinstance(own, enum.Enum) else hint)
        is_guessed = parameter.default is None and own is None and hint is None
        if is_optional and type(parameter.default) in (bool, int, float, str):
            options = [*options, parameter.default]
        elif is_guessed:
            options = ["", 0]
        elif re.search(r"\| None$|^Optional\[", str(parameter.annotation)) and None not in options:
            options = [*options, None]  # a hint that this Python cannot evaluate
        described = tuple(self.describe(each) for each in options[:20] if each != float("inf"))
        is_keyword = parameter.kind is parameter.KEYWORD_ONLY or (
            is_optional and parameter.kind is not parameter.POSITIONAL_ONLY
        )
        return Slot(parameter.name, is_keyword, is_optional, described, is_closed, is_guessed)


def _is_same_scalar(one: Any, other: Any) -> bool:
    return type(one) is type(other) and type(one) in (int, float, str) and one == other


def _hints(thing: Any) -> dict[str, Any]:
    try:
        return typing.get_type_hints(thing, include_extras=True)
    except Exception:
        return {}


def _allowed_by(hint: Any) -> tuple[list[Any], bool]:
    """Some values of a type, and whether no others are to be tried."""
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Literal:
        return list(parts), True
    if origin is typing.Annotated:  # it may hold a constraint
        return [], True
    if origin is typing.Union or type(hint).__name__ == "UnionType":
        each = [_allowed_by(part) for part in parts]
        return [option for options, _ in each for option in options], all(closed for _, closed in each)
    if hint is type(None):
        return [None], True
    if isinstance(hint, enum.EnumMeta):
        return list(hint), True
    return list(_SAMPLES.get(origin or hint, ())) if isinstance(origin or hint, type) else [], False
