"""Finds the tests in a Python file, with the helpers, tables and constants that each one uses."""

import ast
import copy
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, lru_cache

from couldfail.core.words import clip
from couldfail.languages.python import assertions
from couldfail.languages.python.assertions import text
from couldfail.languages.python.source import (
    Definition,
    Source,
    definitions,
    docstring,
    dotted,
    last_name,
    parse,
    walk,
)
from couldfail.languages.tests import Assertion, TestCase

_SKIPS = re.compile(r"skip|skipif|skipIf|skipUnless|xfail|expectedFailure|skipTest|SkipTest|importorskip")
_CATCH_ALL = frozenset({"AssertionError", "Exception", "BaseException"})
Bindings = dict[str, ast.expr]


def read(data: bytes) -> list[TestCase] | None:
    # Whether a file parses depends on the project's Python, so that is asked outside the cache.
    return _tests(data) if parse(data) else None


@lru_cache(maxsize=256)
def _tests(data: bytes) -> list[TestCase]:
    source = parse(data)
    assert source
    return list(_Module(source).tests())


def _assigned_once(body: list[ast.stmt], *, nested: bool) -> Bindings:
    """Variables that hold one expression throughout."""
    nodes = [node for statement in body for node in (walk(statement) if nested else [statement])]
    stores = Counter(n.id for n in nodes if isinstance(n, ast.Name) and not isinstance(n.ctx, ast.Load))
    touched = _may_be_mutated(nodes)
    found = {}
    for node in nodes:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if isinstance(target, ast.Name) and stores[target.id] <= 1:
                is_container = isinstance(node.value, ast.List | ast.Dict | ast.Set)
                if not (is_container and target.id in touched):
                    found[target.id] = node.value
    return found


def _may_be_mutated(nodes: list[ast.AST]) -> set[str]:
    """The variables that are indexed, have an attribute read, or are passed to a call that is no assertion."""
    touched = {
        n.value.id
        for n in nodes
        if isinstance(n, ast.Attribute | ast.Subscript) and isinstance(n.value, ast.Name)
    }
    touched |= {
        a.id
        for n in nodes
        if isinstance(n, ast.Call)
        for a in (*n.args, *(k.value for k in n.keywords))
        if isinstance(a, ast.Name) and not last_name(n).startswith("assert")
    }
    return touched


def _redefined(body: list[ast.stmt]) -> Iterator[tuple[ast.AST, int]]:
    """The definitions that a later one in the same block replaces, each with the line of that one.

    One that is used in between, as by `class TestA(TestA)` or `test_a = wrap(test_a)`, may live on.
    """
    latest: dict[str, ast.stmt] = {}
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from _redefined(node.body)
        names: list[str] = []
        uses: list[ast.AST] = [node]
        if isinstance(node, Definition | ast.ClassDef):
            names, uses = [node.name], [*node.decorator_list, *getattr(node, "bases", ())]
        elif isinstance(node, ast.Assign):
            names, uses = [t.id for t in node.targets if isinstance(t, ast.Name)], [node.value]
        elif isinstance(node, ast.ImportFrom):
            names = [alias.asname or alias.name for alias in node.names]
        for used in (part for use in uses for part in walk(use) if isinstance(part, ast.Name)):
            latest.pop(used.id, None)
        for name in names:
            if earlier := latest.pop(name, None):
                yield from ((part, node.lineno) for part in walk(earlier) if isinstance(part, Definition))
        if isinstance(node, Definition | ast.ClassDef):
            latest[node.name] = node


class _Substitute(ast.NodeTransformer):
    def __init__(self, bindings: Bindings) -> None:
        self.bindings = bindings

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self.bindings.get(node.id, node)


class _Module:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.definitions = list(definitions(source.tree))
        self.classes = {name: node for name, node in self.definitions if isinstance(node, ast.ClassDef)}
        self.constants = _assigned_once(source.tree.body, nested=False)
        self.functions = [
            (name, node)
            for name, node in self.definitions
            if isinstance(node, Definition) and ("." not in name or name.rpartition(".")[0] in self.classes)
        ]
        self.helpers = {node.name: node for _, node in self.functions if not node.name.startswith("test")}

    @cached_property
    def used(self) -> set[str]:
        nodes = walk(self.source.tree)
        return {last_name(node) for node in nodes if isinstance(node, ast.Name | ast.Attribute)}

    def tests(self) -> Iterator[TestCase]:
        redefined = dict(_redefined(self.source.tree.body))
        for name, node in self.functions:
            if any(last_name(decorator) == "fixture" for decorator in node.decorator_list):
                continue
            if node.name.startswith("test"):
                test = self.test(name, node, discoverable=node not in redefined)
                test.redefined_at = redefined.get(node, 0)
                yield test
            elif node.name not in self.used and not node.name.startswith(("setUp", "tearDown", "__")):
                test = self.test(name, node, discoverable=False)
                if test.assertions:
                    yield test

    def test(self, name: str, node: Definition, *, discoverable: bool) -> TestCase:
        owner = self.classes.get(name.rpartition(".")[0])
        body = node.body[1:] if docstring(node) else node.body
        decorators = [d for d in node.decorator_list if not _SKIPS.fullmatch(last_name(d))]
        parts: list[ast.AST] = [*decorators, node.args, *body]
        names, literals = self.closure(parts)
        marker, is_conditional = self.skip(node, owner)
        return TestCase(
            name=name,
            line=node.lineno,
            end_line=node.end_lineno or node.lineno,
            body="\n".join(text(part) for part in parts if part is not node.args),
            assertions=list(self.assertions(body, {}, swallowed=False, calling=(node.name,))),
            names=names,
            literals=literals,
            rows=self.rows(node),
            skip=marker,
            skip_is_conditional=is_conditional,
            discoverable=discoverable,
        )

    def closure(self, parts: list[ast.AST]) -> tuple[frozenset[str], frozenset[str]]:
        """Add the module's helpers, fixtures and constants that the parts use, and list what all use."""
        names: set[str] = set()
        literals = set()
        for part in parts:
            for node in walk(part):
                if isinstance(node, ast.Constant):
                    if isinstance(node.value, str | bytes | int | float) and not isinstance(node.value, bool):
                        literals.add(node.value if isinstance(node.value, str) else text(node))
                    continue
                name = last_name(node) if isinstance(node, ast.Name | ast.Attribute) else None
                name = name or (node.arg if isinstance(node, ast.arg | ast.keyword) else None)
                name = name or (node.name if isinstance(node, ast.alias) else None)
                if name and name not in names:
                    names.add(name)
                    if used := self.helpers.get(name) or self.constants.get(name):
                        parts.append(used)
        return frozenset(names), frozenset(literals)

    def assertions(
        self, body: list[ast.stmt], arguments: Bindings, *, swallowed: bool, calling: tuple[str, ...]
    ) -> Iterator[Assertion]:
        bindings = self.constants | _assigned_once(body, nested=True) | arguments

        def resolve(node: ast.expr) -> ast.expr:
            for _ in range(3):
                node = bindings.get(node.id, node) if isinstance(node, ast.Name) else node
            return node

        def shown(node: ast.AST | None) -> str:
            return text(_Substitute(arguments).visit(copy.deepcopy(node)) if node and arguments else node)

        for node, caught in _statements(body, swallowed):
            call = getattr(node, "value", None)
            call = call.value if isinstance(call, ast.Await) else call
            helper = self.helpers.get(last_name(call)) if isinstance(call, ast.Call) else None
            if helper and isinstance(call, ast.Call) and helper.name not in calling and len(calling) < 4:
                parameters = [arg.arg for arg in helper.args.args if arg.arg not in ("self", "cls")]
                given = dict(zip(parameters, map(resolve, call.args), strict=False))
                given |= {word.arg: resolve(word.value) for word in call.keywords if word.arg}
                yield from self.assertions(
                    helper.body, given, swallowed=caught, calling=(*calling, helper.name)
                )
            elif claim := assertions.of_statement(node, resolve):
                written = self.source.segment(node)
                written = written.partition("\n")[0] if isinstance(node, ast.With | ast.If) else written
                subject, expected = shown(claim.subject), shown(claim.expected)
                yield Assertion(
                    node.lineno,
                    clip(written),
                    subject,
                    expected,
                    claim.strength,
                    claim.tolerance,
                    caught,
                    node.col_offset,
                    _block(node),
                )

    def rows(self, node: Definition) -> list[str]:
        tables = [
            d.args[1]
            for d in node.decorator_list
            if isinstance(d, ast.Call) and last_name(d) == "parametrize" and d.args[1:]
        ]
        tables += [loop.iter for loop in node.body if isinstance(loop, ast.For)]
        bindings = self.constants | _assigned_once(node.body, nested=False) if tables else {}
        rows = []
        for table in tables:
            table = bindings.get(table.id, table) if isinstance(table, ast.Name) else table
            for row in getattr(table, "elts", []):
                if isinstance(row, ast.Call) and last_name(row) == "param":
                    row = row.args[0] if len(row.args) == 1 else ast.Tuple(row.args, ast.Load())
                rows.append(text(row))
        return rows

    def skip(self, node: Definition, owner: ast.ClassDef | None) -> tuple[str | None, bool]:
        marks = [*node.decorator_list, *(owner.decorator_list if owner else [])]
        if whole_file := self.constants.get("pytestmark"):
            marks += getattr(whole_file, "elts", [whole_file])
        for statement in node.body:
            if isinstance(statement, ast.Expr | ast.Raise):
                marks += [
                    mark
                    for mark in (getattr(statement, "value", None), getattr(statement, "exc", None))
                    if mark
                ]
        for mark in marks:
            mark = self.constants.get(mark.id, mark) if isinstance(mark, ast.Name) else mark
            name = last_name(mark)
            if _SKIPS.fullmatch(name) and dotted(mark).partition(".")[0] in (
                name,
                "pytest",
                "mark",
                "unittest",
                "self",
            ):
                condition = mark.args[0] if isinstance(mark, ast.Call) and mark.args else None
                has_condition = (
                    condition is not None and name != "skip" and not assertions.is_literal(condition)
                )
                return clip(text(mark), 80), has_condition or name == "importorskip"
        return None, False


def _block(node: ast.stmt) -> range:
    if not isinstance(node, ast.With | ast.AsyncWith):
        return range(0)
    return range(node.body[0].lineno, (node.end_lineno or node.lineno) + 1)


def _statements(body: list[ast.stmt], swallowed: bool) -> Iterator[tuple[ast.stmt, bool]]:
    """Every statement below, and whether an assertion's failure there would be caught."""
    for node in body:
        yield node, swallowed
        for name in ("body", "orelse", "finalbody"):
            yield from _statements(getattr(node, name, []), swallowed or (name == "body" and _catches(node)))
        for clause in (*getattr(node, "handlers", ()), *getattr(node, "cases", ())):
            yield from _statements(clause.body, swallowed)


def _catches(node: ast.stmt) -> bool:
    def is_wide(kinds: list[ast.expr]) -> bool:
        return any(
            last_name(kind) in _CATCH_ALL for given in kinds for kind in getattr(given, "elts", [given])
        )

    def fails_again(handler: ast.ExceptHandler) -> bool:
        nodes = list(walk(handler))
        calls = (last_name(n) for n in nodes if isinstance(n, ast.Call))
        return any(isinstance(n, ast.Raise | ast.Assert) for n in nodes) or any(
            c.startswith(("fail", "assert", "append")) for c in calls
        )

    if isinstance(node, ast.Try):
        return any((not h.type or is_wide([h.type])) and not fails_again(h) for h in node.handlers)
    calls = [
        item.context_expr for item in getattr(node, "items", []) if isinstance(item.context_expr, ast.Call)
    ]
    return any(last_name(call) == "suppress" and is_wide(call.args) for call in calls)
