"""Lists a Python file's statements and functions, and tells when an edit is inert."""

import ast
import re
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import zip_longest

from couldfail.languages import doctest_text
from couldfail.languages.base import Function, Kind, Outline, Pragma, Spot, Statement
from couldfail.languages.python import arid, assertions, doctests, environment, guards, variables
from couldfail.languages.python.source import Definition, Source, dump, first_line, last_name, parse

_BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")
_ANNOTATIONS = ("annotation", "returns", "type_comment", "type_params")
_GENERATED = re.compile(r"(?im)^#.*(@generated|do not edit|(auto-?)?generated (by|from|file|code)).*(\n#.*)*")
_IGNORE_DOCSTRINGS = frozenset(
    {"property", "setter", "staticmethod", "classmethod", "abstractmethod", "cached_property", "lru_cache"}
    | {"cache", "wraps", "contextmanager", "dataclass", "overload", "override", "final", "fixture"}
    | {"parametrize"}
)
_DECLARATIONS = (ast.Import, ast.ImportFrom, ast.ClassDef, ast.Global, ast.Nonlocal, ast.Pass, ast.Try)


def same_meaning(old: bytes, new: bytes) -> bool:
    before, after = parse(old), parse(new)
    if before is None or after is None:
        return False
    pairs = zip_longest(_shape(before.tree), _shape(after.tree))
    return all(old == new for old, new in pairs) and _text_that_counts(before) == _text_that_counts(after)


def _text_that_counts(source: Source) -> tuple[object, ...]:
    # A docstring is behaviour where code reads it, or where a decorator may: a command's help, say.
    read_by_code = "__doc__" in source.text or "getdoc" in source.text
    docstrings = {}
    for name, (owner, text) in doctests.docstrings(source).items():
        decorated = any(last_name(d) not in _IGNORE_DOCSTRINGS for d in getattr(owner, "decorator_list", []))
        value = str(text.value) if text else ""
        docstrings[name] = value if read_by_code or decorated else doctest_text.examples(value)
    shebang = source.lines[0].rstrip() if source.text.startswith("#!") else None
    return shebang, docstrings


def _shape(node: ast.AST) -> Iterator[str]:
    """The statements below a node, without docstrings, one at a time so that a difference shows early."""
    yield dump(node, lambda owner, name: owner is node and name in (*_BLOCKS, "type_ignores"))
    for name in _BLOCKS:
        for child in getattr(node, name, []):
            if not arid.is_prose(child):
                yield from _shape(child)
        yield name


def outline(data: bytes, disregarded: frozenset[int] = frozenset()) -> Outline | None:
    # Whether a file parses depends on the project's Python, so that is asked outside the cache.
    return _outline(data, disregarded) if parse(data) else None


@lru_cache(maxsize=512)
def _outline(data: bytes, disregarded: frozenset[int]) -> Outline:
    source = parse(data)
    assert source
    header = _GENERATED.search("".join(source.lines[:10]))
    result = Outline([], [], generated=header[0] if header else "")
    _Outliner(source, result, disregarded).block(source.tree.body, None, "", "", None)
    return result


def defined_names(data: bytes) -> set[str]:
    source = parse(data)
    names = set()
    pending: list[tuple[ast.AST, bool]] = [(source.tree, False)] if source else []
    for node, is_local in pending:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                names.add(node.name)
                is_local = not isinstance(node, ast.ClassDef)
            case ast.arg():
                names.add(node.arg)
            case ast.Attribute(ctx=ast.Store()):
                names.add(node.attr)
            case ast.Name(ctx=ast.Store()) if not is_local:
                names.add(node.id)
            case ast.alias() if not is_local:
                names.add(node.asname or node.name)
        pending += ((child, is_local) for child in ast.iter_child_nodes(node))
    return names


def header_key(node: ast.AST, *also: str) -> str:
    """Equal for statements that do the same, their nested blocks, annotations and descriptions aside."""
    hidden = (*_BLOCKS, *also)
    return dump(
        node,
        lambda owner, name: name in _ANNOTATIONS or (owner is node and name in hidden),
        guards.incidental_parts(node),
    )


def _nameless(function: Definition) -> str:
    aliases = variables.aliases(function)
    return dump(function, lambda owner, name: name in _ANNOTATIONS, aliases=aliases) if aliases else ""


def _key(place: str, node: ast.AST) -> str:
    return f"{place}:{'' if arid.is_prose(node) else header_key(node)}"


def _code(node: ast.AST) -> str:
    text = assertions.text
    match node:
        case ast.If() | ast.While():
            return f"{type(node).__name__.lower()} {text(node.test)}"
        case ast.For() | ast.AsyncFor():
            return f"for {text(node.target)} in {text(node.iter)}"
        case ast.With() | ast.AsyncWith():
            return f"with {', '.join(map(text, node.items))}"
        case ast.Match():
            return f"match {text(node.subject)}"
        case ast.match_case():
            return f"case {text(node.pattern)} {text(node.guard)}"
        case ast.ExceptHandler():
            return f"except {text(node.type)}"
        case ast.AnnAssign():
            return f"{text(node.target)} = {text(node.value)}" if node.value else ""
    return "" if hasattr(node, "body") else text(node)


class _Outliner:
    def __init__(self, source: Source, result: Outline, disregarded: frozenset[int]) -> None:
        self.source = source
        self.result = result
        self.disregarded = disregarded

    def is_excluded(self, node: ast.stmt, scope: str) -> bool:
        """Whether a pragma covers a statement, which is then added to the outline's pragmas."""
        if "pragma: no cover" not in self.source.lines[node.lineno - 1] or node.lineno in self.disregarded:
            return False
        pragmas = self.result.pragmas
        if not pragmas or pragmas[-1].line != node.lineno:
            if isinstance(node, Definition | ast.ClassDef):
                pragmas.append(Pragma(node.lineno, f"def {scope}{node.name}", dump(node.body)))
            else:
                pragmas.append(Pragma(node.lineno, scope, dump(node)))
        return True

    def block(
        self,
        body: list[ast.stmt],
        function: Function | None,
        scope: str,
        nesting: str,
        imposed_kind: Kind | None,
    ) -> None:
        """Add a block's statements. `imposed_kind` is the kind that an enclosing block gives them all."""
        if imposed_kind is None and function and nesting and arid.always_raises(body[-1]) and len(body) <= 3:
            imposed_kind = "error"
        for node in body:
            is_future = isinstance(node, ast.ImportFrom) and node.module == "__future__"
            if not is_future and not (arid.is_prose(node) and (len(body) > 1 or not function)):
                self.statement(node, function, scope, nesting, imposed_kind)

    def add(self, statement: Statement) -> None:
        self.result.statements.append(statement)
        if statement.function:
            statement.function.body.append(statement)

    def statement(
        self, node: ast.stmt, function: Function | None, scope: str, nesting: str, imposed_kind: Kind | None
    ) -> None:
        if self.is_excluded(node, scope) or arid.is_logging(node):
            imposed_kind = "arid"
        forced = environment.forced_values(node.test) if isinstance(node, ast.If) else set()
        inner: list[ast.stmt] = getattr(node, "body", [])
        end = max(node.lineno, first_line(inner[0]) - 1) if inner else node.end_lineno or node.lineno
        if isinstance(node, ast.Match):
            end = node.subject.end_lineno or node.lineno
        key = partial(_key, f"{'' if function else scope}{nesting}", node)
        spot = Spot(node.lineno, node.col_offset)
        kind = "arid" if forced else _kind(node, imposed_kind)
        self.add(Statement(spot, first_line(node), end, key, kind, function, node, partial(_code, node)))

        if isinstance(node, Definition):
            cosmetic = imposed_kind == "arid" or arid.is_cosmetic(node)
            last = node.end_lineno or node.lineno
            text = "".join(self.source.lines[first_line(node) - 1 : last])
            signature = header_key(node, "name")
            own = Function(scope + node.name, node.lineno, last, text, signature, function, node, cosmetic)
            self.result.functions.append(own)
            own.is_guard = arid.is_guard(node)
            own.nameless = partial(_nameless, node)
            self.block(node.body, own, f"{own.name}.", "", "arid" if cosmetic else None)
        elif isinstance(node, ast.ClassDef):
            self.block(node.body, function, f"{scope}{node.name}.", nesting, imposed_kind)
        else:
            self.branches(node, function, scope, nesting, imposed_kind, forced)

    def branches(
        self,
        node: ast.stmt,
        function: Function | None,
        scope: str,
        nesting: str,
        imposed_kind: Kind | None,
        forced: set[bool],
    ) -> None:
        """Add the branches of a statement.

        `forced` are the values that the environment may force on an `if`.
        """
        for name in _BLOCKS:
            children = getattr(node, name, None)
            if not children:
                continue
            if name in ("handlers", "cases"):
                for clause in children:
                    self.clause(clause, function, scope, nesting + "/c", imposed_kind)
                continue
            is_elif = name == "orelse" and self.source.segment(children[0]).startswith("elif")
            is_out_of_reach = (name != "body") in forced
            inner = nesting if is_elif else f"{nesting}/{name[0]}"
            self.block(children, function, scope, inner, "arid" if is_out_of_reach else imposed_kind)

    def clause(
        self,
        node: ast.ExceptHandler | ast.match_case,
        function: Function | None,
        scope: str,
        nesting: str,
        imposed_kind: Kind | None,
    ) -> None:
        """An `except` or `case` line counts as run when its body is."""
        is_handler = isinstance(node, ast.ExceptHandler)
        imposed_kind = imposed_kind or ("error" if is_handler else None)
        line = node.lineno if isinstance(node, ast.ExceptHandler) else node.pattern.lineno
        spot = Spot(node.body[0].lineno, node.body[0].col_offset)
        kind = imposed_kind or ("error" if arid.always_raises(node.body[-1]) else "logic")
        key = partial(_key, nesting, node)
        self.add(Statement(spot, line, line, key, kind, function, node, partial(_code, node)))
        self.block(node.body, function, scope, nesting, imposed_kind)


def _kind(node: ast.stmt, imposed_kind: Kind | None) -> Kind:
    if imposed_kind:
        return imposed_kind
    if arid.always_raises(node):
        return "error"
    bare_annotation = isinstance(node, ast.AnnAssign) and node.value is None
    is_alias = type(node).__name__ == "TypeAlias"
    if (
        isinstance(node, (*_DECLARATIONS, Definition))
        or bare_annotation
        or is_alias
        or arid.is_placeholder(node)
    ):
        return "declaration"
    return "logic"
