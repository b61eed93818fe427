"""JavaScript's statements, for outlines and mutants."""

import re
from collections.abc import Iterable
from functools import lru_cache

from couldfail.languages.javascript import embedded, jsx, type_syntax
from couldfail.languages.javascript.markup import Piece
from couldfail.languages.measuring.dialect import PLANTED, Dialect, Span
from couldfail.languages.trees import Node, Tree

_SKEW = (
    "(v{0}) => v === true || v === false ? !v : typeof v === 'string' ? 'x' + v : typeof v === 'number' ? v * 2 + 1 "
    ": Array.isArray(v) ? [...v, ...v.slice(0, 1)].reverse() : undefined{1}"
)


_UNDER_VITEST = re.compile(r"\(+import\.meta(?: as \w+\))?\.vitest(?:!==?(?:null|undefined))?\)+")
_MAKES_A_FIELD = re.compile(r"@|(public|private|protected|readonly)\s")
_WRAPPERS = re.compile(r"(React\.)?(memo|forwardRef|useCallback)|computed|\$derived\.by")
_IDLE_HANDLER = re.compile(
    r"(\(?[\w$:.<>]*\)?=>)?\{?(([\w$]+\.(preventDefault|stopPropagation)\(\)|console\.\w+\([^()]*\)) ?)*\}?"
)
_LAZY_IMPORT = re.compile(r'(\{return ?)?(await )?import\("[^"]*"\)(\.then\(\(?\w+\)?=>\w+\.\w+\))?\}?')
_COMMAND = re.compile(r'\.command\("([\w:-]+)')
_HTTP_METHODS = ("get", "post", "put", "patch", "delete")
_ROUTER = re.compile(r"(?i)(app|router|server|fastify)$")
_SHORTHANDS = ("shorthand_property_identifier", "shorthand_property_identifier_pattern")
_OPENS_A_TEST = re.compile(r"\b(it|test|describe|suite|bench)(\.\w+)*\(")
_USER_EVENT = re.compile(
    r'"((?:dbl|aux)?click|contextmenu|submit|reset|input|change|key(?:down|up|press)|wheel|drop|paste)"'
)


def _listener_name(function: Node) -> str:
    """`onclick` for the callback of `addEventListener("click", ...)`, and so for each thing that a user does."""
    call = function.parent.parent if function.parent and function.parent.kind == "arguments" else None
    is_listener = call and call.word("function").endswith("addEventListener")
    event = _USER_EVENT.fullmatch(call.arguments[0].plain) if call and is_listener else None
    return f"on{event[1]}" if event else ""


def _entry_name(function: Node) -> str:
    """A name for the callback that a command's `.action(...)` or a route's `app.get("/path", ...)` is given."""
    call = function.parent.parent if function.parent and function.parent.kind == "arguments" else None
    callee = call.field("function") if call else None
    if not call or not callee or call.arguments[-1].start != function.start:
        return ""
    method, path = callee.word("property"), call.arguments[0].plain
    if method == "action" and (command := _COMMAND.search(callee.plain)):
        return f"{command[1]} action"
    is_a_route = method in _HTTP_METHODS and _ROUTER.search(callee.word("object")) and path.startswith('"/')
    return f"{method} {path}" if is_a_route else ""


def in_source_tests(tree: Tree) -> list[Span]:
    """Vitest's blocks of tests within a source file: `if (import.meta.vitest) { ... }`."""
    return [
        (node.start, node.end)
        for node in (tree.root.children if ".vitest" in tree.text else ())
        if node.kind == "if_statement"
        and _UNDER_VITEST.fullmatch(node.word("condition"))
        and not node.field("alternative")
        and _OPENS_A_TEST.search(node.code)
    ]


@lru_cache(maxsize=64)
def _logic(tree: Tree) -> Tree:
    return tree.without([*type_syntax.spans(tree), *jsx.markup_of(tree).static])


class ScriptDialect(Dialect):
    containers = ("program", "statement_block", "switch_case", "switch_default", "class_body")
    functions = (
        *(
            "function_declaration",
            "generator_function_declaration",
            "function_expression",
            "generator_function",
        ),
        *("arrow_function", "method_definition"),
    )
    holders = (
        "if_statement",
        "else_clause",
        "for_statement",
        "for_in_statement",
        "while_statement",
        "arrow_function",
    )
    passed_over = re.compile(
        r"\w*(function|class)_declaration|method_definition|decorator|empty_statement|hash_bang_line|(internal_)?module"
    )
    declarations = re.compile(
        r"import_(statement|alias)|(interface|type_alias|ambient|enum)_declaration|\w+_signature"
    )
    compounds = ("augmented_assignment_expression",)
    constants = ("number", "true", "false")
    branches = ("if_statement", "ternary_expression", "while_statement")
    cases = ("switch_case",)
    pairs = ("pair", "array")
    raises = re.compile(r"throw\b|return (Promise\.reject|next|callback|cb)\((new |err)")
    logs = re.compile(r"(this\.)?((console|logger|log)\.\w+|logger\.\w+\.(debug|info|warn|error))\(|debug\(")
    sniffs = re.compile(
        r"\b(JEST_WORKER_ID|VITEST\w*|NODE_TEST_CONTEXT|npm_lifecycle_event)\b|(NODE_ENV|MODE)[!=]==?\"test\""
        r"|typeof ?(global(This)?\.)?(jest|vi|describe|it|expect)\b|(argv|stack)\b.*\b(jest|mocha|vitest|test|spec)\b"
    )
    switched_off = "if (!Date.now()) {{ {} }}"
    test_marker = b".vitest"

    def __init__(self, *, is_typed: bool) -> None:
        """A type checker must not see that what follows an early return is dead, nor mind the value."""
        self.nothing = "(undefined as never)" if is_typed else "undefined"
        self.skew = _SKEW.format(": any", " as any") if is_typed else _SKEW.format("", "")

    def test_spans(self, tree: Tree) -> list[Span]:
        return in_source_tests(tree)

    def embedded(self, tree: Tree) -> Iterable[tuple[Node, bool]]:
        return embedded.nodes(jsx.markup_of(tree))

    def logic(self, tree: Tree) -> Tree:
        return _logic(tree)

    def is_bare(self, function: Node) -> bool:
        """True for plain markup, a handler that only stops its event or logs, and a lazy route's import."""
        body = function.field("body")
        assert body
        if isinstance(function, Piece):
            return function.hole is not None and bool(_IDLE_HANDLER.fullmatch(body.plain))
        if _listener_name(function):
            return bool(_IDLE_HANDLER.fullmatch(body.plain))
        if _LAZY_IMPORT.fullmatch(body.plain):
            return True
        has_markup = body.tree.grammar != "typescript" and bool(body.below(*jsx.ELEMENTS))
        return has_markup and _logic(body.tree).plain(body.start, body.end) in ("", "{return}")

    def own_variables(self, function: Node) -> list[str]:
        """Not those of an inner block, which may hide an outer name, nor one that is also a key or a component."""
        holders = [function.field("parameters"), function.field("body")]
        parameters, statements = (holder.children if holder else [] for holder in holders)
        declared = [
            each.field("pattern") or each for each in parameters if not _MAKES_A_FIELD.match(each.code)
        ]
        for statement in (each for each in statements if each.kind.endswith("_declaration")):
            declared += filter(None, (each.field("name") for each in statement.children))
        keys = {each.text for each in function.below(*_SHORTHANDS)}
        names = (each.text for each in declared if each.kind == "identifier")
        return [name for name in names if name not in keys and not name[0].isupper()]

    def name(self, function: Node) -> str:
        if isinstance(function, Piece):
            return function.name
        if listener := _listener_name(function):
            return listener
        if (entry := _entry_name(function)) and any(
            outer.kind in self.functions for outer in function.ancestors
        ):
            return entry  # one at the top of a file is named after its call anyway
        holder = function.parent
        if holder and holder.kind == "arguments" and (call := holder.parent):  # `const f = memo(() => ...)`
            is_a_wrapper = _WRAPPERS.fullmatch(call.word("function"))
            holder = call.parent if is_a_wrapper else None
        kind = holder.kind if holder else ""
        is_named = bool(re.fullmatch(r"variable_declarator|assignment_expression|\w*field_definition", kind))
        # A callback among options is a part of the function that passes it.
        is_named |= kind == "pair" and not any(outer.kind in self.functions for outer in function.ancestors)
        bound = (
            (holder.word("name") or holder.word("left") or holder.word("key") or holder.word("property"))
            if holder and is_named
            else ""
        )
        return (function.word("name") or bound).rpartition(".")[2].strip('"')

    def owner(self, function: Node) -> str:
        body = next(
            (
                ancestor
                for ancestor in function.ancestors
                if ancestor.kind in ("class_body", "statement_block")
            ),
            None,
        )
        return body.parent.word("name") if body and body.kind == "class_body" and body.parent else ""

    def early_return(self, function: Node) -> str:
        gives_nothing = function.word("name") == "constructor" or function.text.startswith("set ")
        return f"if (Date.now()) return{'' if gives_nothing else f' {self.nothing}'};"

    def failure(self, before: str) -> str:
        return f"if (Date.now() + 1) throw new Error('{PLANTED}');"
