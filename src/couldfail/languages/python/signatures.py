"""A module's public classes, functions and constants, as a stub. Docstrings are left out, as they may share a misreading."""

import ast
import copy
from collections.abc import Iterator

from couldfail.languages.python import source
from couldfail.languages.python.source import Definition

_NOTHING = ast.Constant(...)


def of(data: bytes) -> str:
    parsed = source.parse(data)
    return "\n".join(ast.unparse(each) for each in _stubs(parsed.tree.body)) if parsed else ""


def _is_public(name: str) -> bool:
    return not name.startswith("_") or name.endswith("__")


def _stubs(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in map(copy.copy, body):
        if isinstance(statement, ast.ClassDef | Definition) and _is_public(statement.name):
            members = (
                [*_stubs(statement.body), *_attributes(statement)]
                if isinstance(statement, ast.ClassDef)
                else []
            )
            statement.body = members or [ast.Expr(_NOTHING)]
            yield statement
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
            if isinstance(target, ast.Name) and not target.id.startswith("_"):
                statement.value = statement.value and _NOTHING
                yield statement


def _attributes(owner: ast.ClassDef) -> list[ast.stmt]:
    """Those that the constructor sets."""
    constructors = (each for each in owner.body if getattr(each, "name", "") == "__init__")
    stores = (node for each in constructors for node in source.walk(each) if isinstance(node, ast.Attribute))
    names = (
        node.attr
        for node in stores
        if isinstance(node.ctx, ast.Store) and source.dotted(node.value) == "self"
    )
    return [ast.parse(f"{name} = ...").body[0] for name in dict.fromkeys(names) if _is_public(name)]
