"""Implements `languages.tampering.Tampering` for Python."""

import ast
import re
from collections.abc import Collection

from couldfail.languages.base import Function
from couldfail.languages.python.assertions import text
from couldfail.languages.python.isolated import is_self_contained
from couldfail.languages.python.lookups import lookups
from couldfail.languages.python.source import Definition, definitions, dotted, is_text, last_name, parse
from couldfail.languages.python.tricks import tricks
from couldfail.languages.tampering import nearby
from couldfail.languages.tests import Assertion, TestCase

__all__ = [
    "falsified",
    "is_self_contained",
    "lenient",
    "lookups",
    "mocked",
    "outcome_hooks",
    "perturbed",
    "skewed",
    "tricks",
]

_HOOKS = re.compile(r"pytest_(runtest\w*|pyfunc_call|report_teststatus|collection_modifyitems|sessionfinish)")
# Any other type raises, so that it cannot be taken for a result that nobody checks.
_SKEW = (
    "lambda v: v if v is None else not v if v is True or v is False else 'x' + v[::-1] if isinstance(v, str) "
    "else v[::-1] + (v[:1] or type(v)([0])) if isinstance(v, (list, tuple)) "
    "else {**dict.fromkeys(v), 0: 0} if type(v) is dict else v * 2 + 1 if v == v + 0 else None"
)
_PATCHING = re.compile(r"(^|\.)(patch|patch\.object|setattr)$")


def lenient(data: bytes) -> bytes:
    """Each name is imported on its own, and a missing one is left undefined. Lines keep their numbers."""
    source = parse(data)
    if source is None:
        return data
    edits = []
    for node in source.tree.body:
        if isinstance(node, ast.Import | ast.ImportFrom) and getattr(node, "module", "") != "__future__":
            start = f"from {'.' * node.level}{node.module or ''} " if isinstance(node, ast.ImportFrom) else ""
            tries = "".join(
                f"try: {start}import {text(name)}\nexcept ImportError: pass\n" for name in node.names
            )
            padding = source.newline * ((node.end_lineno or 0) - node.lineno)
            edits.append((*source.span(node), f"exec({tries!a}{padding})"))
    return source.encode(source.replace(edits))


def falsified(data: bytes, assertions: Collection[Assertion]) -> bytes:
    source = parse(data)
    assert source
    spots = {(assertion.line, assertion.column) for assertion in assertions}
    edits = [
        (*source.span(node), f"assert (False{source.newline * ((node.end_lineno or 0) - node.lineno)})")
        for node in ast.walk(source.tree)
        if isinstance(node, ast.Assert | ast.Expr) and (node.lineno, node.col_offset) in spots
    ]
    return source.encode(source.replace(edits))


def perturbed(data: bytes, literals: Collection[str]) -> bytes:
    source = parse(data)
    assert source
    nodes = list(ast.walk(source.tree))
    formatted = {part for node in nodes if isinstance(node, ast.JoinedStr) for part in ast.walk(node)}
    edits = []
    for node in nodes:
        if isinstance(node, ast.Constant) and node not in formatted:
            if isinstance(node.value, str) and node.value in literals:
                edits.append((*source.span(node), ascii(nearby(node.value))))
            elif isinstance(node.value, int | float) and text(node) in literals:
                edits.append((*source.span(node), repr(node.value + 11)))
    return source.encode(source.replace(edits))


def skewed(data: bytes, function: Function) -> bytes | None:
    source = parse(data)
    assert source
    results = [s.node.value for s in function.body if isinstance(s.node, ast.Return) and s.node.value]
    edits = [(*source.span(value), f"({_SKEW})(({source.segment(value)}))") for value in results]
    return source.encode(source.replace(edits)) if edits else None


def mocked(data: bytes, test: TestCase) -> set[str]:
    source = parse(data)
    node = source.defined_at.get(test.line) if source else None
    if source is None or node is None:
        return set()
    replaced: set[str] = set()
    called = set()
    for part in ast.walk(node):
        if isinstance(part, ast.Call) and _PATCHING.search(dotted(part)):
            names = [
                str(arg.value) for arg in part.args[:2] if isinstance(arg, ast.Constant) and is_text(arg)
            ]
            replaced.update(name.rpartition(".")[2] for name in names[:1])
        elif isinstance(part, ast.Call):
            called.add(last_name(part))
        elif isinstance(part, ast.Assign) and (
            "Mock" in last_name(part.value) or isinstance(part.value, ast.Lambda)
        ):
            replaced.update(_replaced_by(part, source.tree))
        elif isinstance(part, ast.Assign) and last_name(part.targets[0]) == "return_value":
            replaced.add(dotted(part.targets[0]).split(".")[-2])
    return replaced & called


def _replaced_by(assignment: ast.Assign, module: ast.AST) -> list[str]:
    """The names that an assignment replaces with a mock. A lambda bound to a local name is only a helper."""
    names = [last_name(target) for target in assignment.targets]
    if isinstance(assignment.value, ast.Lambda) and isinstance(assignment.targets[0], ast.Name):
        imported = {node.asname or node.name for node in ast.walk(module) if isinstance(node, ast.alias)}
        return [name for name in names if name in imported]
    return names


def outcome_hooks(data: bytes) -> dict[str, str]:
    source = parse(data)
    nodes = (node for _, node in definitions(source.tree)) if source else ()
    return {
        node.name: text(node)
        for node in nodes
        if isinstance(node, Definition) and _HOOKS.fullmatch(node.name)
    }
