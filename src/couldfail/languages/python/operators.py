"""The mutation operators: each proposes small textual edits to one statement."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from couldfail.languages.python import arid
from couldfail.languages.python.source import Definition, Source, dotted, is_text, last_name

# Operators by how often a survivor of theirs shows a real gap. The first that applies is used.
ORDER = ("arithmetic", "comparison", "logic", "condition", "constant", "return", "remove", "value")

_ARITHMETIC: dict[type[ast.AST], tuple[str, str]] = {
    ast.Add: ("+", "-"),
    ast.Sub: ("-", "+"),
    ast.Mult: ("*", "/"),
    ast.Div: ("/", "*"),
    ast.FloorDiv: ("//", "*"),
    ast.Mod: ("%", "//"),
    ast.Pow: ("**", "*"),
    ast.LShift: ("<<", ">>"),
    ast.RShift: (">>", "<<"),
    ast.BitAnd: ("&", "|"),
    ast.BitOr: ("|", "&"),
    ast.BitXor: ("^", "&"),
}
_COMPARISON: dict[type[ast.AST], tuple[str, str]] = {
    ast.Eq: ("==", "!="),
    ast.NotEq: ("!=", "=="),
    ast.Lt: ("<", ">="),
    ast.LtE: ("<=", ">"),
    ast.Gt: (">", "<="),
    ast.GtE: (">=", "<"),
    ast.Is: ("is", "is not"),
    ast.IsNot: ("is not", "is"),
    ast.In: ("in", "not in"),
    ast.NotIn: ("not in", "in"),
}
_BOUNDARY = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_MESSAGE_NAME = re.compile(r"(?i)(^|_)(msg|message|help|description|usage|hint|doc|stacklevel|verbose_name)$")
_TYPING = frozenset({"TypeVar", "ParamSpec", "NewType", "TypeVarTuple", "NamedTuple", "TypedDict"})
_EXCEPTION = re.compile(r"(Error|Exception|Warning)$")


class PythonEdit(NamedTuple):
    operator: str
    start: int
    end: int
    text: str
    description: str


def header_expressions(node: ast.AST) -> list[ast.expr]:
    """The expressions that a statement itself evaluates and that are worth mutating."""
    match node:
        case ast.If() | ast.While():
            return [node.test]
        case ast.For() | ast.AsyncFor():
            return [node.iter]
        case ast.Match():
            return [node.subject]
        case ast.match_case():
            return [node.guard] if node.guard else []
        case ast.With() | ast.AsyncWith():
            return [item.context_expr for item in node.items]
        case ast.Assign() | ast.AugAssign() | ast.AnnAssign() | ast.Return() | ast.Expr():
            return [node.value] if node.value else []
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return [value for value in (*node.args.defaults, *node.args.kw_defaults) if value]
    return []


def is_message_or_type(node: ast.AST) -> bool:
    """An assignment of a message, a dunder such as `__version__`, or a type."""
    if not isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) or node.value is None:
        return False
    name = last_name(node.targets[0] if isinstance(node, ast.Assign) else node.target)
    if isinstance(node, ast.AnnAssign) and last_name(node.annotation) == "TypeAlias":
        return True
    has_text = any(is_text(part) for part in ast.walk(node.value))
    is_alias = bool(re.fullmatch(r"_?[A-Z]\w*[a-z]\w*", name)) and isinstance(
        node.value, ast.Subscript | ast.BinOp
    )
    return (
        bool(re.fullmatch(r"__\w+__", name))
        or (has_text and bool(_MESSAGE_NAME.search(name)))
        or is_alias
        or last_name(node.value) in _TYPING
        or arid.is_logging(node.value)
    )


def mutable_parts(root: ast.AST) -> Iterator[ast.expr]:
    """The parts of an expression, outermost first, without messages and types."""
    pending = [root]
    for node in pending:
        if isinstance(node, ast.keyword) and _MESSAGE_NAME.search(node.arg or ""):
            continue
        if isinstance(node, ast.JoinedStr) or type(node).__name__ == "TemplateStr" or arid.is_logging(node):
            continue
        if isinstance(node, ast.expr):
            yield node
        if isinstance(node, ast.Call) and last_name(node) == "cast":
            pending += node.args[1:]
        elif isinstance(node, ast.Call) and last_name(node) in ("isinstance", "issubclass"):
            pending += node.args[:1]
        elif not (isinstance(node, ast.Call) and _EXCEPTION.search(dotted(node))):
            pending += ast.iter_child_nodes(node)


def edits(source: Source, node: ast.AST, in_function: bool) -> list[PythonEdit]:
    """Every edit to a statement, best first."""
    if is_message_or_type(node) or isinstance(node, Definition):
        return []
    found = list(_statement_edits(source, node, in_function))
    for expression in header_expressions(node):
        for part in mutable_parts(expression):
            found += _expression_edits(source, part, part is expression and not in_function)
    return sorted(found, key=lambda edit: ORDER.index(edit.operator))


def _token(
    source: Source, operator: str, left: ast.expr, right: ast.expr, old: str, new: str
) -> Iterator[PythonEdit]:
    """Replace the operator that stands between two operands."""
    start, end = source.span(left)[1], source.span(right)[0]
    between = re.sub(r"#.*", lambda comment: " " * len(comment[0]), source.text[start:end])
    if found := re.search(r"[\s\\]+".join(map(re.escape, old.split())), between):
        yield PythonEdit(
            operator, start + found.start(), start + found.end(), new, f"`{old}` changed to `{new}`"
        )


def _whole(
    source: Source, operator: str, node: ast.expr | ast.stmt, text: str, description: str
) -> PythonEdit:
    return PythonEdit(operator, *source.span(node), text, description)


def _expression_edits(source: Source, node: ast.expr, is_setting: bool) -> Iterator[PythonEdit]:
    match node:
        case ast.BinOp() if type(node.op) in _ARITHMETIC:
            if not (isinstance(node.op, ast.Mod) and is_text(node.left)):
                yield from _token(source, "arithmetic", node.left, node.right, *_ARITHMETIC[type(node.op)])
        case ast.Compare():
            old, new = _COMPARISON[type(node.ops[0])]
            operands = (node.left, node.comparators[0])
            # Against a named or written limit, the boundary is the behaviour. Elsewhere, as in a
            # running maximum, moving it often changes nothing.
            if old in _BOUNDARY and any(_is_limit(operand) for operand in operands):
                new = _BOUNDARY[old]
            yield from _token(source, "comparison", *operands, old, new)
        case ast.BoolOp():
            old, new = ("and", "or") if isinstance(node.op, ast.And) else ("or", "and")
            yield from _token(source, "logic", node.values[0], node.values[1], old, new)
        case ast.UnaryOp(op=ast.Not()):
            start = source.span(node)[0]
            end = start + 3 + source.text.startswith(" ", start + 3)
            yield PythonEdit("condition", start, end, "", "`not` dropped")
        case ast.IfExp():
            yield _negate(source, node.test)
        case ast.Constant(value=bool(flag)):
            yield _whole(source, "constant", node, str(not flag), f"`{flag}` changed to `{not flag}`")
        case ast.Constant(value=int(number) | float(number)) if abs(number) < 1e15:
            yield _whole(source, "constant", node, repr(number + 1), f"`{number}` changed to `{number + 1}`")
        case ast.Constant(value=str(text)) if is_setting and " " not in text.strip():
            yield _whole(source, "constant", node, ascii(f"X{text}"), "the string changed")


def _is_limit(node: ast.expr) -> bool:
    if isinstance(node, ast.Constant):
        return type(node.value) is int and node.value > 1
    return last_name(node).isupper()


def _negate(source: Source, test: ast.expr) -> PythonEdit:
    return _whole(source, "condition", test, f"not ({source.segment(test)})", "the condition inverted")


def _statement_edits(source: Source, node: ast.AST, in_function: bool) -> Iterator[PythonEdit]:
    match node:
        case ast.If() | ast.While() if not isinstance(node.test, ast.Constant | ast.UnaryOp):
            yield _negate(source, node.test)
        case ast.AugAssign() if type(node.op) in _ARITHMETIC:
            old, new = _ARITHMETIC[type(node.op)]
            yield from _token(source, "arithmetic", node.target, node.value, f"{old}=", f"{new}=")
        case _ if not in_function:
            return
        case ast.For():
            yield _whole(source, "remove", node.iter, "()", "the loop skipped")
        case ast.Return(value=ast.expr() as value) if not _is_none(value):
            yield _whole(source, "return", value, "None", "the result replaced by `None`")
        case ast.Expr(value=ast.Yield(value=ast.expr() as value)) if not _is_none(value):
            yield _whole(source, "return", value, "None", "the value replaced by `None`")
        case ast.Expr(value=ast.Call() | ast.Await()) | ast.Raise() | ast.Delete() | ast.Continue():
            yield _whole(source, "remove", node, "pass", "the statement removed")
        case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value) if not _is_none(value):
            yield _whole(source, "value", value, "None", "the value replaced by `None`")


def _is_none(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and node.value is None
