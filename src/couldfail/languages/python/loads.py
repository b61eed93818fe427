"""The modules that a Python file loads."""

import ast
import posixpath
import re
import sys
from collections.abc import Iterator

from couldfail.languages.loads import Load
from couldfail.languages.python import source

_CATCHES = re.compile(r"\b(ImportError|ModuleNotFoundError|Exception|BaseException)\b")
# Code that asks whether a module is there may guard an import in ways that we do not follow.
_ASKS = re.compile(
    r"ImportError|ModuleNotFoundError|find_spec|importorskip|(?i:_available|\bhas_|_installed)"
)


def read(path: str, data: bytes) -> list[Load]:
    if not (parsed := source.parse(data)):
        return []
    asks = bool(_ASKS.search(parsed.text))
    return [
        load._replace(is_optional=load.is_optional or (asks and load.is_deferred))
        for load in _within(parsed.tree.body, Load("", 0))
        if load.module.partition(".")[0] not in sys.stdlib_module_names
    ]


def _within(body: list[ast.stmt], around: Load) -> Iterator[Load]:
    """`around` says how the statements are guarded."""
    for node in body:
        if isinstance(node, ast.Import):
            yield from (around._replace(module=alias.name, line=alias.lineno) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module, names = "." * node.level + (node.module or ""), tuple(each.name for each in node.names)
            yield around._replace(module=module, line=node.lineno, names=names)
        else:
            for block, guard in _blocks(node, around):
                yield from _within(block, guard)


def _blocks(node: ast.stmt, around: Load) -> Iterator[tuple[list[ast.stmt], Load]]:
    optional, deferred = around._replace(is_optional=True), around._replace(is_deferred=True)
    if isinstance(node, ast.Try | ast.TryStar):
        caught = (ast.unparse(each.type) if each.type else "Exception" for each in node.handlers)
        # Within a function, `except Exception` is there for the work, and a failed import would end it.
        is_tried = any(
            _CATCHES.search(each) and not (around.is_deferred and each == "Exception") for each in caught
        )
        yield [*node.body, *node.orelse], optional if is_tried else around
        yield [each for handler in node.handlers for each in handler.body], optional
        yield node.finalbody, around
    elif isinstance(node, ast.If):
        test = ast.unparse(node.test)
        if not re.search(r"\b(TYPE_CHECKING|MYPY)$|^False$", test):
            is_platform = re.search(r"sys\.(version|platform)|os\.name|__name__", test)
            yield [*node.body, *node.orelse], optional if is_platform else deferred
    elif isinstance(node, ast.With):
        is_tried = any(_CATCHES.search(ast.unparse(item)) for item in node.items)
        yield node.body, optional if is_tried else deferred
    elif isinstance(node, ast.Match):
        yield [each for case in node.cases for each in case.body], deferred
    else:
        yield [*getattr(node, "body", ()), *getattr(node, "orelse", ())], deferred


def targets(importer: str, load: Load, roots: list[str]) -> list[list[str]]:
    dotted = load.module.lstrip(".")
    if level := len(load.module) - len(dotted):
        roots = [posixpath.join(importer, *[".."] * level, "")]
    modules = [dotted.replace(".", "/"), *(posixpath.join(*dotted.split("."), name) for name in load.names)]
    return [
        [posixpath.normpath(root + module + end) for root in roots for end in (".py", "/__init__.py")]
        for module in filter(None, modules)
    ]
