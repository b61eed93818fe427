"""Reads one Python assertion: what it looks at, what it expects, and how much it rules out."""

import ast
import re
from collections.abc import Callable
from typing import NamedTuple

from couldfail.languages.python.source import dotted, last_name, walk
from couldfail.languages.tests import Strength


class AstClaim(NamedTuple):
    subject: ast.AST
    expected: ast.AST | None
    strength: Strength
    tolerance: float = 0.0


Resolve = Callable[[ast.expr], ast.expr]  # a variable -> the expression that it was assigned

_EQUAL = re.compile(r"assert(\w*Equals?|Is|_\w*equal|_allclose|_close|_match|ListEqual)")
_COMPARISONS: dict[str, ast.cmpop] = {
    "assertNotEqual": ast.NotEq(),
    "assertNotAlmostEqual": ast.NotEq(),
    "assertIsNot": ast.IsNot(),
    "assertIn": ast.In(),
    "assertNotIn": ast.NotIn(),
    "assertGreater": ast.Gt(),
    "assertGreaterEqual": ast.GtE(),
    "assertLess": ast.Lt(),
    "assertLessEqual": ast.LtE(),
}
_EXPECTS_ERROR = re.compile(r"raises|warns|deprecated_call|assert(Raises|Warns|Logs|NoLogs|NumQueries)\w*")
_SHAPES = frozenset({"isinstance", "callable", "hasattr", "bool", "len", "type"})


def text(node: ast.AST | None) -> str:
    try:
        return ast.unparse(node) if node else ""
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):  # syntax newer than ours
        return ast.dump(node) if node else ""


def of_statement(node: ast.AST, resolve: Resolve) -> AstClaim | None:
    match node:
        case ast.Assert():
            return _of_condition(node.test, resolve)
        case ast.Expr(value=ast.Call() as call) | ast.Expr(value=ast.Await(value=ast.Call() as call)):
            return _of_call(call, resolve)
        case ast.With() | ast.AsyncWith():
            for item in node.items:
                manager = item.context_expr
                if isinstance(manager, ast.Call) and _EXPECTS_ERROR.fullmatch(last_name(manager)):
                    last = node.body[-1]
                    return _of_error(getattr(last, "value", None) or last, manager)
        case ast.If(body=[ast.Raise(exc=ast.expr() as error)]) if last_name(error) == "AssertionError":
            return AstClaim(node.test, None, Strength.EXACT)
    return None


def _of_error(subject: ast.AST, call: ast.Call) -> AstClaim:
    kind = call.args[0] if call.args else None
    has_pattern = "Regex" in last_name(call) or any(word.arg == "match" for word in call.keywords)
    if kind and last_name(kind) in ("Exception", "BaseException") and not has_pattern:
        return AstClaim(subject, kind, Strength.SHAPE)
    patterns = [word.value for word in call.keywords if word.arg == "match"]
    patterns += call.args[1:2] if "Regex" in last_name(call) else []
    is_exact = has_pattern and not isinstance(kind, ast.Tuple)
    # A second type that is let through counts as a tolerance.
    slack = len(kind.elts) - 1.0 if isinstance(kind, ast.Tuple) else 0.0
    expected = ast.Tuple([*call.args[:1], *patterns], ast.Load())
    return AstClaim(subject, expected, Strength.EXACT if is_exact else Strength.PARTIAL, slack)


def _of_call(call: ast.Call, resolve: Resolve) -> AstClaim | None:
    name, args = last_name(call), call.args
    if name == "fail":
        return AstClaim(call, None, Strength.EXACT)
    if _EXPECTS_ERROR.fullmatch(name) and len(args) > 1:
        skip = 2 if "Regex" in name else 1
        run = ast.Call(args[skip], args[skip + 1 :], []) if len(args) > skip else call
        return _of_error(run, call)
    if name.startswith(("assert_called", "assert_awaited", "assert_any_", "assert_has_", "assert_not_")):
        strength = Strength.EXACT if name.endswith("_with") or "_not_" in name else Strength.PARTIAL
        return AstClaim(
            getattr(call.func, "value", call),
            ast.Tuple([*args, *(k.value for k in call.keywords)], ast.Load()),
            strength,
        )
    return _of_assert_method(call, resolve) if name.startswith("assert") else None


def _of_assert_method(call: ast.Call, resolve: Resolve) -> AstClaim:
    """unittest's `assertEqual`, NumPy's `assert_allclose`, and others of that form."""
    name, args = last_name(call), call.args
    if condition := _as_condition(name, args):
        return _of_condition(condition, resolve)
    if _EQUAL.fullmatch(name) and len(args) > 1:
        claim = _of_equality(args[0], args[1], resolve)
        is_inexact = "lmost" in name or "close" in name
        return claim._replace(tolerance=_tolerance(call, resolve)) if is_inexact else claim
    strength = (
        Strength.SHAPE if "IsInstance" in name else Strength.PARTIAL if "Regex" in name else Strength.EXACT
    )
    return AstClaim(resolve(args[0]) if args else call, ast.Tuple(args[1:], ast.Load()), strength)


def _as_condition(name: str, args: list[ast.expr]) -> ast.expr | None:
    """The condition of the plain `assert` that means the same, as `a in b` for `assertIn(a, b)`."""
    if name in _COMPARISONS and len(args) > 1:
        return ast.Compare(args[0], [_COMPARISONS[name]], [args[1]])
    if args and name in ("assertTrue", "assert_"):
        return args[0]
    if args and name == "assertFalse":
        return ast.UnaryOp(ast.Not(), args[0])
    if args and name in ("assertIsNone", "assertIsNotNone"):
        operator = ast.Is() if name == "assertIsNone" else ast.IsNot()
        return ast.Compare(args[0], [operator], [ast.Constant(None)])
    return None


def is_literal(node: ast.AST) -> bool:
    plain = (ast.Constant, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.UnaryOp, ast.BinOp)
    return all(isinstance(part, plain) for part in walk(node) if isinstance(part, ast.expr))


def _of_condition(test: ast.expr, resolve: Resolve) -> AstClaim:
    test = resolve(test) if isinstance(resolve(test), ast.Compare | ast.Constant) else test
    match test:
        case ast.Constant(value=False | 0):
            return AstClaim(test, None, Strength.EXACT)  # marks a line that must not be reached
        case (
            ast.Constant()
            | ast.Tuple(elts=[_, *_])
            | ast.List(elts=[_, *_])
            | ast.Lambda()
            | ast.GeneratorExp()
        ):
            return AstClaim(test, None, Strength.NONE)
        case ast.BoolOp(op=ast.Or()):
            parts = [_of_condition(value, resolve) for value in test.values]
            weakest = Strength.NONE if _covers_all(test) else min(part.strength for part in parts)
            return AstClaim(parts[0].subject, test, min(weakest, Strength.PARTIAL))
        case ast.BoolOp():
            parts = [_of_condition(value, resolve) for value in test.values]
            return max(parts, key=lambda part: part.strength)._replace(expected=test)
        case ast.Compare(ops=[ast.Eq() | ast.Is()] | [ast.Eq(), ast.Eq()]):
            return _of_equality(test.left, test.comparators[0], resolve)
        case ast.Compare():
            return _of_comparison(test, resolve)
        case ast.Call() if last_name(test) in ("isclose", "allclose") and len(test.args) > 1:
            return _of_equality(test.args[0], test.args[1], resolve)._replace(
                tolerance=_tolerance(test, resolve)
            )
        case ast.Call(args=[first, *rest]) if last_name(test) in _SHAPES:
            is_vacuous = bool(rest) and last_name(rest[0]) == "object"
            return AstClaim(resolve(first), test, Strength.NONE if is_vacuous else Strength.SHAPE)
        case ast.Call(func=ast.Attribute(attr="startswith" | "endswith", value=value)):
            return AstClaim(resolve(value), test, Strength.PARTIAL)
        case ast.UnaryOp(op=ast.Not()):
            return AstClaim(resolve(test.operand), ast.Constant(False), Strength.EXACT)
    # For a predicate, being true is all there is to say.
    return AstClaim(resolve(test), ast.Constant(True), Strength.SHAPE)


def _covers_all(test: ast.BoolOp) -> bool:
    """`x or not x`, and its like."""
    written = {text(value) for value in test.values}
    opposites = ((" is not ", " is "), (" != ", " == "), (" not in ", " in "))
    return any(
        f"not {one}" in written or any(a in one and one.replace(a, b) in written for a, b in opposites)
        for one in written
    )


def _of_equality(left: ast.expr, right: ast.expr, resolve: Resolve) -> AstClaim:
    if isinstance(left, ast.Name | ast.Constant) and text(left) == text(right):
        return AstClaim(left, right, Strength.NONE)
    left, right = resolve(left), resolve(right)
    if (is_literal(left) and not is_literal(right)) or last_name(left) == "approx":
        left, right = right, left
    if (is_literal(left) and is_literal(right)) or last_name(right) == "ANY":
        return AstClaim(left, right, Strength.NONE)
    if isinstance(right, ast.Call) and last_name(right) == "approx" and right.args:
        return AstClaim(left, resolve(right.args[0]), Strength.EXACT, _tolerance(right, resolve))
    if isinstance(left, ast.Call) and dotted(left) == "round" and left.args:
        digits = _number(left.args[1], resolve) if len(left.args) > 1 else 0
        return AstClaim(resolve(left.args[0]), right, Strength.EXACT, 0.5 * 10.0 ** -min(digits or 0, 300))
    return AstClaim(left, right, Strength.EXACT)


def _of_comparison(test: ast.Compare, resolve: Resolve) -> AstClaim:
    left, operator, right = resolve(test.left), test.ops[0], resolve(test.comparators[0])
    match left, operator:
        case ast.Call(func=ast.Name(id="abs"), args=[ast.BinOp(op=ast.Sub()) as gap]), ast.Lt() | ast.LtE():
            return _of_equality(gap.left, gap.right, resolve)._replace(
                tolerance=_number(right, resolve) or 1e-9
            )
    is_count = dotted(left) in ("len", "abs") and isinstance(left, ast.Call)
    bound = _number(right, resolve)
    always = is_count and len(test.ops) == 1 and (type(operator), bound) in ((ast.GtE, 0), (ast.Gt, -1))
    either_way = isinstance(operator, ast.In) and text(right)[1:-1] in ("True, False", "False, True")
    if always or either_way or all(is_literal(resolve(part)) for part in (left, *test.comparators)):
        return AstClaim(left, test, Strength.NONE)
    if isinstance(operator, ast.IsNot | ast.NotEq) and text(right) in ("None", "''", "[]", "{}"):
        return AstClaim(left, test, Strength.SHAPE)
    subject = right if is_literal(left) else left
    others = ast.Tuple(
        [ast.Name(type(operator).__name__), left if is_literal(left) else right, *test.comparators[1:]],
        ast.Load(),
    )
    slack = (
        len(right.elts) - 1.0
        if isinstance(operator, ast.In) and isinstance(right, ast.Tuple | ast.List | ast.Set)
        else 0.0
    )
    return AstClaim(subject, others, Strength.PARTIAL, slack)


def _number(node: ast.expr, resolve: Resolve) -> float | None:
    try:
        value = ast.literal_eval(resolve(node))
        return float(value) if isinstance(value, int | float) else None
    except (OverflowError, SyntaxError, TypeError, ValueError):
        return None


def _tolerance(call: ast.Call, resolve: Resolve) -> float:
    """Roughly how far off a value may be. Only the order of two tolerances matters."""
    given = {word.arg: _number(word.value, resolve) for word in call.keywords}
    is_approx = last_name(call) == "approx"
    positional = call.args[1 if is_approx else 2 :]
    if positional:
        given["places" if "lmost" in last_name(call) else "rel"] = _number(positional[0], resolve)
    size = abs(_number(call.args[0 if is_approx else 1], resolve) or 1) if call.args else 1
    widths = []
    for name, value in given.items():
        if value is not None and name in ("places", "decimal"):
            widths.append(0.5 * 10.0 ** -max(min(value, 300), -300))
        elif value is not None and name:
            widths.append(value * size if name.startswith("r") else value)
    return max(widths, default=1e-6 * size if is_approx else 5e-8)
