"""Tells whether Python code may depend on the hash seed."""

import ast
from collections.abc import Collection

from couldfail.languages.python.source import Definition, last_name, parse

_FOLLOW_THE_SEED = frozenset(
    {"set", "frozenset", "hash", "union", "intersection", "difference", "symmetric_difference"}
)
_FORGET_ORDER = frozenset({"len", "sum", "bool", "any", "all", "isinstance", "issubset", "assertEqual"})


def may_show_order(data: bytes, functions: Collection[str]) -> bool:
    """Whether these functions, or the code outside any function, make a set that is not at once compared or sorted."""
    source = parse(data)
    pending: list[ast.AST] = [source.tree] if source else []
    for node in pending:
        if isinstance(node, Definition) and node.name not in functions and node.name != "__init__":
            continue
        children = [child for child in ast.iter_child_nodes(node) if child is not _annotation(node)]
        if not _forgets_order(node) and any(map(_makes_a_set, children)):
            return True
        pending += children
    return False


def _annotation(node: ast.AST) -> object:
    return getattr(node, "annotation", None) or getattr(node, "returns", None)


def _makes_a_set(node: ast.AST) -> bool:
    match node:
        case ast.Set() | ast.SetComp():
            return True
        case ast.Call():
            return last_name(node) in _FOLLOW_THE_SEED or any(  # `defaultdict(set)`
                last_name(part) == "set" and isinstance(part, ast.Name) and last_name(node) != "isinstance"
                for part in (*node.args, *(word.value for word in node.keywords))
            )
        case ast.BinOp(op=ast.Sub() | ast.BitAnd() | ast.BitOr() | ast.BitXor()):
            return any(last_name(side) in ("keys", "items") for side in (node.left, node.right))
    return False


def _forgets_order(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):  # with a key, ties keep the set's order
        return last_name(node) in _FORGET_ORDER or (last_name(node) == "sorted" and not node.keywords)
    return isinstance(node, ast.Compare)
