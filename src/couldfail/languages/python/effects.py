"""Lists the Python statements that may be effects, for `languages.effects` to choose from."""

import ast
from collections.abc import Iterator

from couldfail.languages.base import Function
from couldfail.languages.effects import EffectCandidate
from couldfail.languages.python.source import Source


def steps(source: Source, function: Function) -> Iterator[EffectCandidate]:
    nodes = [statement.node for statement in function.body]
    shared = {name for node in nodes if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names}
    clean_up = {part for node in nodes for last in getattr(node, "finalbody", ()) for part in ast.walk(last)}
    for statement, node in zip(function.body, nodes, strict=True):
        if isinstance(node, ast.stmt) and node not in clean_up and _acts(node, shared):
            yield EffectCandidate(statement, statement.code, *source.span(node), "pass")


def _acts(node: ast.stmt, shared: set[str]) -> bool:
    match node:
        case ast.Expr(value=ast.Call() | ast.Await(value=ast.Call())):
            return True
        case ast.Assign() | ast.Delete():
            return all(_outlives_the_call(target, shared) for target in node.targets)
        case ast.AugAssign() | ast.AnnAssign(value=ast.expr()):
            return _outlives_the_call(node.target, shared)
    return False


def _outlives_the_call(target: ast.expr, shared: set[str]) -> bool:
    if isinstance(target, ast.Tuple):
        return all(_outlives_the_call(part, shared) for part in target.elts)
    return isinstance(target, ast.Attribute | ast.Subscript) or getattr(target, "id", "") in shared
