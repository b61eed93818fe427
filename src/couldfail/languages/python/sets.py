"""Tells where Python code may depend on the hash seed: where a set is used in a way that can show its order."""

import ast
from collections.abc import Iterator, Mapping

from couldfail.languages.python.source import Definition, last_name, parse

_MAKERS = frozenset({"set", "frozenset"})
_OPERATIONS = frozenset({"union", "intersection", "difference", "symmetric_difference"})
_CHANGES = frozenset({"add", "discard", "remove", "update", "clear", "issubset", "issuperset", "isdisjoint"})
_FORGET_ORDER = frozenset(
    {"len", "sum", "bool", "any", "all", "isinstance", "issubset", "issuperset", "isdisjoint"}
    | {
        f"assert{each}"
        for each in ("Equal", "NotEqual", "In", "NotIn", "SetEqual", "CountEqual", "True", "False")
    }
)
_SET_OPERATORS = (ast.Sub, ast.BitAnd, ast.BitOr, ast.BitXor)

# A variable that holds a set: a function's own, or with None an attribute or a module's, which any file may use.
Holder = tuple[ast.AST | None, str]


def places_showing_order(files: Mapping[str, bytes]) -> set[tuple[str, str]]:
    """Each such file and function, with "" for the code outside functions. Sets are followed through variables."""
    parsed = {path: _File(source.tree) for path, data in files.items() if (source := parse(data))}
    holders: set[Holder] = set()
    while True:
        known, places = len(holders), set[tuple[str, str]]()
        for path, file in parsed.items():
            for node in file.sets(holders):
                if file.shows_order(node, holders):
                    places.update((path, each.name) for each in file.functions_around(node))
                    places.update([] if any(file.functions_around(node)) else [(path, "")])
        if len(holders) == known:
            return places


class _File:
    def __init__(self, tree: ast.AST) -> None:
        self.parents: dict[ast.AST, ast.AST] = {}
        self.made: list[ast.AST] = []
        self.uses: dict[str, list[ast.AST]] = {}
        pending = [tree]
        for node in pending:
            annotation = getattr(node, "annotation", None) or getattr(node, "returns", None)
            children = [child for child in ast.iter_child_nodes(node) if child is not annotation]
            self.parents.update(dict.fromkeys(children, node))
            pending += children
            if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
                self.uses.setdefault(last_name(node), []).append(node)
            elif _makes_a_set(node):
                self.made.append(node)

    def functions_around(self, node: ast.AST) -> Iterator[Definition]:
        while parent := self.parents.get(node):
            yield from [parent] if isinstance(parent, Definition) and node in parent.body else []
            node = parent

    def sets(self, holders: set[Holder]) -> list[ast.AST]:
        """The expressions that make a set, or name one."""
        return self.made + [
            use
            for owner, name in holders
            for use in self.uses.get(name, ())
            if owner is None or (isinstance(use, ast.Name) and owner in list(self.functions_around(use)))
        ]

    def shows_order(self, node: ast.AST, holders: set[Holder]) -> bool:
        """Whether a set's order can get past the expression that it is in. If it is assigned, `holders` grows."""
        parent = self.parents[node]
        if isinstance(node, ast.Call) and last_name(node) == "hash":
            is_a_hook = any(each.name == "__hash__" for each in self.functions_around(node))
            return (
                not is_a_hook
                and not isinstance(parent, ast.Expr | ast.Compare)
                and not _forgets_order(parent)
            )
        match parent:
            case (
                ast.Assign(targets=[ast.Name() | ast.Attribute() as target])
                | ast.AnnAssign(target=ast.Name() | ast.Attribute() as target)
            ) if not _is_a_factory(node):
                holders.add(self._holder(target))
                return False
            case ast.Attribute(attr=name) if name in _CHANGES | _OPERATIONS:
                return False  # an operation's result is among `made`
            case ast.If() | ast.While() | ast.Assert() | ast.IfExp() if parent.test is node:
                return False
            case ast.BinOp() | ast.BoolOp() | ast.IfExp():
                return self.shows_order(parent, holders)
        return not (isinstance(parent, ast.Compare | ast.UnaryOp | ast.Expr) or _forgets_order(parent))

    def _holder(self, target: ast.Name | ast.Attribute) -> Holder:
        functions = list(self.functions_around(target))
        is_shared = isinstance(target, ast.Attribute) or any(
            isinstance(each, ast.Global) for function in functions for each in function.body
        )
        return None if is_shared or not functions else functions[-1], last_name(target)


def _is_a_factory(node: ast.AST) -> bool:
    """As `defaultdict(set)` is, whose sets cannot be followed."""
    parts = (*node.args, *(word.value for word in node.keywords)) if isinstance(node, ast.Call) else ()
    return (
        any(isinstance(part, ast.Name) and part.id == "set" for part in parts)
        and last_name(node) != "isinstance"
    )


def _makes_a_set(node: ast.AST) -> bool:
    match node:
        case ast.Set() | ast.SetComp():
            return True
        case ast.Call(func=ast.Name(id=name)) if name in _MAKERS or name == "hash":
            return True
        case ast.Call():
            return last_name(node) in _OPERATIONS or _is_a_factory(node)
        case ast.BinOp() if isinstance(node.op, _SET_OPERATORS):
            return any(last_name(side) in ("keys", "items") for side in (node.left, node.right))
    return False


def _forgets_order(node: ast.AST) -> bool:
    """With a key, `sorted` keeps the set's order among ties. A call that makes another set is judged by itself."""
    return isinstance(node, ast.Call) and (
        last_name(node) in _FORGET_ORDER
        or _makes_a_set(node)
        or (last_name(node) == "sorted" and not node.keywords)
    )
