"""Lists a file's statements and functions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from couldfail.languages.base import Function, Kind, Outline, Spot, Statement
from couldfail.languages.measuring import unmeasured
from couldfail.languages.measuring.dialect import Dialect, Span
from couldfail.languages.trees import Node, Tree

_COSMETIC = re.compile(r"(.+\.)?(toString|main)|.+\.(String|GoString|Error|fmt|inspect)")
_HANDLES_AN_ERROR = re.compile(r"(?:else )?if [^{]*\berr != nil|Err\(")
_SHOWS_AN_ERROR = re.compile(r"(?i)[\w$.?]*error[\w$.?]*\s*(&&|\?)[\s(]*")
_SCAFFOLDING = re.compile(r"^[^{]*\brequire\(|^module\.exports|^export (default [\w$]+;?$|const metadata\b)")
_ONLY_LOADS = re.compile(r"([^=(]*=\s*)?require\([^()]*\)[\w$.]*;?")
_BODIES = ("body", "consequence", "alternative", "value")


@dataclass
class Part:
    """A statement's node, and the statements within it."""

    node: Node
    logic: Tree  # its file, without what needs no test
    inner: list[Node] = field(default_factory=list)
    is_result: bool = False  # an expression that its function returns
    live: Node | None = None  # of an `if` that the environment decides: the branch that tests do run

    @property
    def spans(self) -> list[Span]:
        edges = [
            self.node.start,
            *(edge for node in self.inner for edge in (node.start, node.end)),
            self.node.end,
        ]
        return list(zip(edges[::2], edges[1::2], strict=True))

    @property
    def plain(self) -> str:
        return "".join(self.node.tree.plain(*span) for span in self.spans)

    def own(self, *kinds: str) -> list[Node]:
        """The nodes that the statement itself evaluates."""
        return [
            node
            for node in self.node.below(*kinds)
            if not any(inner.contains(node) for inner in self.inner)
            and self.logic.plain(node.start, node.end)
        ]


def _statements(tree: Tree, dialect: Dialect) -> Iterator[Node]:
    for container in tree.all(*dialect.containers):
        labels = (
            [container.field(name) for name in ("value", "type", "communication")]
            if "case" in container.kind
            else []
        )
        starts = {label.start for label in labels if label}
        children = (child for child in container.children if child.start not in starts)
        yield from (child for child in children if container.kind != "program" or not tree.is_markup(child))
    for holder in tree.all(*dialect.holders) if dialect.holders else ():
        bodies = holder.children if holder.kind == "else_clause" else map(holder.field, _BODIES)
        yield from (body for body in bodies if body and body.kind != "else_clause")


def _is_passed_over(node: Node, dialect: Dialect) -> bool:
    return node.kind in dialect.containers or bool(dialect.passed_over.fullmatch(_declared(node).kind))


def _declared(node: Node) -> Node:
    """What a statement exports or wraps, or else the statement itself."""
    if node.kind == "expression_statement" and node.code.startswith("namespace "):
        return node.children[0]
    return (node.field("declaration") if node.kind == "export_statement" else None) or node


def outline(tree: Tree, dialect: Dialect, disregarded: frozenset[int]) -> Outline:
    result = Outline([], [], generated=unmeasured.generated_header(tree))
    regions = [region for region in unmeasured.regions(tree) if region.line not in disregarded]
    around: list[tuple[Node, Statement | Function]] = []
    logic = dialect.logic(tree)
    for node, is_function in _nodes(tree, dialect):
        while around and not around[-1][0].contains(node):
            around.pop()
        function, parent = _innermost(around)
        is_excluded = any(region.start <= node.start < region.end for region in regions)
        if not is_function:
            depth = sum(isinstance(made, Statement) and made.function is function for _, made in around)
            statement = _statement(Part(node, logic), function, parent, depth, dialect, is_excluded)
            result.statements.append(statement)
            function.body.append(statement) if function else None
            around.append((node, statement))
        elif name := dialect.name(node) or ("" if function else _called_with(node)):
            result.functions.append(own := _function(node, name, function, dialect))
            own.is_bare = not (own.cosmetic or is_excluded) and dialect.is_bare(node)
            own.cosmetic |= is_excluded or own.is_bare
            if own.is_bare and parent and not function:
                parent.kind = "arid"  # it only gives the function its name
            around.append((node, own))
    result.functions = [function for function in result.functions if function.body]
    result.pragmas = [unmeasured.pragma(tree, region, result.functions) for region in regions]
    for function in result.functions:
        function.is_guard = _is_guard(function)
    return result


def _nodes(tree: Tree, dialect: Dialect) -> list[tuple[Node, bool]]:
    """The statements and functions outside inline tests, outermost first. True marks a function."""
    tests = dialect.test_spans(tree)
    found = {(n.start, n.end): n for n in _statements(tree, dialect) if not _is_passed_over(n, dialect)}
    nodes = [(node, False) for node in found.values()]
    nodes += [(node, True) for node in tree.all(*dialect.functions) if node.field("body")]
    nodes += dialect.embedded(tree)
    kept = (item for item in nodes if not any(start <= item[0].start < end for start, end in tests))
    return sorted(kept, key=lambda item: (item[0].start, -item[0].end, item[1]))


def _innermost(around: list[tuple[Node, Statement | Function]]) -> tuple[Function | None, Statement | None]:
    function = next((made for _, made in reversed(around) if isinstance(made, Function)), None)
    return function, next((made for _, made in reversed(around) if isinstance(made, Statement)), None)


def _is_guard(function: Function) -> bool:
    gives_result = re.search(r"\breturn\b *[^;\s}]|->", function.text)
    return not gives_result and any(statement.kind == "error" for statement in function.body)


def _called_with(function: Node) -> str:
    """A name for a callback at the top level, such as a route's handler."""
    call = function.parent.parent if function.parent else None
    if not call or call.kind != "call_expression":
        return "default" if function.parent and function.parent.kind == "export_statement" else ""
    first = call.arguments[0] if call.arguments else None
    return call.word("function")[-40:].replace(".", " ") + (
        f" {first.text}" if first and first.kind == "string" else ""
    )


def _function(node: Node, name: str, outer: Function | None, dialect: Dialect) -> Function:
    scope = dialect.owner(node) or (outer.name if outer else "")
    body = node.field("body")
    assert body
    signature = dialect.logic(node.tree).plain(node.start, body.start).replace(name, "", 1)
    name = f"{scope}.{name}" if scope else name
    cosmetic = bool(_COSMETIC.fullmatch(name)) or bool(outer and outer.cosmetic)
    return Function(
        name,
        node.line,
        node.end_line,
        node.text,
        signature,
        outer,
        node,
        cosmetic,
        nameless=partial(_nameless, node, dialect),
    )


def _nameless(function: Node, dialect: Dialect) -> str:
    numbers = {name: number for number, name in enumerate(dialect.own_variables(function))}
    if not numbers:
        return ""
    logic, parts, start = dialect.logic(function.tree), [], function.start
    for use in (each for each in function.below("identifier") if each.text in numbers):
        parts.append(f"{logic.plain(start, use.start)}<variable {numbers[use.text]}>")
        start = use.end
    return "".join(parts) + logic.plain(start, function.end)


def _key(depth: int, part: Part) -> str:
    return f"{depth}:{''.join(part.logic.plain(*span) for span in part.spans)}"


def _statement(
    part: Part,
    function: Function | None,
    parent: Statement | None,
    depth: int,
    dialect: Dialect,
    is_excluded: bool,
) -> Statement:
    node = part.node
    body = function.node.field("body") if function and not depth and isinstance(function.node, Node) else None
    is_last = body is not None and not node.tree.code[node.end : body.end].strip(" \t\r\n}")
    part.is_result = is_last and not re.search(r"_(statement|declaration|item)$", node.kind)
    if parent and isinstance(parent.node, Part):
        parent.node.inner.append(node)
        parent.end_line = min(parent.end_line, max(parent.line, node.line - 1))
    own_parent = parent if parent and parent.function is function else None
    kind = "arid" if is_excluded else _kind(node, function, own_parent, dialect)
    if kind != "arid" and unmeasured.is_decided_by_environment(node):
        kind, part.live = "arid", unmeasured.live_branch(node)
    first = node.unwrapped if node.tree.is_script else node  # compilers drop parentheses
    return Statement(
        Spot(first.line, first.column),
        node.line,
        node.end_line,
        partial(_key, depth, part),
        kind,
        function,
        part,
        lambda: part.plain,
    )


def _inherits_arid(node: Node, parent: Statement | None) -> bool:
    if not parent or parent.kind != "arid":
        return False
    return not (isinstance(parent.node, Part) and parent.node.live and parent.node.live.contains(node))


def _only_declares(node: Node, start: str, dialect: Dialect) -> bool:
    if node.kind == "public_field_definition":
        return not node.field("value") and not node.below("decorator")
    if re.fullmatch(r'"+;?', start):
        return not node.parent or node.parent.kind not in ("ternary_expression", "binary_expression")
    return bool(
        dialect.declarations.fullmatch(_declared(node).kind) or re.match(r"export (\{|\*|type )", start)
    )


def _kind(node: Node, function: Function | None, parent: Statement | None, dialect: Dialect) -> Kind:
    tree = node.tree
    start, outer = tree.code[node.start : min(node.end, node.start + 120)], parent.node if parent else None
    header = tree.code[outer.node.start : node.start] if isinstance(outer, Part) else ""
    if (function and function.cosmetic) or _inherits_arid(node, parent) or dialect.logs.match(start):
        return "arid"
    if _only_declares(node, start, dialect):
        return "arid"  # it runs nothing, so no tool can say that it ran
    is_handler = bool(re.search(r"\bcatch\b", header) or _SHOWS_AN_ERROR.fullmatch(header)) or (
        bool(_HANDLES_AN_ERROR.match(header)) and "else" not in header[4:]
    )
    if dialect.raises.match(start) or is_handler or (parent and parent.kind == "error"):
        return "error"
    is_scaffolding = _ONLY_LOADS.fullmatch(start) if function else _SCAFFOLDING.search(start)
    return "declaration" if node.kind == "try_statement" or is_scaffolding else "logic"
