"""Implements `languages.declarations.Declarative` for Python."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from couldfail.languages.declarations import Declaration, Owner, Span, Text, TextEdit, applied, without_item
from couldfail.languages.python import arid, constraints, guards
from couldfail.languages.python.assertions import text
from couldfail.languages.python.source import (
    Definition,
    Source,
    definitions,
    dotted,
    first_line,
    is_text,
    last_name,
    parse,
    walk,
)

_ROUTER = re.compile(r"\w*Router|FastAPI|NinjaAPI|Litestar|include_router|add_api_route|add_router")
_URL = frozenset({"path", "re_path", "url"})
_MATCHING = re.compile(r"(re|regex)\.(compile|match|fullmatch|search|subn?|split|findall|finditer)")


@lru_cache(maxsize=64)
def owners(data: bytes) -> list[Owner]:
    if not (source := parse(data)):
        return []
    found = [*_aliases(source), *_routers(source)]
    for name, node in definitions(source.tree):
        if name.partition(".")[0].endswith("Settings"):
            continue  # it checks what an operator sets, and not what a user sends
        found += (
            _of_class(source, name, node)
            if isinstance(node, ast.ClassDef)
            else _of_function(source, name, node)
        )
    return found


def _owner(
    source: Source,
    name: str,
    span: Span,
    found: Iterable[Declaration],
    line: int = 0,
    is_shared: bool = False,
) -> Owner:
    return Owner(name, list(found), span, source.text[slice(*span)], line, is_shared)


def _decorators(source: Source, node: Definition | ast.ClassDef) -> Span:
    return source.offset(first_line(node), node.col_offset), source.span(node)[0]


def _of_function(source: Source, name: str, node: Definition) -> Iterator[Owner]:
    start, end = _decorators(source, node)
    found = list(guards.of_decorators(source, node))
    used = {part.id for statement in node.body for part in walk(statement) if isinstance(part, ast.Name)}
    for parameter, default in _parameters(node.args):
        span = source.span(parameter)[0], source.span(default or parameter)[1]
        parts = parameter.annotation, default
        if guards.is_route(node) or "Depends" in source.text[slice(*span)]:
            removal = None if parameter.arg in used else without_item(source.text, span)
            found += guards.of_dependency(source, *parts, removal=removal)
        if node.decorator_list:
            constrained = constraints.of_field(source, *parts)
            yield _owner(source, f"{parameter.arg} of {name}()", span, constrained, node.lineno)
    # Up to the body, so as to take in the parameters.
    end = source.offset(first_line(node.body[0]), node.body[0].col_offset)
    yield _owner(source, f"{name}()", (start, end), found, node.lineno)


def _parameters(args: ast.arguments) -> list[tuple[ast.arg, ast.expr | None]]:
    positional = [*args.posonlyargs, *args.args]
    defaults = [*[None] * (len(positional) - len(args.defaults)), *args.defaults, *args.kw_defaults]
    return list(zip([*positional, *args.kwonlyargs], defaults, strict=True))


def _of_class(source: Source, name: str, node: ast.ClassDef) -> Iterator[Owner]:
    start, end = _decorators(source, node)
    header = start, source.span(node.bases[-1])[1] if node.bases else end
    found = [*guards.of_decorators(source, node), *guards.of_bases(source, node)]
    yield _owner(source, f"class {name}", header, found, is_shared=True)
    listed: list[Declaration] = []
    again = ""
    for statement in node.body:
        if not isinstance(statement, ast.Assign | ast.AnnAssign):
            continue
        field = last_name(statement.targets[0] if isinstance(statement, ast.Assign) else statement.target)
        span, annotation = source.span(statement), getattr(statement, "annotation", None)
        if statement.value and guards.LISTS.fullmatch(field) and _lists_guards(statement.value, field):
            listed += guards.of_list(source, field, statement.value, TextEdit(*span, "pass"))
            again += f"{source.newline}{_indent(source, statement)}{source.segment(statement)}"
        else:
            yield _owner(
                source, f"{name}.{field}", span, constraints.of_field(source, annotation, statement.value)
            )
    # Assigned again at the end of the class, another version's attributes replace these.
    last = source.span(node)[1]
    yield Owner(name, listed, (last, last), again, is_shared=True)


def _lists_guards(value: ast.expr, field: str) -> bool:
    """Whether an attribute holds guards, and is no model's field that happens to have such a name."""
    return field == "permission_required" or (
        isinstance(value, ast.List | ast.Tuple) and not re.fullmatch(r"permissions?|auth|dependencies", field)
    )


def _indent(source: Source, node: ast.stmt) -> str:
    return source.lines[node.lineno - 1][: node.col_offset]


def _aliases(source: Source) -> Iterator[Owner]:
    """Types such as `Quantity = Annotated[int, Field(gt=0)]`."""
    for node in source.tree.body:
        if isinstance(node, ast.Assign) and constraints.markers(node.value):
            found = [
                *guards.of_dependency(source, node.value, removal=None),
                *constraints.of_field(source, node.value),
            ]
            yield _owner(source, text(node.targets[0]), source.span(node), found, is_shared=True)


def _routers(source: Source) -> Iterator[Owner]:
    for node in walk(source.tree):
        if isinstance(node, ast.Call) and last_name(node) in _URL and node.args[1:] and is_text(node.args[0]):
            view = node.args[1]
            yield _owner(
                source, f"the URL {text(node.args[0])}", source.span(view), guards.of_wrapper(source, view)
            )
        elif isinstance(node, ast.Assign | ast.Expr) and _ROUTER.fullmatch(last_name(node.value)):
            call = node.value
            named = node.targets if isinstance(node, ast.Assign) else getattr(call, "args", [])
            name = text(named[0]) if named else dotted(call)
            yield _owner(source, name, source.span(call), guards.of_options(source, call), is_shared=True)


def texts(data: bytes) -> list[Text]:
    if not (source := parse(data)):
        return []
    found, patterns = [], set()
    pending: list[ast.AST] = [source.tree]
    for node in pending:
        if isinstance(node, ast.Call) and _MATCHING.fullmatch(dotted(node)):
            patterns.update(node.args[:1])
        elif isinstance(node, ast.Assign) and re.search(r"(?i)(regexp?|_re)$", last_name(node.targets[0])):
            patterns.add(node.value)
        if isinstance(node, ast.Constant | ast.JoinedStr):
            if is_text(node) or isinstance(node, ast.JoinedStr):
                found.append(Text(source.span(node), source.segment(node), node in patterns))
        elif not (arid.is_logging(node) or arid.is_prose(node) or isinstance(node, ast.Raise)):
            pending += ast.iter_child_nodes(node)
    return found


def edited(data: bytes, edits: Sequence[TextEdit], old: bytes) -> bytes | None:
    source, before = parse(data), parse(old)
    assert source
    needed = {word for edit in edits for word in re.findall(r"\w+", edit.text)} - _bound(source).keys()
    had = _bound(before) if before else {}
    lost = [(name, had[name]) for name in sorted(needed & had.keys())]
    if not all(isinstance(node, ast.Import | ast.ImportFrom) for _, node in lost):
        return None
    first = min(edit.start for edit in edits)
    holder = next(node for node in source.tree.body if source.span(node)[1] >= first)
    at = source.offset(first_line(holder), 0)
    imports = "".join(_import_of(name, node) + source.newline for name, node in lost)
    result = applied(source.text, edits)
    encoded = source.encode(result[:at] + imports + result[at:])
    return encoded if parse(encoded) else None


def _bound(source: Source) -> dict[str, ast.stmt]:
    """The statement that defines each of a module's names."""
    found: dict[str, ast.stmt] = {}
    for node in source.tree.body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            found |= {(alias.asname or alias.name).partition(".")[0]: node for alias in node.names}
        elif isinstance(node, Definition | ast.ClassDef):
            found[node.name] = node
        elif isinstance(node, ast.Assign):
            found[last_name(node.targets[0])] = node
    return found


def _import_of(name: str, node: ast.stmt) -> str:
    """An import of this name alone, as its neighbours may be gone."""
    if not isinstance(node, ast.ImportFrom):
        return text(node)
    names = [alias for alias in node.names if (alias.asname or alias.name) == name]
    return text(ast.ImportFrom(node.module, names, node.level))
