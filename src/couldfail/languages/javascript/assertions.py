"""Reads one assertion of `expect`, chai, should.js, `assert` or supertest."""

import re

from couldfail.languages.conditions import Claim, VariableScope, callee
from couldfail.languages.reader import CHECKS
from couldfail.languages.tests import Strength
from couldfail.languages.trees import Node

FUNCTIONS = ("arrow_function", "function_expression", "generator_function")

# Matchers, in lower case and without a leading `toBe` or `to`.
_EQUAL = re.compile(r"|is|same|eq|eql|(deep)?(strict)?equals?|exactly")
_CLOSE = re.compile(r"closeto|approximately")
_VALUES = {"null": "null", "undefined": "undefined", "true": "true", "false": "false", "falsy": "false"}
_SHAPE = re.compile(
    r"truthy|ok|defined|exists?|an?|instanceof|typeof|is(array|object|string|number|function|defined)"
)
_BOUNDS = {
    **dict.fromkeys(("greaterthan", "above", "gt", "isabove"), ">"),
    **dict.fromkeys(("greaterthanorequal", "least", "gte", "isatleast"), ">="),
    **dict.fromkeys(("lessthan", "below", "lt", "isbelow"), "<"),
    **dict.fromkeys(("lessthanorequal", "most", "lte", "isatmost"), "<="),
}
_PARTIAL = re.compile(
    r"(contain|include|startwith|endwith)\w*|match(es|object)?|(have)?property|(havebeen)?called|oneof|within|string"
)
_THROWS = re.compile(r"throws?(error|async)?|rejects|rejected(with)?")
_PROPERTIES = re.compile(r"true|false|null|undefined|ok|exist|empty|NaN|called\w*|rejected|fulfilled")
_ASSERT = re.compile(r"(\w+\.)?(assert|should)(\.strict)?|t")
_IMPORTED = re.compile(r"ok|(not)?(deep|Deep)?([sS]trict)?[eE]qual|throws|rejects")
_CONTEXT = re.compile(r"test|plan|end|skip|todo|log|diagnostic|before\w*|after\w*|teardown|timeout|pass")


def chain(site: Node) -> tuple[list[tuple[str, list[Node] | None]], Node]:
    """The words that follow a node, each with its arguments if it is called; and the whole chain."""
    words: list[tuple[str, list[Node] | None]] = []
    while (outer := site.parent) and outer.start == site.start:
        if outer.kind == "member_expression":
            words.append((outer.word("property"), None))
        elif outer.kind == "call_expression" and words:
            words[-1] = words[-1][0], outer.arguments
        else:
            break
        site = outer
    return words, site


def claims(site: Node, scope: VariableScope) -> list[Claim]:
    if site.kind == "member_expression":
        actual = site.field("object") if site.text.endswith("should") else None
        return _fluent(site, actual, scope) if actual else []
    owner, name = callee(site)
    given = site.arguments
    if (name == "expect" and (not owner or owner.text == "chai")) or (name == "soft" and owner):
        return _fluent(site, given[0], scope) if given else []
    if owner and owner.text == "expect" and name in ("element", "poll"):
        return _fluent(site, given[0], scope) if given else []
    if owner and name == "expect":
        return _response(owner, given, scope)
    if not owner and name == "assert":
        return scope.condition(given[0]) if given else []
    if _is_classic(owner, name):
        return _classic(site, name, given, scope)
    if not owner and (CHECKS.fullmatch(name) or name == "fail"):
        return [Claim(scope.values(given[:1]), f"{name}({scope.values(given[1:])})", Strength.EXACT)]
    return []


def _is_classic(owner: Node | None, name: str) -> bool:
    """Whether a call has the form `assert.equal(a, b)`, or `equal(a, b)` after an import."""
    if owner:
        return bool(_ASSERT.fullmatch(owner.text)) and not _CONTEXT.fullmatch(name)
    return bool(_IMPORTED.fullmatch(name))


def _is_dropped(promise: Node) -> bool:
    return bool(promise.parent and promise.parent.kind == "expression_statement")


def _fluent(site: Node, actual: Node, scope: VariableScope) -> list[Claim]:
    words, whole = chain(site)
    names = [name for name, _ in words]
    is_lost = bool({"resolves", "rejects", "eventually"} & {*names}) and _is_dropped(whole)
    found = [
        _matcher(name, actual, given or [], scope, negated="not" in names[:number])
        for number, (name, given) in enumerate(words)
        if (given is not None or _PROPERTIES.fullmatch(name)) and name not in ("then", "catch")
    ]
    # A matcher that is never called checks nothing.
    return [claim._replace(swallowed=is_lost) for claim in found] or [scope.about(actual, "", Strength.NONE)]


def _classic(site: Node, name: str, given: list[Node], scope: VariableScope) -> list[Claim]:
    if not given or name == "fail":
        return [Claim(name, "", Strength.EXACT)]
    if name in ("ok", "isOk", "truthy", "assert", "notOk", "isNotOk"):
        return scope.condition(given[0], holds="not" not in name.lower())
    word = re.sub(r"^(not|doesNot|isNot|is(?=True|False|Null|Undefined))", "", name)
    negated = "not" in name[: len(name) - len(word)].lower()
    operands = given[1 : 3 if _CLOSE.fullmatch(word.lower()) or "roperty" in word else 2]
    claim = _matcher(word, given[0], operands, scope, negated=negated)
    return [claim._replace(swallowed=name in ("rejects", "doesNotReject") and _is_dropped(site))]


def _matcher(name: str, actual: Node, given: list[Node], scope: VariableScope, *, negated: bool) -> Claim:
    word = re.sub(r"^to(Be(?![a-z]))?", "", name).lower()
    expected = f"{'!' * negated}{word}({scope.values(given)})"
    if given and _EQUAL.fullmatch(word):
        if re.match(r"expect\.any(thing)?\(", given[0].plain):
            return scope.about(actual, expected, Strength.SHAPE)
        if re.match(r"expect\.\w+(Containing|Matching)\(", given[0].plain):
            return scope.about(actual, expected, Strength.PARTIAL)
        return scope.compare(actual, "!=" if negated else "==", given[0])
    if given and _CLOSE.fullmatch(word) and not negated:
        return scope.equal(actual, given[0], _tolerance(name, given, scope))
    if given and word in _BOUNDS and not negated:
        return scope.compare(actual, _BOUNDS[word], given[0])
    if word in _VALUES:
        if negated:
            return scope.about(actual, f"!={_VALUES[word]}", Strength.SHAPE)
        return scope.about(actual, _VALUES[word], Strength.EXACT)
    if _THROWS.fullmatch(word) and not negated:
        return scope.about(actual, scope.values(given), _strength_of_throws(given))
    if word in ("ok", "truthy") and not negated:
        return scope.about(actual, "true", Strength.SHAPE)
    return scope.about(actual, expected, _strength_by_name(word, given))


def _tolerance(name: str, given: list[Node], scope: VariableScope) -> float:
    """Jest's `toBeCloseTo` takes a number of digits, and the others a distance."""
    width = scope.number(given[1]) if given[1:] else 2
    return 0.5 * 10.0 ** -min(width, 300) if name == "toBeCloseTo" else width


def _strength_of_throws(given: list[Node]) -> Strength:
    """Any error is the weakest, then a class of error, then a message."""
    kinds = [node.kind for node in given if node.text != "Error"]
    if not kinds:
        return Strength.SHAPE
    return Strength.PARTIAL if kinds == ["identifier"] else Strength.EXACT


def _strength_by_name(word: str, given: list[Node]) -> Strength:
    if _SHAPE.fullmatch(word):
        return Strength.SHAPE
    is_partial = _PARTIAL.fullmatch(word) and not (word.endswith("property") and given[1:])
    return Strength.PARTIAL if is_partial else Strength.EXACT


def _response(request: Node, given: list[Node], scope: VariableScope) -> list[Claim]:
    """supertest: a status, a body, a header, or a function that inspects the response."""
    while callee(request)[1] == "expect" and (earlier := callee(request)[0]):
        request = earlier
    if given[1:] and (given[-1].kind in FUNCTIONS or re.fullmatch(r"done|cb|callback|next", given[-1].text)):
        given = given[:-1]
    parts = ["status", "body"] if given and given[0].kind == "number" else ["body"]
    if given[1:] and given[0].kind == "string":
        parts, given = [given[0].plain.lower()], given[1:]
    return [
        Claim(
            f"{request.plain}.{part}",
            scope.value(node),
            Strength.PARTIAL if node.kind == "regex" else Strength.EXACT,
        )
        for part, node in zip(parts, given, strict=False)
    ]
