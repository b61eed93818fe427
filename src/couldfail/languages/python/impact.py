"""Digests of a Python file's parts, to tell which functions an edit reaches and whether it reaches more."""

import ast
import hashlib
import re

from couldfail.languages.base import Parts
from couldfail.languages.python.outline import header_key, outline
from couldfail.languages.python.source import Definition, definitions, dump, last_name, parse

_PLAIN_DECORATORS = frozenset(
    {"staticmethod", "classmethod", "property", "cached_property", "dataclass", "overload", "contextmanager"}
    | {"lru_cache", "cache", "setter", "abstractmethod", "total_ordering", "final"}
)
_PLAIN_BASES = re.compile(r".*(Error|Exception|Warning|Enum)|NamedTuple|TypedDict|Protocol|object")
_PLAIN_CALLS = frozenset(
    {"compile", "frozenset", "set", "tuple", "dict", "Decimal", "timedelta", "getLogger", "field"}
)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:12]


def parts(data: bytes) -> Parts | None:
    source, found = parse(data), outline(data)
    if not source or not found:
        return None
    result = Parts()
    for function in found.functions:
        body = [function.signature, *(statement.key for statement in function.body)]
        result.functions[function.name] = _digest(result.functions.get(function.name, "") + " ".join(body))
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
            key = f"{scope}.{name}" if name else statement.key
            result.others[key] = _digest(result.others.get(key, "") + meaning)
            # In a class, a new name may override an inherited one, or be read by a framework.
            if (
                is_plain
                and is_top
                and not (owner and (owner.bases or owner.decorator_list or name.endswith("__")))
            ):
                result.free_to_add.add(key)
            if isinstance(node, ast.Import | ast.ImportFrom):
                result.free_to_remove.add(key)
    return result


def _bindings(node: ast.AST) -> list[tuple[str, str, bool]]:
    """What a statement outside functions binds, to what, and whether doing so has no other effect."""
    if isinstance(node, Definition | ast.ClassDef):
        is_plain = all(last_name(decorator) in _PLAIN_DECORATORS for decorator in node.decorator_list)
        is_plain &= all(_PLAIN_BASES.fullmatch(last_name(base)) for base in getattr(node, "bases", ()))
        meaning = header_key(node) if isinstance(node, ast.ClassDef) else dump(node.decorator_list)
        return [(node.name, meaning, is_plain and not node.name.startswith("__"))]
    if isinstance(node, ast.Import | ast.ImportFrom):
        origin = f"{getattr(node, 'level', 0)} {getattr(node, 'module', '')}"
        return [
            (alias.asname or alias.name, f"{origin} {alias.name}", alias.name != "*") for alias in node.names
        ]
    if isinstance(node, ast.Assign | ast.AnnAssign):
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        calls = (last_name(part) for part in ast.walk(node) if isinstance(part, ast.Call))
        if isinstance(target, ast.Name):
            return [(target.id, dump(node), all(call in _PLAIN_CALLS for call in calls))]
    return [("", header_key(node), False)]
