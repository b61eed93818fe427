"""Digests a Python file's parts, to tell whether an edit is confined to some of its functions."""

import ast
import hashlib
import re

from couldfail.languages.base import Parts
from couldfail.languages.python.outline import header_key, outline
from couldfail.languages.python.source import (
    Definition,
    definitions,
    docstring,
    dotted,
    dump,
    last_name,
    parse,
    walk,
)

_PLAIN_DECORATORS = frozenset(
    {"staticmethod", "classmethod", "property", "cached_property", "dataclass", "overload", "contextmanager"}
    | {"lru_cache", "cache", "setter", "abstractmethod", "total_ordering", "final"}
)
_PLAIN_BASES = re.compile(r".*(Error|Exception|Warning|Enum)|NamedTuple|TypedDict|Protocol|object")
_PLAIN_CALLS = frozenset(
    {"compile", "frozenset", "set", "tuple", "dict", "Decimal", "timedelta", "getLogger", "field"}
    | {"Path", "resolve"}
)
_FOR_TESTS = re.compile(r"^(pytest|unittest|mock|patch|fixture|given|override_settings)\b|Test")
_TEST_CALLS = re.compile(r"pytest\.(mark\..+|param|approx|importorskip)|(unittest|pytest)\.main")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:12]


def parts(data: bytes) -> Parts | None:
    source, found = parse(data), outline(data)
    if not source or not found:
        return None
    result = Parts(others={"__doc__": _digest(dump(doc))} if (doc := docstring(source.tree)) else {})
    for function in found.functions:
        name = function.name
        result.functions[name] = _digest(result.functions.get(name, "") + dump(function.node))
        result.signatures[name] = _digest(result.signatures.get(name, "") + _signature(function.node))
    owners: dict[object, tuple[str, ast.ClassDef]] = {
        child: (name, node)
        for name, node in definitions(source.tree)
        if isinstance(node, ast.ClassDef)
        for child in node.body
    }
    for statement in found.statements:
        node = statement.node
        if statement.function or not isinstance(node, ast.AST):
            continue
        scope, owner = owners.get(node, ("", None))
        is_top = owner is not None or node in source.tree.body
        for name, meaning, is_plain in _bindings(node):
            key = f"{scope}.{name}" if name else _digest(statement.key)
            result.others[key] = _digest(result.others.get(key, "") + meaning)
            if is_plain and is_top and not _may_override(owner, name):
                result.free_to_add.add(key)
            if isinstance(node, ast.Import | ast.ImportFrom):
                result.imports.add(key)
            if not _stays_in_file(node):
                result.effects.add(key)
    return result


def _may_override(owner: ast.ClassDef | None, name: str) -> bool:
    """Whether a new name in a class may override an inherited one, or be read by a framework."""
    return bool(owner and (owner.bases or owner.decorator_list or name.endswith("__")))


def _signature(function: object) -> str:
    assert isinstance(function, Definition)
    return dump([type(function).__name__, function.args, function.returns])


def _stays_in_file(node: ast.AST) -> bool:
    """Whether a statement outside functions is sure to change nothing but the file's own names."""
    if isinstance(node, Definition | ast.ClassDef):
        named = [*node.decorator_list, *getattr(node, "bases", ())]
        return all(
            last_name(each) in _PLAIN_DECORATORS
            or _PLAIN_BASES.fullmatch(last_name(each))
            or _FOR_TESTS.search(dotted(each))
            for each in named
        )
    if isinstance(node, ast.If):
        return not any(isinstance(part, ast.Call) for part in walk(node.test))
    if isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        if not all(isinstance(each, ast.Name) and each.id != "pytest_plugins" for each in targets):
            return False
    elif not isinstance(node, ast.Expr):
        return isinstance(node, ast.Import | ast.ImportFrom | ast.Pass | ast.Try)
    calls = (part for part in walk(node) if isinstance(part, ast.Call))
    return all(last_name(call) in _PLAIN_CALLS or _TEST_CALLS.fullmatch(dotted(call)) for call in calls)


def _bindings(node: ast.AST) -> list[tuple[str, str, bool]]:
    """What a statement outside functions binds, to what, and whether doing so has no other effect."""
    if isinstance(node, Definition | ast.ClassDef):
        is_plain = all(last_name(decorator) in _PLAIN_DECORATORS for decorator in node.decorator_list)
        is_plain &= all(_PLAIN_BASES.fullmatch(last_name(base)) for base in getattr(node, "bases", ()))
        meaning = header_key(node) if isinstance(node, ast.ClassDef) else dump(node.decorator_list)
        # A docstring can be read without a call, and a decorator may read the signature too.
        meaning += dump(docstring(node)) + (
            "" if is_plain or isinstance(node, ast.ClassDef) else _signature(node)
        )
        return [(node.name, meaning, is_plain and not node.name.startswith("__"))]
    if isinstance(node, ast.Import | ast.ImportFrom):
        origin = f"{getattr(node, 'level', 0)} {getattr(node, 'module', '')}"
        return [
            (alias.asname or alias.name, f"{origin} {alias.name}", alias.name != "*") for alias in node.names
        ]
    if isinstance(node, ast.Assign | ast.AnnAssign):
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        calls = (last_name(part) for part in walk(node) if isinstance(part, ast.Call))
        if isinstance(target, ast.Name):
            return [(target.id, dump(node), all(call in _PLAIN_CALLS for call in calls))]
    return [("", header_key(node), False)]


def matching(data: bytes, pattern: str) -> set[str]:
    """The functions whose lines match a pattern, and "" if a statement outside them does, imports aside."""
    source, found = parse(data), outline(data)
    if not source or not found:
        return {""}
    search = re.compile(pattern).search
    return {
        statement.function.name if statement.function else ""
        for statement in found.statements
        if statement.function or not isinstance(statement.node, ast.Import | ast.ImportFrom)
        if any(map(search, source.lines[statement.line - 1 : statement.end_line]))
    }
