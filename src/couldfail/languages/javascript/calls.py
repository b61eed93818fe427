"""Compares a call with the declaration of the function that it calls. JavaScript itself accepts any call."""

import re
from collections.abc import Iterator

from couldfail.languages.javascript.mocks import read
from couldfail.languages.trees import Node

_PLAIN_VALUES = ("string", "template_string", "number")


def misfits(caller: bytes, lines: range, names: set[str], callee: bytes) -> Iterator[tuple[int, str]]:
    """The line and the fault of each call on some lines, through one of some imported names, that does not fit."""
    tree = read(caller)
    for call in tree.all("call_expression") if tree else ():
        path = call.word("function").split(".")
        is_wanted = call.line in lines and len(path) <= 2 and not names.isdisjoint(path)
        if is_wanted and (function := _exported(callee, path[-1])) and (fault := _fault(call, function)):
            yield call.line, f"{path[-1]}{function.word('parameters')} {fault}"


def _exported(data: bytes, name: str) -> Node | None:
    """The one function that a module defines at its top level, and exports, under a name."""
    tree, word = read(data), re.escape(name)
    exports = rf"\bexport (async )?(function|const) {word}\b|\bexports\.{word} =|[{{,]\s*{word}\s*[,}}]"
    if not tree or not re.search(exports, tree.code):
        return None
    found = [
        node
        for node in tree.all("function_declaration", "function_expression", "arrow_function")
        if _name(node) == name and not any(ancestor.kind == "statement_block" for ancestor in node.ancestors)
    ]
    return found[0] if len(found) == 1 else None


def _name(function: Node) -> str:
    holder = function if function.kind == "function_declaration" else function.parent
    name = (holder.word("name") or holder.word("left")) if holder else ""
    return name.removeprefix("module.").removeprefix("exports.")


def _fault(call: Node, function: Node) -> str | None:
    if function.text.startswith("async") and (_is_read_at_once(call) or _is_a_condition(call)):
        return "is async, and its result is read without an await"
    listed, given = function.field("parameters"), call.arguments
    if not listed or "..." in listed.code or "arguments" in function.names:
        return None
    if any(argument.kind == "spread_element" for argument in given):
        return None
    taken = [each for each in listed.children if each.word("pattern") != "this"]
    if 0 < len(taken) < len(given):
        return f"is given {len(given)} arguments"
    names = {each.word("pattern") for each in taken if not each.field("value")}
    if len(given) == 1 < len(names) and len(_keys(given[0]) & names) > (
        taken[0].word("pattern") not in names
    ):
        return "is given one object in place of its arguments"
    if needed := next((each for each in taken[len(given) :] if _is_needed(each, function)), None):
        return f"is not given {needed.word('pattern') or needed.text}"
    faults = (
        _wrong_fields(each.field("pattern") or each, argument)
        for each, argument in zip(taken, given, strict=False)
    )
    return next(filter(None, faults), None)


def _is_needed(parameter: Node, function: Node) -> bool:
    """Whether a function computes with a parameter that has no default, and never asks if it was given."""
    name, body = parameter.word("pattern") or parameter.text, function.field("body")
    if (
        not body
        or parameter.kind == "optional_parameter"
        or parameter.field("value")
        or not name.isidentifier()
    ):
        return False
    uses = [each for each in body.below("identifier") if each.text == name]
    is_conditional = any(
        re.fullmatch(r"if_statement|switch_statement|ternary_expression", outer.kind)
        for each in uses
        for outer in each.ancestors
    )
    return not is_conditional and bool(uses) and all(map(_computes, uses))


def _computes(use: Node) -> bool:
    parent = use.parent
    assert parent
    if parent.kind == "binary_expression":
        return parent.word("operator") in ("+", "-", "*", "/", "%")
    is_read = parent.start == use.start and use.tree.text[use.end : use.end + 1] in (".", "(", "[")
    return is_read or parent.kind in ("template_substitution", "subscript_expression")


def _keys(node: Node) -> set[str]:
    is_object = node.kind in ("object", "object_pattern")
    return {re.split(r"[\s:=(]", each.text)[0].strip("\"'") for each in node.children} if is_object else set()


def _wrong_fields(pattern: Node, argument: Node) -> str | None:
    """An extra field alone does no harm, and an absent one may be optional. Both together are a wrong name."""
    if pattern.kind != "object_pattern":
        return None
    if argument.kind in _PLAIN_VALUES:
        return f"is given {argument.text} in place of an object"
    needed = {each.text for each in pattern.children if each.kind == "shorthand_property_identifier_pattern"}
    unknown, absent = _keys(argument) - _keys(pattern), needed - _keys(argument)
    if unknown and absent and not any(key.startswith(("...", "[")) for key in unknown):
        return f"is given {min(unknown)} and no {min(absent)}"
    return None


def _is_a_condition(call: Node) -> bool:
    """Whether the code asks if the call's result is true, which a promise always is."""
    node = call
    while node.parent and node.parent.kind == "parenthesized_expression":
        node = node.parent
    outer = node.parent
    assert outer
    if outer.kind in ("unary_expression", "binary_expression"):
        return outer.text.startswith("!") if outer.kind == "unary_expression" else outer.start == node.start
    return bool((condition := outer.field("condition")) and condition.start == node.start)


def _is_read_at_once(call: Node) -> bool:
    """Whether a field of the call's result is read, as would not be done with a promise."""
    parent, of_promise = call.parent, "then|catch|finally"
    if parent and parent.kind == "member_expression":
        return not re.fullmatch(of_promise, parent.word("property"))
    holder = parent.field("name") if parent and parent.kind == "variable_declarator" else None
    if not holder or holder.kind != "identifier":
        return holder is not None
    block = next((each for each in call.ancestors if each.kind == "statement_block"), call)
    return bool(re.search(rf"(?<![\w$.]){re.escape(holder.text)}\??\.(?!{of_promise})\w", block.code))
