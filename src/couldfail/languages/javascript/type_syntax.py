"""Finds the parts of a TypeScript file that its compiler erases."""

import re
from collections.abc import Iterator

from couldfail.languages.measuring.dialect import Span
from couldfail.languages.trees import Node, Tree

_WHOLE = (
    *(
        "type_annotation",
        "type_predicate_annotation",
        "asserts_annotation",
        "type_arguments",
        "type_parameters",
    ),
    "implements_clause",
)
_CASTS = ("as_expression", "satisfies_expression", "non_null_expression", "type_assertion")
_MEMBERS = ("optional_parameter", "variable_declarator", "public_field_definition", "method_definition")
_MODIFIERS = ("accessibility_modifier", "override_modifier", "readonly", "?", "!")
_NEEDS_NO_PARENTHESES = re.compile(r"identifier|this|array|(member|subscript|call|non_null)_expression")


def spans(tree: Tree) -> Iterator[Span]:
    if tree.grammar == "javascript":
        return
    yield from ((node.start, node.end) for node in tree.all(*_WHOLE) if not _is_compiled(node))
    for cast in tree.all(*(kind for kind in _CASTS if (kind, tree.grammar) != ("type_assertion", "tsx"))):
        yield from _around_the_value(cast)
    for member in tree.all(*_MEMBERS):
        marks = (Node(raw, tree) for raw in member.raw.children() if raw.kind() in _MODIFIERS)
        # On a constructor's parameter, a modifier makes a field.
        yield from ((m.start, m.end) for m in marks if m.kind == "?" or member.kind != "optional_parameter")


def _is_compiled(node: Node) -> bool:
    """Whether a type lives on, as the metadata of a decorated class."""
    if not node.tree.all("decorator"):
        return False
    for ancestor in node.ancestors:
        if ancestor.kind == "statement_block":
            return False
        if ancestor.kind == "class_body" and (owner := ancestor.parent):
            whole = owner.parent if owner.parent and owner.parent.kind == "export_statement" else owner
            return bool(whole.below("decorator"))
    return False


def _around_the_value(cast: Node) -> list[Span]:
    """All of a cast but its value, with the parentheses that only the cast called for."""
    value = _value(cast)
    innermost = value.unwrapped
    while innermost.kind in _CASTS:
        innermost = _value(innermost).unwrapped
    whole, parent = cast, cast.parent
    if (
        parent
        and parent.kind == "parenthesized_expression"
        and _NEEDS_NO_PARENTHESES.fullmatch(innermost.kind)
    ):
        is_a_condition = parent.parent and re.match("(if|while|do|switch)_", parent.parent.kind)
        whole = cast if is_a_condition else parent
    return [(whole.start, value.start), (value.end, whole.end)]


def _value(cast: Node) -> Node:
    return cast.children[-1 if cast.kind == "type_assertion" else 0]
