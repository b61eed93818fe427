"""What a caller can see of a result, as expressions with plain values.

Private state is left out, as a refactor may change it.
"""

from __future__ import annotations

import enum
import linecache
import math
import re
from itertools import islice

from ..patches import inherited, namespace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

MOST_ITEMS, MOST_MEMBERS, DEEPEST = 1000, 12, 3
_SCALARS = (type(None), bool, int, float, str, bytes)
_MISTAKES = (TypeError, AttributeError, NameError, LookupError, ArithmeticError, StopIteration)
_BY_TEXT = ("decimal", "datetime", "fractions", "pathlib", "uuid")


def observe(thing: Any, form: str = "{}", depth: int = DEEPEST) -> Iterator[tuple[str, Any]]:
    """Each observation's template and value, the most direct first."""
    kind = type(thing)
    if _is_plain(thing):
        yield form, thing
    elif isinstance(thing, enum.Enum):
        yield f"{form}.name", thing.name
    elif kind.__module__.partition(".")[0] in _BY_TEXT:
        yield (
            f"str({form})",
            str(thing.normalize() + 0 if kind.__name__ == "Decimal" and not depth else thing),
        )
    elif depth:
        yield from _of_collection(thing, form, depth - 1)
        yield from _of_object(thing, form, depth - 1) if kind.__module__ != "builtins" else ()
    if kind in (list, tuple) and _is_plain(thing):
        yield f"list({form})", list(thing)  # should the other version give an iterator
    yield f"{form} is None", thing is None


def _of_collection(thing: Any, form: str, depth: int) -> Iterator[tuple[str, Any]]:
    if isinstance(thing, (set, frozenset)):
        if len(set(map(type, thing)) | {type(next(iter(thing), 0))}) == 1 and all(
            type(e) in (int, str) for e in thing
        ):
            yield f"sorted({form})", sorted(thing)
        yield f"len({form})", len(thing)
    elif isinstance(thing, dict):
        if _is_plain(dict(thing)):
            yield f"dict({form})", dict(thing)
        yield f"len({form})", len(thing)
        for key in islice((key for key in thing if type(key) in (int, str)), MOST_MEMBERS):
            yield from observe(thing[key], form + f"[{key!r}]".replace("{", "{{").replace("}", "}}"), depth)
    elif isinstance(thing, (list, tuple)) or hasattr(type(thing), "__next__"):
        items = list(islice(thing, MOST_ITEMS + 1))
        listed = form if isinstance(thing, (list, tuple)) else f"list({form})"
        if len(items) > MOST_ITEMS:
            return
        if _is_plain(items):
            yield f"list({form})", items
            return
        yield f"len({listed})", len(items)
        for index, item in enumerate(items[:MOST_MEMBERS]):
            is_next = not index and listed != form
            yield from observe(item, f"next({form})" if is_next else f"{listed}[{index}]", depth)


def _of_object(thing: Any, form: str, depth: int) -> Iterator[tuple[str, Any]]:
    classes = type(thing).__mro__
    names = [*namespace(thing), *getattr(thing, "_fields", ())]
    names += (
        name
        for each in classes
        for name, member in namespace(each).items()
        if type(member).__name__ in ("property", "member_descriptor")
    )
    for name in islice((name for name in dict.fromkeys(names) if name[0] != "_"), MOST_MEMBERS):
        try:
            member = getattr(thing, name)
        except Exception:
            continue
        yield from () if callable(member) else observe(member, f"{form}.{name}", depth)
    for name, convert in (("str", str), ("len", len)):
        if type(inherited(classes, f"__{name}__")).__name__ == "function" or (
            name == "str" and isinstance(thing, str)
        ):
            yield f"{name}({form})", str.__str__(str(thing)) + "" if name == "str" else convert(thing)


def _is_plain(thing: Any, depth: int = 6) -> bool:
    kind = type(thing)
    if kind in (list, tuple, dict):
        parts = [*thing, *thing.values()] if kind is dict else thing
        return depth > 0 and len(thing) <= MOST_ITEMS and all(_is_plain(each, depth - 1) for each in parts)
    if kind in (str, bytes):
        return len(thing) < 10 * MOST_ITEMS and (kind is bytes or " at 0x" not in thing)
    return (
        kind in _SCALARS
        and (kind is not float or math.isfinite(thing))
        and (kind is not int or thing.bit_length() < 4000)
    )


def are_alike(one: Any, other: Any) -> bool:
    """Equality, which forgives the last digits of a float."""
    if type(one) is type(other) and type(one) in (list, tuple):
        return len(one) == len(other) and all(map(are_alike, one, other))
    if type(one) is type(other) is dict:
        return one.keys() == other.keys() and all(are_alike(one[key], other[key]) for key in one)
    if {type(one), type(other)} in ({float}, {float, int}) and max(abs(one), abs(other)) < 1e300:
        return math.isclose(one, other, rel_tol=1e-9, abs_tol=1e-12)
    return bool(one == other)


def is_crash(error: BaseException) -> bool:
    """Whether it is a programming error, and not one that some `raise` meant."""
    step = error.__traceback__
    while step and step.tb_next:
        step = step.tb_next
    line = linecache.getline(step.tb_frame.f_code.co_filename, step.tb_lineno) if step else ""
    is_mistake = isinstance(error, _MISTAKES) or (
        type(error) is ValueError and re.search("empty|unpack", str(error))
    )
    return bool(is_mistake) and not re.search(r"(^|:)\s*raise\b", line)
