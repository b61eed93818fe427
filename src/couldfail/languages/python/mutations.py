"""Builds Python mutants: the edited file, and the one function that a running process can swap in."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from couldfail.languages import effects
from couldfail.languages.base import Function, Mutation, Statement, Swap
from couldfail.languages.python import operators
from couldfail.languages.python.effects import steps
from couldfail.languages.python.operators import PythonEdit
from couldfail.languages.python.source import Definition, Source, docstring, first_line, parse, split_lines


def of_statement(data: bytes, statement: Statement, was: Statement | None) -> Iterator[Mutation]:
    source, node = parse(data), statement.node
    assert source and isinstance(node, ast.AST)
    if statement.kind == "arid":
        return
    if undo := _undo(source, node, was.node) if was and isinstance(was.node, ast.AST) else None:
        yield _apply(source, undo, statement.function)
    for edit in operators.edits(source, node, statement.function is not None):
        yield _apply(source, edit, statement.function)


def empty(data: bytes, function: Function) -> Mutation | None:
    """Return at once. The body stays below, so that the function remains a generator or a closure."""
    source, node = parse(data), function.node
    assert source and isinstance(node, Definition)
    body = node.body[1:] if docstring(node) else node.body
    if function.cosmetic or not body or _is_empty_already(body):
        return None
    line = first_line(body[0])
    indent = source.lines[line - 1][: -len(source.lines[line - 1].lstrip(" \t"))]
    start = source.offset(line, 0) + len(indent)
    text = "return" + source.newline + indent
    if line == body[0].lineno and start != source.span(body[0])[0]:  # the body follows the colon
        start, text = source.span(body[0])[0], "return; "
    return _apply(source, PythonEdit("empty", start, start, text, f"{function.name}() emptied"), function)


def without_effects(data: bytes, function: Function) -> Mutation | None:
    source = parse(data)
    assert source
    if not (found := effects.among(steps(source, function), function)):
        return None
    edit = PythonEdit(
        "effects", *effects.removal(found, source.text), f"the effects of {function.name}() removed"
    )
    return replace(_apply(source, edit, function), removed=tuple(step.statement for step in found))


def _is_empty_already(body: list[ast.stmt]) -> bool:
    first = body[0]
    if not isinstance(first, ast.Return):
        return False
    return first.value is None or (
        isinstance(first.value, ast.Constant) and first.value.value in (None, False)
    )


def _undo(source: Source, new: ast.AST, old: ast.AST) -> PythonEdit | None:
    """Put back the one operator or constant that the change altered, if that is all it did here."""
    if type(new) is not type(old) or operators.is_message_or_type(new):
        return None
    after, before = (
        [part for root in operators.header_expressions(node) for part in operators.mutable_parts(root)]
        for node in (new, old)
    )
    if [type(part) for part in after] != [type(part) for part in before]:
        return None
    different = [(a, b) for a, b in zip(after, before, strict=True) if _own_fields(a) != _own_fields(b)]
    if len(different) != 1:
        return None
    now, then = different[0]
    if not isinstance(now, ast.Constant | ast.Compare | ast.BinOp | ast.BoolOp):
        return None
    if isinstance(now, ast.Constant) and isinstance(now.value, str) and " " in now.value.strip():
        return None  # prose
    text = ast.unparse(then)
    if isinstance(now, ast.BinOp | ast.BoolOp):
        text = f"({text})"
    return PythonEdit("undo", *source.span(now), text, f"the edit undone (back to `{text}`)")


def _own_fields(node: ast.expr) -> list[str]:
    values = [value for name, value in ast.iter_fields(node) if name != "kind"]
    flat = [item for value in values for item in (value if isinstance(value, list) else [value])]
    return [
        type(item).__name__ if isinstance(item, ast.AST) else repr(item)
        for item in flat
        if not isinstance(item, ast.expr)
    ]


def _apply(source: Source, edit: PythonEdit, function: Function | None) -> Mutation:
    replacement = edit.text
    if replacement[:1].isalnum() and source.text[edit.start - 1 : edit.start].isalnum():
        replacement = " " + replacement  # as in `return(x)+y`
    line = len(split_lines(source.text[: edit.start] + "."))

    def text() -> str:
        return source.replace([(edit.start, edit.end, replacement)])

    swap = (lambda: _swap(source, text(), line, function)) if function else None
    return Mutation(
        edit.operator, edit.description, line, lambda: source.encode(text()), swap, start=edit.start
    )


def _swap(source: Source, text: str, line: int, function: Function) -> Swap:
    """The source to swap in: the outermost function around the edit, within its class, at its own lines."""
    while function.outer:
        function = function.outer
    node = function.node
    assert isinstance(node, Definition) and node.end_lineno
    lines = split_lines(text)
    shift = len(lines) - len(source.lines)
    start = first_line(node)
    # The class's name decides how private names are mangled, and gives `super()` its cell.
    owner = function.name.rpartition(".")[0].rpartition(".")[2]
    header = (f"class {owner}:" if owner else "if True:") if node.col_offset else ""
    head = ("\n" * (start - 2) + header + "\n") if start > 1 else ""
    futures = [
        source.segment(statement)
        for statement in source.tree.body
        if isinstance(statement, ast.ImportFrom) and statement.module == "__future__"
    ]
    if futures:
        head = "; ".join(" ".join(future.split()) for future in futures) + head
    return Swap(head + "".join(lines[start - 1 : node.end_lineno + shift]), line, shift)
