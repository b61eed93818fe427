"""Works out what the real object behind a mock would allow, without calling or creating anything."""

from __future__ import annotations

import dis
import inspect
import sys
from types import FunctionType, MethodType

from . import observing, patches
from .patches import MISSING, inherited, is_class, is_module, namespace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    Call = tuple[int, list[str]]  # how many positional arguments (-1 if unknown), and which keywords

# What these offer depends on the platform, which a test may be pretending to be.
_BY_PLATFORM = frozenset(
    {
        "os",
        "sys",
        "ctypes",
        "subprocess",
        "signal",
        "socket",
        "select",
        "asyncio",
        "time",
        "errno",
        "resource",
    }
)
_SETS_ANYTHING = frozenset({"setattr", "__setattr__", "__dict__", "vars"})


class Misfit(Exception):
    """The real object would refuse this use."""


class Real:
    """A real object, or with `is_instance` any instance of a real class. A method has one argument `bound`."""

    def __init__(self, value: Any, *, is_instance: bool = False, bound: int = 0) -> None:
        self.value, self.is_instance, self.bound = value, is_instance, bound
        self.owner: Real | None = None

    @property
    def named(self) -> Any:
        """The module, class or function that names it."""
        value = self.value
        return value if is_module(value) or is_class(value) or type(value) is FunctionType else type(value)

    @property
    def name(self) -> str:
        return str(self.named.__name__ if is_module(self.named) else self.named.__qualname__)

    @property
    def home(self) -> str:
        """The project's file that defines it, or else the name of its module."""
        module = str(self.named.__name__ if is_module(self.named) else self.named.__module__)
        file = namespace(sys.modules.get(module)).get("__file__") or ""
        return observing.relative(file) if observing.is_own(file) else module

    @property
    def is_async(self) -> bool:
        return not self.is_instance and inspect.iscoroutinefunction(self.value)

    @property
    def is_plain_function(self) -> bool:
        return type(self.value) is FunctionType and "__wrapped__" not in namespace(self.value)

    def member(self, name: str, *, is_called: bool) -> Real | None:
        """None if it cannot be told what the attribute is."""
        value = self.value
        own = MISSING if self.is_instance or is_class(value) else namespace(value).get(name, MISSING)
        if _unpatched(own) is not MISSING:
            return of(own)
        if is_module(value):
            self._require_open_module(name)
            return None
        kind = value if is_class(value) else type(value)
        through_class = is_class(value) and not self.is_instance
        if (found := _unpatched(inherited(kind.__mro__, name))) is MISSING:
            if self._may_have(kind, name, is_called) or (through_class and _has_own_metaclass(kind, name)):
                return None
            raise Misfit(f"{self.name} has no attribute {name!r}")
        if (member := of(found, through_instance=not through_class)) and not through_class:
            member.owner = self
        return member

    def _require_open_module(self, name: str) -> None:
        """Raise, unless the module may have an attribute that it does not show here."""
        is_open = "__getattr__" in namespace(self.value) or type(self.value) is not type(sys)
        if not (is_open or self.name in _BY_PLATFORM or name.startswith("__") or hasattr(_builtins, name)):
            raise Misfit(f"{self.name} has no attribute {name!r}")

    def _may_have(self, kind: type, name: str, is_called: bool) -> bool:
        """Whether an attribute that the class lacks could be there all the same."""
        is_closed = hasattr(kind, "__dataclass_fields__") or inherited(kind.__mro__, "__dict__") is MISSING
        if not (is_called or is_closed) or kind is object or namespace(kind).get("_is_protocol"):
            return True  # other code may add data to an instance
        family = [*kind.__mro__, *(_subclasses(kind) if self.is_instance else ())]
        return any(_may_set(each, name) for each in family if not is_test_code(each))

    def result(self, call: Call | None) -> Real | None:
        """What a call gives. Without `call`, its arguments are not checked."""
        value = self.value
        if self.is_instance:
            return None
        if is_class(value):
            is_plain = type(value).__call__ is type.__call__ and value.__new__ is object.__new__
            if is_plain and call:
                _bind(self.name, _unpatched(inherited(value.__mro__, "__init__")), 1, call)
            return Real(value, is_instance=True) if is_plain else None
        if type(value) is not FunctionType:
            return None
        if call:
            _bind(self.name, value, self.bound, call)
        if self.owner and _returns_self(value):
            return self.owner
        returned = None if hasattr(value, "__wrapped__") else value.__annotations__.get("return")
        returned = value.__globals__.get(returned) if isinstance(returned, str) else returned
        return instance_of(returned)


_builtins = sys.modules["builtins"]


def _unpatched(value: Any) -> Any:
    return patch.original if (patch := patches.replaced_by(value)) else value


def of(value: Any, *, through_instance: bool = False) -> Real | None:
    """What an attribute with this value gives. None for a property, or for another stand-in."""
    value = _unpatched(value)
    if value is MISSING or value is None or is_double(value):
        return None
    if type(value) in (staticmethod, classmethod, MethodType):
        return Real(value.__func__, bound=int(type(value) is not staticmethod))
    if type(value) is FunctionType:
        return Real(value, bound=int(through_instance))
    return None if hasattr(type(value), "__get__") else Real(value)


def instance_of(kind: Any) -> Real | None:
    kind = _unpatched(kind)
    is_telling = is_class(kind) and kind.__module__ not in ("builtins", "typing", "collections.abc")
    return Real(kind, is_instance=True) if is_telling and not is_test_code(kind) else None


def is_mock(value: Any) -> bool:
    return "_mock_new_parent" in namespace(value)


def is_test_code(definition: Any) -> bool:
    """Whether a class or a function comes from a test file."""
    module = sys.modules.get(
        namespace(definition).get("__module__") if is_class(definition) else definition.__module__
    )
    return observing.is_test_file(namespace(module).get("__file__") or "")


def is_double(value: Any) -> bool:
    """Whether it is a mock, or something that a test defines."""
    if is_mock(value) or type(value).__name__ == "SimpleNamespace":
        return True
    return is_test_code(value if is_class(value) or type(value) is FunctionType else type(value))


def _has_own_metaclass(kind: type, name: str) -> bool:
    return any(inherited(type(kind).__mro__, each) is not MISSING for each in (name, "__getattr__"))


def _subclasses(kind: type) -> Iterator[type]:
    direct: list[type] = type.__subclasses__(kind)
    for each in direct:
        yield each
        yield from _subclasses(each)


def _may_set(kind: type, name: str) -> bool:
    own = namespace(kind)
    if own.get(name, MISSING) is not MISSING and _unpatched(own[name]) is not MISSING:
        return True
    if "__getattr__" in own or type(own.get("__getattribute__")) is FunctionType:
        return True
    if name in own.get("__annotations__", ()) or name in own.get("__dataclass_fields__", ()):
        return True
    for member in own.values():
        code = inspect.unwrap(member).__code__ if type(member) is FunctionType else None
        if code and not _SETS_ANYTHING.isdisjoint(code.co_names):
            return True
        steps = dis.get_instructions(code) if code and name in code.co_names else ()
        if any(step.opname == "STORE_ATTR" and step.argval == name for step in steps):
            return True
    return False


def _returns_self(function: FunctionType) -> bool:
    code = function.__code__
    steps = list(dis.get_instructions(code))
    before = [steps[index - 1] for index, step in enumerate(steps) if step.opname == "RETURN_VALUE"]
    return bool(before and code.co_argcount) and all(
        step.opname.startswith("LOAD_FAST") and step.argval == code.co_varnames[0] for step in before
    )


def _bind(name: str, function: Any, bound: int, call: Call) -> None:
    """A decorator may add or take arguments, so it is the outermost function that counts."""
    if type(function) is not FunctionType or "__signature__" in namespace(function):
        return
    signature = inspect.signature(function, follow_wrapped=False)
    positional, keywords = call
    named = dict.fromkeys(keyword for keyword in keywords if keyword != "**")
    given = [None] * (bound + max(positional, 0))
    try:
        signature.bind_partial(*given, **named)  # its complaint is the more exact
        if positional >= 0 and "**" not in keywords:
            signature.bind(*given, **named)
    except TypeError as error:
        parameters = ", ".join(list(signature.parameters)[bound:])
        raise Misfit(f"{name}({parameters}): {error}") from None
