"""Reads what surrounds a line, and what a class derives from, for judging a type checker's complaint."""

import ast
import re

from couldfail.languages.python import source

_EXPECTED = re.compile(r"\b(Attribute|Import|ModuleNotFound|Name|Type)Error\b")
_FEATURE_TEST = re.compile(
    r"(?i)version|platform|attr\(|\bpy_?\d|pypy|windows|\bhas_|\bis_?instance|TYPE_CHECKING"
)


def _around(data: bytes, line: int) -> list[ast.AST]:
    parsed = source.parse(data)
    nodes = source.walk(parsed.tree) if parsed else []
    return [
        node for node in nodes if getattr(node, "lineno", line + 1) <= line <= getattr(node, "end_lineno", 0)
    ]


def is_guarded(data: bytes, line: int) -> bool:
    """Whether the code expects that a name on this line may be missing, or tests for it first."""
    for node in _around(data, line):
        match node:
            case ast.Try(handlers=handlers) if line < (handlers[0].lineno if handlers else 0):
                tests, pattern = [each.type for each in handlers if each.type], _EXPECTED
            case ast.With(items=items):
                tests, pattern = [each.context_expr for each in items], _EXPECTED
            case ast.If(test=test) | ast.IfExp(test=test):
                tests, pattern = [test], _FEATURE_TEST
            case _:
                continue
        if any(pattern.search(ast.unparse(each)) for each in tests):
            return True
    return False


def is_only_in_annotations(data: bytes, line: int, name: str) -> bool:
    """Whether no code on a line evaluates a name."""
    nodes = _around(data, line)
    annotations = (getattr(node, field, None) for node in nodes for field in ("annotation", "returns"))
    inside = {id(part) for each in annotations if each for part in source.walk(each)}
    return all(id(node) in inside for node in nodes if isinstance(node, ast.Name) and node.id == name)


def class_at(data: bytes, line: int) -> str:
    """The name of the innermost class around a line."""
    return next((node.name for node in reversed(_around(data, line)) if isinstance(node, ast.ClassDef)), "")
