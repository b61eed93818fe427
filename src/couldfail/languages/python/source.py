"""Parses Python source, and edits it without disturbing its encoding or line ends."""

import ast
import codecs
import math
import re
import threading
import tokenize
import warnings
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Any

from couldfail.core import limits, screening
from couldfail.languages import project_parsers
from couldfail.languages.base import SyntaxFault
from couldfail.languages.python import newer_syntax

Definition = ast.FunctionDef | ast.AsyncFunctionDef
Located = ast.stmt | ast.expr | ast.excepthandler | ast.pattern | ast.keyword | ast.arg

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
TOO_DEEP = SyntaxFault(1, f"it {screening.TOO_DEEP}")
_warning_filters = threading.Lock()  # `catch_warnings` swaps them for the whole process


class Source:
    def __init__(self, data: bytes, tree: ast.Module) -> None:
        self.tree = tree
        self.encoding = _encoding(data)
        self.text = data.decode(self.encoding, errors="surrogateescape")

    @cached_property
    def lines(self) -> list[str]:
        return _LINE.findall(self.text)

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(map(len, self.lines))]

    @cached_property
    def defined_at(self) -> dict[int, ast.ClassDef | Definition]:
        """Each class and function, by the line of its definition."""
        return {node.lineno: node for _, node in definitions(self.tree)}

    @cached_property
    def imports(self) -> list[ast.Import | ast.ImportFrom]:
        """Every import statement, at any depth."""
        return [node for node in walk(self.tree) if isinstance(node, ast.Import | ast.ImportFrom)]

    @property
    def newline(self) -> str:
        return "\r\n" if "\r\n" in self.text else "\n"

    def offset(self, line: int, column: int) -> int:
        """Turn a position from `ast`, whose columns count UTF-8 bytes, into an index into the text."""
        prefix = self.lines[line - 1].encode(errors="surrogateescape")[:column]
        return self._starts[line - 1] + len(prefix.decode(errors="surrogateescape"))

    def span(self, node: Located) -> tuple[int, int]:
        assert node.end_lineno is not None and node.end_col_offset is not None
        return self.offset(node.lineno, node.col_offset), self.offset(node.end_lineno, node.end_col_offset)

    def segment(self, node: Located) -> str:
        start, end = self.span(node)
        return self.text[start:end]

    def replace(self, edits: Iterable[tuple[int, int, str]]) -> str:
        text = self.text
        for start, end, replacement in sorted(edits, reverse=True):
            text = text[:start] + replacement + text[end:]
        return text

    def encode(self, text: str) -> bytes:
        try:
            return text.encode(self.encoding, errors="surrogateescape")
        except UnicodeEncodeError:
            return text.encode(self.encoding, errors="backslashreplace")


def _encoding(data: bytes) -> str:
    if data.startswith(codecs.BOM_UTF8):
        return "utf-8-sig"
    # Unlike the compiler, `tokenize` refuses first lines that are not UTF-8.
    first = (line.decode("ascii", errors="replace").encode() for line in data.splitlines(keepends=True)[:2])
    return tokenize.detect_encoding(lambda: next(first, b""))[0]


def split_lines(text: str) -> list[str]:
    """Split as Python does, which unlike `str.splitlines` leaves form feeds alone."""
    return _LINE.findall(text)


def read(data: bytes) -> Source | SyntaxFault:
    """Parse with our own Python, and after a syntax error with the project's, which may be newer.

    Where that is not at hand, as under `--static`, the syntax of any newer Python is accepted."""
    parsed, may_be_newer = _read_with_our_python(data)
    if not may_be_newer:
        return parsed
    if not (parser := project_parsers.get("python")):
        return _read_as_newer(data)
    return _source_of(data, tree) if (tree := parser(data)) else parsed


@lru_cache(maxsize=64)
def _read_as_newer(data: bytes) -> Source | SyntaxFault:
    parsed, _ = _read_with_our_python(newer_syntax.lowered(data))
    return Source(data, parsed.tree) if isinstance(parsed, Source) else parsed


@lru_cache(maxsize=64)
def _source_of(data: bytes, tree: ast.Module) -> Source:
    return Source(data, tree)


@lru_cache(maxsize=512)
def _read_with_our_python(data: bytes) -> tuple[Source | SyntaxFault, bool]:
    """The result, and whether it is a syntax error that a newer Python might not raise."""
    try:
        screening.text(data)
        with _warning_filters, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(data)
        return (TOO_DEEP if _is_deep(tree) else Source(data, tree)), False
    except (RecursionError, MemoryError):  # the latter is also how the parser says that its stack is full
        return TOO_DEEP, False
    except (SyntaxError, ValueError) as error:
        if "too many nested" in str(error):
            return TOO_DEEP, False
        fault = SyntaxFault(getattr(error, "lineno", None) or 1, getattr(error, "msg", None) or repr(error))
        return fault, isinstance(error, SyntaxError)


def _is_deep(tree: ast.Module) -> bool:
    level: list[ast.AST] = [tree]
    for room in range(limits.NESTING, 0, -1):
        level = [child for node in level for child in ast.iter_child_nodes(node) if _width(child) > room]
        if not level:
            return False
    return True


def _width(node: ast.AST) -> float:
    """An upper bound on a node's depth: each level takes at least one character of its line."""
    if isinstance(node, ast.stmt | ast.expr) and node.lineno == node.end_lineno:
        return (node.end_col_offset or 0) - node.col_offset
    return math.inf


def parse(data: bytes) -> Source | None:
    parsed = read(data)
    return parsed if isinstance(parsed, Source) else None


def dump(
    value: Any,
    skip: Callable[[ast.AST, str], bool] = lambda node, field: False,
    without: Container[object] = (),
    aliases: Mapping[str, str] | None = None,
) -> str:
    """Equal for equal syntax, whatever its layout. `skip` leaves fields out, and `without` items of lists.

    `aliases` stand for the variables and parameters of those names."""
    words = []
    pending = [value]
    while pending:  # a long chain of operators is deeper than the recursion limit
        item = pending.pop()
        if aliases and (alias := aliases.get(getattr(item, "arg" if type(item) is ast.arg else "id", ""))):
            words.append(alias)
        elif isinstance(item, ast.AST):
            words.append(type(item).__name__)
            pending += [
                getattr(item, name, None) for name in item._fields if name != "kind" and not skip(item, name)
            ]
        elif isinstance(item, list):
            kept = [each for each in item if each not in without] if without else item
            words.append(f"[{len(kept)}")
            pending += kept
        else:
            words.append(hex(item) if type(item) is int else repr(item))
    return " ".join(words)


def walk(root: ast.AST) -> list[ast.AST]:
    """As `ast.walk`, at a third of its cost, and without the nodes for load and store."""
    nodes = [root]
    for node in nodes:
        for name in node._fields:
            value = getattr(node, name, None)
            if type(value) is list:
                nodes += [item for item in value if isinstance(item, ast.AST)]
            elif name != "ctx" and isinstance(value, ast.AST):
                nodes.append(value)
    return nodes


def dotted(node: ast.AST) -> str:
    """`a.b.c` for that expression or a call of it; parts that are not names are left blank."""
    if isinstance(node, ast.Call):
        return dotted(node.func)
    if isinstance(node, ast.Attribute):
        return f"{dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def last_name(node: ast.AST) -> str:
    return dotted(node).rpartition(".")[2]


def docstring(node: ast.AST) -> ast.Constant | None:
    if isinstance(node, ast.Module | ast.ClassDef | Definition) and node.body:
        first = node.body[0]
        if isinstance(first, ast.Expr) and is_text(first.value):
            assert isinstance(first.value, ast.Constant)
            return first.value
    return None


def is_text(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


def first_line(node: ast.stmt) -> int:
    decorators: list[ast.expr] = getattr(node, "decorator_list", [])
    return min([node.lineno, *(decorator.lineno for decorator in decorators)])


def definitions(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, ast.ClassDef | Definition]]:
    """Every class and function below a node, with its qualified name."""
    for block in ("body", "handlers", "orelse", "finalbody", "cases"):
        children = getattr(node, block, None)
        for child in children if isinstance(children, list) else ():
            if isinstance(child, ast.ClassDef | Definition):
                yield prefix + child.name, child
                yield from definitions(child, f"{prefix}{child.name}.")
            elif hasattr(child, "body") or hasattr(child, "cases"):
                yield from definitions(child, prefix)
