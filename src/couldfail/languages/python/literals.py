"""Finds the numbers and the strings that some code works with."""

import ast
from collections.abc import Iterator

from couldfail.languages.python import source


def on(data: bytes, lines: range) -> Iterator[int | float | str]:
    """Those on some lines, and then those of the constants that the lines name."""
    if not (parsed := source.parse(data)):
        return
    own = [node for node in source.walk(parsed.tree) if getattr(node, "lineno", 0) in lines]
    names = {source.last_name(node) for node in own if isinstance(node, ast.Name | ast.Attribute)}
    classes = [node for node in parsed.tree.body if isinstance(node, ast.ClassDef)]
    for statement in (each for body in (parsed.tree.body, *(c.body for c in classes)) for each in body):
        if isinstance(statement, ast.Assign | ast.AnnAssign):
            target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
            own += source.walk(statement) if source.last_name(target) in names else ()
    for value in (node.value for node in own if isinstance(node, ast.Constant)):
        if isinstance(value, str):
            yield from [value] if len(value) < 40 else ()
        elif isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e15:
            yield value
