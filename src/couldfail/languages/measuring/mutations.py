"""Mutants that keep a file's lines where they are, and that usually still compile."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from couldfail.languages import effects
from couldfail.languages.base import Function, Mutation, Statement
from couldfail.languages.measuring.dialect import Dialect
from couldfail.languages.measuring.effects import steps
from couldfail.languages.measuring.outline import Part
from couldfail.languages.trees import Node

_ORDER = ("arithmetic", "comparison", "logic", "condition", "constant", "return", "remove")
_OPERATORS = {
    "arithmetic": {
        "+": "-",
        "-": "+",
        "*": "/",
        "/": "*",
        "%": "/",
        "**": "*",
        "<<": ">>",
        ">>": "<<",
        "&": "|",
        "|": "&",
    }
    | {"+=": "-=", "-=": "+=", "*=": "/=", "/=": "*="},
    "comparison": {
        "==": "!=",
        "!=": "==",
        "===": "!==",
        "!==": "===",
        "<": ">=",
        "<=": ">",
        ">": "<=",
        ">=": "<",
    },
    "logic": {"&&": "||", "||": "&&"},
}
_BOUNDARY = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_LIMIT = re.compile(r"[2-9]|\d[\d_]+|(.*[.:])?([A-Z][A-Z\d_]+|(?i:max|min)[A-Z]\w*)")
_TOKEN = re.compile(r"[\w$.]+|\"+|[-+*/%<>=!&|]+|\S")
_MESSAGE = re.compile(r"(?i)\b\w*(msg|message|usage|help|hint|version)\b ?:?=")


class TreeEdit(NamedTuple):
    operator: str
    start: int
    end: int
    text: str
    description: str


def apply(data: bytes, node: Node, edit: TreeEdit) -> Mutation:
    text = node.tree.text

    def build() -> bytes:
        padding = "\n" * (text.count("\n", edit.start, edit.end) - edit.text.count("\n"))
        mutated = text[: edit.start] + edit.text + text[edit.end :].replace("\n", padding + "\n", 1)
        return BOM_UTF8 * data.startswith(BOM_UTF8) + mutated.encode()

    return Mutation(
        edit.operator, edit.description, text.count("\n", 0, edit.start) + 1, build, start=edit.start
    )


def mutations(
    data: bytes, statement: Statement, was: Statement | None, dialect: Dialect
) -> Iterator[Mutation]:
    """The mutants of a statement, the most informative first. `was` is the statement that it replaced."""
    part = statement.node
    assert isinstance(part, Part)
    if (
        statement.kind in ("arid", "declaration")
        or "\ufffd" in part.node.tree.text
        or _MESSAGE.search(part.plain)
    ):
        return
    raises = dialect.raises.match(part.node.code)  # its message is no behaviour
    edits = [*([] if raises else _of_expressions(part, dialect)), *_of_the_whole(part, statement, dialect)]
    edits.sort(key=lambda edit: _ORDER.index(edit.operator))
    undo = _undo(part, was.node) if was and isinstance(was.node, Part) else None
    yield from (apply(data, part.node, edit) for edit in ([undo] if undo else []) + edits)


def empty(data: bytes, function: Function, dialect: Dialect) -> Mutation | None:
    node = function.node
    assert isinstance(node, Node)
    body, description = node.field("body"), f"{function.name}() emptied"
    if function.cosmetic or not body or "\ufffd" in node.tree.text:
        return None
    if re.fullmatch(r"\{?(return ?)?(false|null|nil|None|undefined|0|\"\"|Ok\(\(\)\))?;?\}?", body.plain):
        return None
    if not body.text.startswith("{"):
        return (
            apply(data, node, TreeEdit("empty", body.start, body.end, dialect.nothing, description))
            if dialect.nothing
            else None
        )
    first = body.children[0]
    at = first.end if re.match(r"(super|this)\(", first.text) else body.start + 1
    if not (text := dialect.early_return(node)):
        return None
    crash = TreeEdit("empty", at, at, f" {dialect.crash} ", f"{function.name}() made to crash")
    emptied = apply(data, node, TreeEdit("empty", at, at, f"{';' * (at == first.end)} {text} ", description))
    return replace(emptied, fallback=apply(data, node, crash) if dialect.crash else None)


def without_effects(data: bytes, function: Function, dialect: Dialect) -> Mutation | None:
    node = function.node
    assert isinstance(node, Node)
    if "\ufffd" in node.tree.text or not (found := effects.among(steps(function, dialect), function)):
        return None
    edit = TreeEdit(
        "effects", *effects.removal(found, node.tree.text), f"the effects of {function.name}() removed"
    )
    return replace(apply(data, node, edit), removed=tuple(step.statement for step in found))


def _of_expressions(part: Part, dialect: Dialect) -> Iterator[TreeEdit]:
    yield from _of_operators(part, dialect)
    yield from _of_conditions(part, dialect)
    yield from _of_constants(part, dialect)


def _of_operators(part: Part, dialect: Dialect) -> Iterator[TreeEdit]:
    for node in part.own("binary_expression", *dialect.compounds):
        token, sides = node.field("operator"), [node.field("left"), node.field("right")]
        kind = next((kind for kind, table in _OPERATORS.items() if token and token.text in table), None)
        if not token or not kind or (kind == "arithmetic" and '"' in node.code):
            continue
        old = token.text
        is_limit = old in _BOUNDARY and any(side and _LIMIT.fullmatch(side.text) for side in sides)
        new = _BOUNDARY[old] if is_limit else _OPERATORS[kind][old]
        yield TreeEdit(kind, token.start, token.end, new, f"`{old}` changed to `{new}`")


def _of_conditions(part: Part, dialect: Dialect) -> Iterator[TreeEdit]:
    for node in part.own("unary_expression"):
        if node.text.startswith("!"):
            yield TreeEdit("condition", node.start, node.start + 1, "", "`!` dropped")
    for node in part.own(*dialect.branches):
        condition = node.field("condition")
        if (
            condition
            and not condition.text.startswith("let ")
            and not any(i.contains(condition) for i in part.inner)
        ):
            text = (
                f"(!{condition.text})"
                if condition.kind == "parenthesized_expression"
                else f"!({condition.text})"
            )
            yield TreeEdit("condition", condition.start, condition.end, text, "the condition inverted")


def _of_constants(part: Part, dialect: Dialect) -> Iterator[TreeEdit]:
    for node in part.own(*dialect.constants):
        new = {"true": "false", "false": "true"}.get(node.text) or (
            str(int(node.text) + 1) if re.fullmatch(r"\d{1,99}", node.text) else ""
        )
        is_a_capacity = re.search(
            r"(make\([^()]*,[^()]*, ?|(capacity|Grow|reserve)\([^()]*)$",
            node.tree.code[part.node.start : node.start],
        )
        if new and not is_a_capacity:
            yield TreeEdit("constant", node.start, node.end, new, f"`{node.text}` changed to `{new}`")


def _of_the_whole(part: Part, statement: Statement, dialect: Dialect) -> Iterator[TreeEdit]:
    node = part.node
    if not statement.function:
        return
    value = (
        node
        if part.is_result
        else next(iter(node.children), None)
        if node.kind == "return_statement"
        else None
    )
    if value and dialect.nothing and value.text not in ("undefined", "null", "false"):
        yield TreeEdit(
            "return", value.start, value.end, dialect.nothing, "the result replaced by `undefined`"
        )
    is_an_effect = re.fullmatch(r"(expression|throw|assignment|inc|dec|continue)_statement", node.kind)
    if is_an_effect and not part.inner and not re.match(r"(super|this)\(|return\b", node.text):
        yield TreeEdit(
            "remove", node.start, node.end, dialect.switched_off.format(node.text), "the statement removed"
        )


def _tokens(part: Part) -> list[re.Match[str]]:
    return [
        token
        for span in part.spans
        for token in _TOKEN.finditer(part.node.tree.code, *span)
        if token[0] not in ";{}"
    ]


def _undo(new: Part, old: Part) -> TreeEdit | None:
    """Put back the one operator or number that the change altered, if that is all it did here."""
    after, before = _tokens(new), _tokens(old)
    different = [(a, b) for a, b in zip(after, before, strict=False) if a[0] != b[0]]
    if len(after) != len(before) or len(different) != 1:
        return None
    now, then = different[0]
    if not all(re.fullmatch(r"[-+*/%<>=!&|]+|[\d._]+|true|false", token[0]) for token in (now, then)):
        return None
    if now[0].rstrip("=") == then[0].rstrip("=") in ("", "!"):
        return None  # `==` made strict, which tests seldom tell apart
    return TreeEdit("undo", now.start(), now.end(), then[0], f"the edit undone (back to `{then[0]}`)")
