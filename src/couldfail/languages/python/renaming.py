"""Implements `languages.renaming.Renaming` for Python."""

import ast
from collections.abc import Iterator, Sequence

from couldfail.languages.python.source import Definition, Source, last_name, parse
from couldfail.languages.renaming import Defined, Import, Imported


def defined(data: bytes) -> list[Defined]:
    source = parse(data)
    return list(_defined(source)) if source else []


def _defined(source: Source) -> Iterator[Defined]:
    pending: list[tuple[ast.AST, ast.AST]] = [(source.tree, source.tree)]
    for node, scope in pending:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                yield Defined(node.name, source.segment(node), scope is source.tree)
                scope = node
            case ast.arg():
                yield Defined(node.arg)
            case ast.Attribute(ctx=ast.Store()):
                yield Defined(node.attr)
            case ast.Name(ctx=ast.Store()) if not isinstance(scope, Definition):
                yield Defined(node.id, is_top_level=scope is source.tree)
            case ast.Call() if last_name(node) == "dict":
                yield from (Defined(word.arg) for word in node.keywords if word.arg)
        pending += ((child, scope) for child in ast.iter_child_nodes(node))


def imports(data: bytes) -> list[Import]:
    source, found = parse(data), []
    for node in source.tree.body if source else ():
        assert source
        if isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            names = [Imported(module, alias.name, alias.asname or alias.name) for alias in node.names]
            found.append(Import(source.span(node), names))
        elif isinstance(node, ast.Import):
            names = [Imported(alias.name, "", alias.asname or alias.name) for alias in node.names]
            found.append(Import(source.span(node), names))
    return found


def written(names: Sequence[Imported], like: str) -> str:
    def statement(module: str, name: str, local: str) -> str:
        alias = "" if local == (name or module) else f" as {local}"
        return f"from {module} import {name}{alias}; " if name else f"import {module}{alias}; "

    return "".join(statement(*each) for each in names)


def stand_ins(names: Sequence[str]) -> tuple[str, str]:
    """While the file loads each is a mock, for the sake of its tables and decorators. Then it is gone."""
    own = [name for name in names if name.isidentifier()]
    mocks = "".join(f"{name} = __import__('unittest.mock').mock.MagicMock(); " for name in own)
    return f"{mocks}pass", "".join(f"\nglobals().pop({name!r}, None)" for name in own)
