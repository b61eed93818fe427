"""Reads the guards that servers take from decorators and from a route's middleware."""

import re
from collections.abc import Iterator, Sequence

from couldfail.languages.declarations import (
    Declaration,
    Owner,
    TextEdit,
    concern_of,
    is_generous_length,
    without_item,
)
from couldfail.languages.javascript import schemas
from couldfail.languages.trees import Node, Tree

_METHODS = frozenset({"get", "post", "put", "patch", "delete", "all"})
_HOOKS = frozenset({"preHandler", "onRequest", "preValidation", "beforeHandle", "middleware"})
_MAKES_A_ROUTER = re.compile(r"(new )?(express\.)?(express|\w*Router|Hono|Koa|[Ff]astify)\b")
_PREPARES = re.compile(
    r"(?i)json|parser|urlencoded|upload|multer|cors|helmet|static|pagina|load|session|error|route|"
    r"controller|initialize|^(body|check|param|query|header)$"
)
_VALIDATOR = re.compile(
    r"Is[A-Z]\w+|Min|Max|(Min|Max)?Length|Matches|Array[A-Z]\w+|Equals|Contains|Parse\w+Pipe"
)
_ROUTINE = re.compile(
    r"Is(Optional|String|Number|Int|Boolean|Array|Object|Date\w*|Defined)|Parse\w+|ValidateNested"
)
_MEMBERS = ("method_definition", "public_field_definition", "field_definition")


def owners(tree: Tree) -> Iterator[Owner]:
    for body in tree.all("class_body"):
        yield from _of_class(body)
    calls = tree.all("call_expression")
    yield from filter(None, map(_of_route, calls))
    for variable in tree.all("variable_declarator"):
        if _MAKES_A_ROUTER.match(variable.word("value")[:40]):
            yield _of_router(variable, calls)
    for pair in tree.all("pair"):
        if procedure := re.match(r"\w+Procedure\b", pair.word("value")[:40]):
            yield _of_procedure(pair, procedure[0])


def _callee(node: Node) -> str:
    """The name in `name`, `name(...)`, `new name(...)` or `name(...).more(...)`."""
    return re.split(r"[(<]", node.plain.removeprefix("@").removeprefix("new "))[0]


def _of_class(body: Node) -> Iterator[Owner]:
    declared = body.parent
    assert declared
    holder = declared.parent if declared.parent and declared.parent.kind == "export_statement" else declared
    name = declared.word("name")
    own = [
        child
        for node in dict.fromkeys([holder, declared])
        for child in node.children
        if child.kind == "decorator"
    ]
    yield _decorated(f"class {name}", own, holder, is_shared=True)
    above: list[Node] = []  # a method's decorators are its siblings in TypeScript's grammar
    for member in body.children:
        if member.kind == "decorator":
            above.append(member)
        elif member.kind in _MEMBERS:
            above += [child for child in member.children if child.kind == "decorator"]
            yield _decorated(f"{name}.{member.word('name') or member.word('property')}", above, member)
            above = []


def _decorated(name: str, decorators: Sequence[Node], node: Node, *, is_shared: bool = False) -> Owner:
    start, end = (decorators[0].start, decorators[-1].end) if decorators else (node.start, node.start)
    found = [declaration for decorator in decorators for declaration in _of_decorator(decorator)]
    line = node.line if node.kind == "method_definition" else 0
    return Owner(name, found, (start, end), node.tree.text[start:end] + " ", line, is_shared)


def _of_decorator(decorator: Node) -> Iterator[Declaration]:
    name, span, arguments = (
        _callee(decorator),
        (decorator.start, decorator.end),
        decorator.children[0].arguments,
    )
    text = schemas.without_messages(decorator.plain)
    if name in ("UseGuards", "UsePipes"):
        yield from _of_middleware(arguments, is_a_guard=True)
    elif name.endswith(("Column", "Prop", "Property")) and not name.startswith("Api"):
        for options in (argument for argument in arguments if argument.kind == "object"):
            yield from schemas.of_options(options, is_stored=True)
    elif _VALIDATOR.fullmatch(name) or name == "ValidateNested":
        is_generous = name == "MaxLength" and bool(arguments) and is_generous_length(arguments[0].text)
        yield Declaration(
            text, "validation", span, TextEdit(*span), is_generous or bool(_ROUTINE.fullmatch(name))
        )
    elif name == "Unique":
        yield Declaration(text, "storage", span, TextEdit(*span))
    elif concern := "incidental" if name.startswith("Api") else concern_of(name):
        yield Declaration(text, concern, span, TextEdit(*span))


def _of_middleware(nodes: Sequence[Node], *, is_a_guard: bool) -> Iterator[Declaration]:
    """With `is_a_guard`, one whose name says nothing counts as a guard."""
    for node in nodes:
        if node.kind == "array":
            yield from _of_middleware(node.children, is_a_guard=is_a_guard)
        elif node.kind == "object":
            for pair in (pair for pair in node.children if pair.word("key") in _HOOKS):
                yield from _of_hook(pair)
        elif node.kind in ("identifier", "member_expression", "call_expression", "new_expression"):
            name, span = _callee(node), (node.start, node.end)
            concern = concern_of(name) or ("permission" if is_a_guard else None)
            if concern and (concern == "incidental" or not _PREPARES.search(name)):
                removal = without_item(node.tree.text, span)
                yield Declaration(schemas.without_messages(node.plain), concern, span, removal)


def _of_hook(pair: Node) -> Iterator[Declaration]:
    value = pair.field("value")
    assert value
    for found in _of_middleware([value], is_a_guard=True):
        whole = without_item(pair.tree.text, (pair.start, pair.end))
        yield found if value.kind == "array" else Declaration(found.text, found.concern, found.span, whole)


def _of_route(call: Node) -> Owner | None:
    """`router.get("/path", guard, handler)`, `router.route("/path").get(guard, handler)` or a mounted router."""
    callee, arguments = call.field("function"), call.arguments
    method = callee.word("property") if callee else ""
    if not callee or not arguments or method not in (*_METHODS, "use"):
        return None
    if re.match(r"[\"'`][/*]", arguments[0].text):
        path, arguments = arguments[0].plain.strip('"`'), arguments[1:]
    elif shared := re.match(r'\w+\.route\("([^"]*)"', callee.plain):
        path = shared[1]
    else:
        return None
    if not arguments or arguments[-1].kind == "object":  # a client's request
        return None
    handler = arguments[-1]
    found = list(_of_middleware(arguments[:-1], is_a_guard=method != "use"))
    if method == "use" and len(arguments) == 1:  # the middleware itself, for all below the path
        found = list(_unless_passed_on(handler))
        return Owner(f"{path} {_callee(handler)}", found, (call.start, call.end), call.text, is_shared=True)
    start, end = arguments[0].start, handler.start
    name = f"{method.upper()} {path}"
    return Owner(name, found, (start, end), call.tree.text[start:end], handler.line, method == "use")


def _unless_passed_on(middleware: Node) -> Iterator[Declaration]:
    """A guard that is the only argument of `use`, which is removed with its whole call."""
    call = middleware.parent.parent if middleware.parent else None
    if call and call.parent and call.parent.kind == "expression_statement" and call.plain.count(".use(") == 1:
        for found in _of_middleware([middleware], is_a_guard=False):
            yield Declaration(found.text, found.concern, found.span, TextEdit(call.start, call.end, "void 0"))


def _of_router(variable: Node, calls: Sequence[Node]) -> Owner:
    """The guards of a whole router. Another version's are put right after its definition."""
    name, statement = variable.word("name"), variable.parent
    assert statement
    uses = [call for call in calls if len(call.arguments) == 1 and call.word("function") == f"{name}.use"]
    guards = {call: list(_unless_passed_on(call.arguments[0])) for call in uses}
    again = "".join(f"; {call.text};" for call, found in guards.items() if found)
    found = [declaration for each in guards.values() for declaration in each]
    return Owner(name, found, (statement.end, statement.end), again, is_shared=True)


def _of_procedure(pair: Node, procedure: str) -> Owner:
    """A tRPC procedure, whose guard is the builder that it starts from."""
    value = pair.field("value")
    assert value
    span = value.start, value.start + len(procedure)
    removal = TextEdit(*span, "publicProcedure") if "publicProcedure" in pair.tree.code else None
    found = [] if procedure == "publicProcedure" else [Declaration(procedure, "permission", span, removal)]
    return Owner(pair.word("key"), found, span, procedure)
