"""Finds the `except` clause, or the `suppress`, that catches an error raised on a line."""

import ast
from collections.abc import Iterator

from couldfail.languages.python import source
from couldfail.languages.python.source import Definition, Source


def around(data: bytes, line: int) -> Iterator[tuple[int, set[str]]]:
    """The handlers of the line's own function, nearest first: the line of each, and the classes that it names."""
    parsed = source.read(data)
    for block in reversed(list(_blocks(parsed.tree, line)) if isinstance(parsed, Source) else []):
        if isinstance(block, Definition):
            return
        if isinstance(block, ast.Try) and _holds(block.body, line):
            for handler in block.handlers:
                yield handler.lineno, _classes(handler.type) if handler.type else {"BaseException"}
        elif isinstance(block, ast.With) and _holds(block.body, line):
            for called in (item.context_expr for item in block.items):
                if isinstance(called, ast.Call) and ast.unparse(called.func).endswith("suppress"):
                    yield block.lineno, _classes(ast.Tuple(called.args))


def _holds(body: list[ast.stmt], line: int) -> bool:
    return body[0].lineno <= line <= (body[-1].end_lineno or 0)


def _blocks(node: ast.AST, line: int) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.match_case) or getattr(child, "lineno", line + 1) <= line <= getattr(
            child, "end_lineno", 0
        ):
            yield child
            yield from _blocks(child, line)


def _classes(caught: ast.expr) -> set[str]:
    return {ast.unparse(each) for each in (caught.elts if isinstance(caught, ast.Tuple) else [caught])}
