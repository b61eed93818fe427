"""Reads what a condition asserts, in the languages whose expressions look like C's."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from couldfail.languages.tests import Strength
from couldfail.languages.trees import Node


class Claim(NamedTuple):
    """One thing that an assertion checks: a subject, what is expected of it, and how strictly."""

    subject: str
    expected: str
    strength: Strength
    tolerance: float = 0.0
    swallowed: bool = False


_SCALAR = re.compile(r"""-?\d[\w.]*|"[^"]*"|'[^']*'|true|false|null|nil|undefined|None""")
_EMPTY = ("null", "nil", "undefined", "None", '""')
_OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_SIZE = re.compile(r"len\(.*\)|.*\.(length|size|len|count)(\(\))?")
_EQUALS = re.compile(r"(?i)(deep)?equals?|eq")
_PARTS = re.compile(r"(?i)contains\w*|includes|(starts|ends)_?with|has(prefix|suffix)|(is_)?match\w*|test")
_SHAPES = re.compile(r"is_(ok|err|some)|isPresent")


def is_scalar(text: str) -> bool:
    return bool(_SCALAR.fullmatch(text))


def callee(call: Node) -> tuple[Node | None, str]:
    """What a method is called on, if anything, and the name that is called."""
    if call.kind == "method_invocation":
        return call.field("object"), call.word("name")
    function = call.field("function") if call.kind == "call_expression" else None
    if not function:
        return None, ""
    name = function.field("property") or function.field("field") or function.field("name")
    owner = function.field("object") or function.field("operand") or function.field("value")
    return owner, (name or function).text


class VariableScope:
    """The variables in scope at an assertion. One that is assigned only once is read as its value."""

    def __init__(self, bindings: Mapping[str, Node], *, has_truthiness: bool) -> None:
        self.bindings = bindings
        self.has_truthiness = has_truthiness

    def value(self, node: Node) -> str:
        text = node.plain
        return self.bindings[text].plain if text in self.bindings else text

    def values(self, nodes: list[Node]) -> str:
        return ",".join(map(self.value, nodes))

    def number(self, node: Node) -> float:
        try:
            return abs(float(re.sub(r"_|f32|f64|[fFdDL]$", "", self.value(node))))
        except ValueError:
            return 1e-9  # a named tolerance: wider than none

    def equal(self, actual: Node, expected: Node, tolerance: float = 0.0) -> Claim:
        left, right = self.value(actual), self.value(expected)
        is_itself = actual.plain == expected.plain and "(" not in actual.plain
        if is_itself or (is_scalar(left) and is_scalar(right)):
            return Claim(left, right, Strength.NONE)
        return Claim(*((right, left) if is_scalar(left) else (left, right)), Strength.EXACT, tolerance)

    def compare(self, actual: Node, operator: str, other: Node) -> Claim:
        if operator == "==":
            return self.equal(actual, other)
        left, right = self.value(actual), self.value(other)
        if is_scalar(left):
            left, right, operator = right, left, operator.translate(str.maketrans("<>", "><"))
        if is_scalar(left) or (_SIZE.fullmatch(left) and operator + right in (">=0", ">-1")):
            return Claim(left, operator + right, Strength.NONE)
        is_presence = operator == "!=" and right in _EMPTY
        return Claim(left, operator + right, Strength.SHAPE if is_presence else Strength.PARTIAL)

    def about(self, actual: Node, expected: str, strength: Strength) -> Claim:
        subject = self.value(actual)
        return Claim(subject, expected, Strength.NONE if is_scalar(actual.plain) else strength)

    def condition(self, node: Node, *, holds: bool = True) -> list[Claim]:
        """The claims made by asserting that a condition is true, or with `holds=False` that it is false."""
        inner = node.children
        if node.kind == "parenthesized_expression" and inner:
            return self.condition(inner[-1], holds=holds)
        if node.kind == "unary_expression" and node.text.startswith("!"):
            return self.condition(inner[-1], holds=not holds)
        if node.kind == "binary_expression" and len(inner) == 2:
            return self._binary(node, inner[0], inner[1], holds)
        if is_scalar(text := self.value(node)):
            # One that cannot hold marks a line that must not be reached.
            always = (text not in ("false", "0", *_EMPTY)) == holds
            return [Claim(text, "", Strength.NONE if always else Strength.EXACT)]
        if claim := self._method_call(node, holds):
            return [claim]
        is_loose = self.has_truthiness and holds
        return [Claim(text, str(holds).lower(), Strength.SHAPE if is_loose else Strength.EXACT)]

    def _method_call(self, node: Node, holds: bool) -> Claim | None:
        """A call whose name says what it checks, such as `a.equals(b)` or `result.is_ok()`."""
        owner, name = callee(node)
        operands = node.arguments if len(node.arguments) > 1 or not owner else [owner, *node.arguments]
        if len(operands) > 1 and _EQUALS.fullmatch(name):
            return self.compare(operands[0], "==" if holds else "!=", operands[1])
        if len(operands) > 1 and _PARTS.fullmatch(name):
            expected = f"{'' if holds else '!'}{name}({self.values(operands[1:])})"
            return Claim(self.value(operands[0]), expected, Strength.PARTIAL)
        if owner and _SHAPES.fullmatch(name):
            return Claim(self.value(owner), f"{'' if holds else '!'}{name}", Strength.SHAPE)
        return None

    def _binary(self, node: Node, left: Node, right: Node, holds: bool) -> list[Claim]:
        operator = node.word("operator")[:2]
        if operator in ("&&", "||"):
            parts = self.condition(left, holds=holds), self.condition(right, holds=holds)
            if (operator == "&&") == holds:
                return [*parts[0], *parts[1]]
            one, other = (max(part, key=lambda claim: claim.strength) for part in parts)
            strength = Strength.NONE if _are_opposite(left, right) else min(one.strength, other.strength)
            return [Claim(one.subject, node.plain, min(strength, Strength.PARTIAL))]
        if operator not in _OPPOSITES:
            return [Claim(self.value(left), node.plain, Strength.SHAPE)]
        operator = operator if holds else _OPPOSITES[operator]
        owner, name = callee(left)
        if name.lower() == "abs" and operator.startswith("<"):
            gap = left.arguments or (owner.children if owner else [])
            if gap and gap[0].word("operator") == "-":
                return [self.equal(gap[0].children[0], gap[0].children[-1], self.number(right))]
        return [self.compare(left, operator, right)]


def _are_opposite(one: Node, other: Node) -> bool:
    a, b = sorted((one.plain, other.plain))
    return a in (f"!{b}", f"!({b})") or (a != b and a.replace("!=", "==", 1) == b)
