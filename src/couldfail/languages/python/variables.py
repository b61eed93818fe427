"""Finds the names in a function that nothing outside it can depend on."""

import ast
from collections.abc import Iterator

from couldfail.languages.python.source import Definition, walk

_READ_BY_NAME = frozenset({"locals", "vars", "eval", "exec"})
_SCOPES = (Definition, ast.ClassDef, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def aliases(function: Definition) -> dict[str, str]:
    """A word for each local variable and unused parameter, which stays the same when that is renamed.

    A caller may give a parameter by name, so only the underscore that marks it as unused may come and go."""
    nodes = walk(function)
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    if used & _READ_BY_NAME or any(isinstance(node, ast.Global | ast.Nonlocal) for node in nodes):
        return {}
    parameters = {node.arg for node in nodes if isinstance(node, ast.arg)}
    bound_otherwise = parameters | {name for node in nodes for name in _bound_without_assignment(node)}
    own = dict.fromkeys(name for name in _assigned(function) if name not in bound_otherwise)
    found = {name: f"<variable {number}>" for number, name in enumerate(own)}
    if not function.decorator_list:  # a decorator may fill parameters by their names
        found |= {name: f"<unused {name.lstrip('_')}>" for name in parameters - used}
    return found


def _assigned(function: Definition) -> Iterator[str]:
    pending: list[ast.AST] = list(function.body)
    for node in pending:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif not isinstance(node, _SCOPES):
            pending += ast.iter_child_nodes(node)


def _bound_without_assignment(node: ast.AST) -> list[str]:
    if isinstance(node, ast.alias):
        return [node.asname or node.name.partition(".")[0]]
    if isinstance(node, ast.ClassDef):  # what its body assigns are attributes
        return [node.name, *(each.id for each in walk(node) if isinstance(each, ast.Name))]
    return [name for field in ("name", "rest") if isinstance(name := getattr(node, field, None), str)]
