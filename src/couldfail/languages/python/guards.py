"""Reads the guards that Python's web frameworks take from decorators, dependencies and class attributes."""

import ast
import re
from collections.abc import Iterator

from couldfail.languages.declarations import Concern, Declaration, TextEdit, concern_of, without_item
from couldfail.languages.python import constraints
from couldfail.languages.python.assertions import text
from couldfail.languages.python.source import Definition, Source, dotted, last_name, walk

# The options and class attributes that list guards or constraints.
LISTS = re.compile(
    r"dependencies|guards|decorators|method_decorators|middlewares?|auth|permissions?(_required)?|"
    r"(permission|authentication|throttle)_classes|read_only_fields|validators|"
    r"(?P<storage>constraints|unique_together|__table_args__)"
)
_ROUTE = re.compile(
    r"\w+\.(route|api_route|get|post|put|patch|delete|websocket)|route|api_view|action|get|post|put|patch|delete"
)
_PLAIN = re.compile(
    r"(static|class|abstract)method|property|wraps|override|overload|atomic|inject|response|marshal_with|"
    r"(renderer|parser)_classes|sync_to_async|template|no_type_check"
)
_DEPENDS = ("Depends", "Security")


def is_route(node: Definition) -> bool:
    first = [arg.arg for arg in node.args.args if arg.arg != "self"][:1]
    return first == ["request"] or any(_ROUTE.fullmatch(dotted(each)) for each in node.decorator_list)


def incidental_parts(node: ast.AST) -> set[ast.AST]:
    """The decorators of a function, and the options in its header, that only describe or tune."""
    if not isinstance(node, Definition) or not node.decorator_list:
        return set()
    parts = (part for root in (*node.decorator_list, node.args) for part in walk(root))
    options = {part for part in parts if isinstance(part, ast.keyword) and _describes(part)}
    others = (each for each in node.decorator_list if not _ROUTE.fullmatch(dotted(each)))
    return {*options, *(each for each in others if concern_of(_subject(each)) == "incidental")}


def _describes(word: ast.keyword) -> bool:
    return bool(constraints.DESCRIBING.fullmatch(word.arg or ""))


def _subject(node: ast.AST) -> str:
    """The name that says what a guard does: `require_admin` in `Depends(require_admin)`."""
    if isinstance(node, ast.Call) and last_name(node) in (*_DEPENDS, "method_decorator") and node.args:
        return _subject(node.args[0])
    return dotted(node) or " ".join(dotted(part) for part in walk(node))


def of_decorators(source: Source, node: Definition | ast.ClassDef) -> Iterator[Declaration]:
    guards_a_route = isinstance(node, Definition) and is_route(node)
    for decorator in node.decorator_list:
        start, end = source.span(decorator)
        if _ROUTE.fullmatch(dotted(decorator)):
            yield from of_options(source, decorator)
        elif isinstance(decorator, ast.Call) and decorator.args and LISTS.fullmatch(last_name(decorator)):
            yield from of_list(source, last_name(decorator), decorator.args[0])
        elif not _PLAIN.fullmatch(last_name(decorator)):
            concern = concern_of(_subject(decorator)) or ("permission" if guards_a_route else None)
            if concern:
                # Pydantic has renamed these and their options, and the fields say all that matters.
                shown = re.sub(r"^\w*(validator)(\('\w+')?.*", r"\1\2", text(decorator))
                shown += ")" * (shown.count("(") > shown.count(")"))
                removal = TextEdit(source.text.rfind("@", 0, start), end)
                yield Declaration(f"@{shown}", concern, (start, end), removal)


def of_options(source: Source, call: ast.expr) -> Iterator[Declaration]:
    """The guards among the options of a route or a router."""
    for word in call.keywords if isinstance(call, ast.Call) else ():
        span = source.span(word)
        if _describes(word):
            yield Declaration(word.arg or "", "incidental", span)
        elif LISTS.fullmatch(word.arg or ""):
            yield from of_list(source, word.arg or "", word.value, without_item(source.text, span))


def of_list(
    source: Source, name: str, value: ast.expr, whole: TextEdit | None = None
) -> Iterator[Declaration]:
    """The items of an option or attribute that LISTS matches. `whole` removes it, which brings back the default."""
    items = value.elts if isinstance(value, ast.List | ast.Tuple) else [value]
    if not items and whole:
        yield Declaration(f"{name}=[]", "permission", source.span(value), whole, is_routine=True)
    for item in items:
        span = source.span(item)
        removal = whole if whole and len(items) == 1 else without_item(source.text, span)
        if item is value and not whole:
            removal = TextEdit(*span, "[]")
        if concern := _concern_of_item(name, item):
            shown = text(item) if not isinstance(item, ast.Constant) else f"{name}={text(item)}"
            is_routine = name in ("read_only_fields", "authentication_classes") or "AllowAny" in shown
            yield Declaration(shown, concern, span, removal, is_routine)


def _concern_of_item(name: str, item: ast.expr) -> Concern | None:
    listed, concern = LISTS.fullmatch(name), concern_of(_subject(item))
    if listed and listed["storage"]:
        is_constraint = name == "unique_together" or re.search("Unique|Check|Exclusion", last_name(item))
        return "storage" if is_constraint else "incidental"
    if name in ("read_only_fields", "validators"):
        return "validation"
    if name.startswith("middleware") or re.search(r"(?i)(^|_)(db|session|database)$", _subject(item)):
        return concern
    return concern or "permission"


def of_bases(source: Source, node: ast.ClassDef) -> Iterator[Declaration]:
    for base in node.bases:
        concern, span = concern_of(last_name(base)), source.span(base)
        if last_name(base).endswith(("RequiredMixin", "TestMixin")) and concern:
            yield Declaration(text(base), concern, span, without_item(source.text, span))


def of_wrapper(source: Source, view: ast.expr) -> Iterator[Declaration]:
    """A guard that wraps a view where it is registered, as in `path("a", login_required(view))`."""
    if isinstance(view, ast.Call) and len(view.args) == 1 and (concern := concern_of(_subject(view))):
        span = source.span(view)
        yield Declaration(f"@{text(view.func)}", concern, span, TextEdit(*span, source.segment(view.args[0])))


def of_dependency(source: Source, *parts: ast.expr | None, removal: TextEdit | None) -> Iterator[Declaration]:
    """The guards in the annotation and the default of a route's parameter, or in an alias for those."""
    calls = [node for part in parts if part for node in walk(part) if isinstance(node, ast.Call)]
    found: list[ast.expr] = [call for call in calls if last_name(call) in _DEPENDS]
    # An alias such as `CurrentUser` hides its `Depends`.
    aliases = [part for part in parts[:1] if part and not any(parts[1:]) and _is_alias(part)]
    for node in found or aliases:
        concern = concern_of(_subject(node))
        if concern or (removal and re.match(r"check|is|has|can|must|assert", _subject(node))):
            yield Declaration(text(node), concern or "permission", source.span(node), removal)


def _is_alias(annotation: ast.expr) -> bool:
    pattern = r"(Current|Require|Authenticated|Authed)\w+|\w+(User|Dep|Only|Required)|Admin|Superuser"
    return isinstance(annotation, ast.Name | ast.Attribute) and bool(
        re.fullmatch(pattern, last_name(annotation))
    )
