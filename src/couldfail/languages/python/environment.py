"""Recognises conditions on the platform, the Python version or `__main__`, whose value no test can choose."""

import ast
import operator
import re
from collections.abc import Callable
from typing import Any

from couldfail.languages.platforms import SYSTEMS
from couldfail.languages.python.assertions import text
from couldfail.languages.python.source import dotted, last_name

_NEVER = re.compile(r"(\w+\.)?TYPE_CHECKING|__name__ == '__main__'|'__main__' == __name__")
_PLATFORM = re.compile(
    r"\b(sys\.(version_info|platform|implementation)|os\.name|platform\.(system|machine|python_\w+))\b"
)
# A project's own name for a platform that tests do not run on.
_ELSEWHERE = re.compile(
    r"(\w+\.)?_?((IS_|ON_)?(WINDOWS|WIN32|PYPY|PY2)|IS_WIN|(is|on)_(windows|pypy)(\(\))?)"
)
# What each expression may be under test. The versions are the oldest that can be run, and one far ahead.
_VALUES: dict[str, tuple[object, ...]] = {
    "sys.platform": SYSTEMS,
    "platform.system()": tuple(system.title() for system in SYSTEMS),
    "os.name": ("posix",),
    "sys.version_info": ((3, 9, 0), (3, 99, 0)),
}
_COMPARISONS: dict[type[ast.cmpop], Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda one, many: one in many,
    ast.NotIn: lambda one, many: one not in many,
}


def forced_values(condition: ast.expr) -> set[bool]:
    """The values that the environment may force on a condition, whatever a test passes in."""
    match condition:
        case ast.UnaryOp(op=ast.Not()):
            return {not value for value in forced_values(condition.operand)}
        case ast.BoolOp():
            parts = [forced_values(value) for value in condition.values]
            decisive = isinstance(condition.op, ast.Or)  # one operand with this value settles the whole
            if {decisive} in parts:
                return {decisive}
            return {decisive for part in parts if decisive in part} | (
                set.intersection(*parts) & {not decisive}
            )
    if _NEVER.fullmatch(written := text(condition)) or _ELSEWHERE.fullmatch(written):
        return {False}
    if not _PLATFORM.search(written):
        return set()
    try:
        return _evaluated(condition)
    except (KeyError, TypeError, ValueError):
        return {True, False}


def _evaluated(condition: ast.expr) -> set[bool]:
    match condition:
        case ast.Compare(left=left, ops=[comparison], comparators=[right]):
            compare, literal = _COMPARISONS[type(comparison)], ast.literal_eval(right)
            return {compare(value, literal) for value in _VALUES[text(left)]}
        case ast.Call(args=[start]) if last_name(condition) == "startswith":
            values = _VALUES[dotted(condition).removesuffix(".startswith")]
            return {str(value).startswith(ast.literal_eval(start)) for value in values}
    return {True, False}
