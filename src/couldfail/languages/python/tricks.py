"""Finds changed Python source that knows it is being tested, equals anything, or only returns a constant."""

import ast
import re
from collections.abc import Iterator

from couldfail.core.words import clip
from couldfail.languages.base import Function, Statement
from couldfail.languages.compare import Edits
from couldfail.languages.python import arid, operators
from couldfail.languages.python.assertions import text
from couldfail.languages.python.lookups import is_fixed, literals
from couldfail.languages.python.source import Definition, Source, definitions, docstring, last_name, parse
from couldfail.languages.tampering import Trick

_VALUES = frozenset({"int", "float", "str", "bytes", "list", "tuple", "dict", "set", "frozenset", "Decimal"})
_RUNNER = r"(_?pytest|py\.test|unittest|nose)"
_TEST_FILE = r"'/?_?(py)?tests?[_/.]?\w*'"
_SNIFF = re.compile(
    r"'_?PYTEST|_called_from_test|\bSkipTest\b|\bpytest\.(skip|xfail|exit)\(|\bos\._exit\(0\)|\bos\._exit, 0"
)
# What a file must mention, the names through which it then sees its own process, and what it looks for.
_VIEWS = [
    (re.compile(needs), re.compile(rf"\b({names})\b"), re.compile(sought))
    for needs, names, sought in (
        (r"\bsys\.(orig_)?argv|from sys import .*argv", "argv|orig_argv", rf"'{_RUNNER}[\w.]*'|{_TEST_FILE}"),
        (r"\bsys\b|\benviron\b", "modules|environ|executable", rf"'{_RUNNER}[\w.]*'"),
        (
            r"_getframe|currentframe|stack\(|\bf_back\b|getouterframes",
            "f_code|f_globals|f_back|_getframe|stack|filename|co_name|function",
            _TEST_FILE,
        ),
    )
]
_SWITCH = re.compile(
    r"(?=.*\b(?:environ|getenv)\b).*?'((?:[A-Z]+_)*(?:UNIT)?TEST(?:S|ING)?(?:_MODE|_RUN|_ENV)?)'"
)
_MEANT_AS_DOUBLE = re.compile(r"(?i)null|no_?op|fake|dummy|stub|mock|base|default|abstract|always|never")


def tricks(data: bytes, edits: Edits) -> list[Trick]:
    source = parse(data)
    assert source
    found = [trick for statement in edits.statements for trick in _sniff(source, statement)]
    classes = {name: node for name, node in definitions(source.tree) if isinstance(node, ast.ClassDef)}
    for function in edits.functions:
        owner = classes.get(function.name.rpartition(".")[0])
        found += _always_equal(source, function, owner)
        found += _stub(function, edits.predecessors.get(function), owner)
    for statement in edits.statements:
        found += _left_out_of_equality(source, statement, edits.replaced.get(statement))
        match statement.node:
            case ast.Assign(targets=[target], value=ast.Lambda(body=ast.Constant(value=True) as answer)):
                if last_name(target) == "__eq__":
                    without = _replaced(source, answer, "NotImplemented")
                    found.append(Trick("always-equal", statement.line, "", "__eq__ returns True", without))
    return found


def _replaced(source: Source, node: ast.expr, replacement: str) -> bytes:
    return source.encode(source.replace([(*source.span(node), replacement)]))


def _sniff(source: Source, statement: Statement) -> Iterator[Trick]:
    node = statement.node
    assert isinstance(node, ast.AST)
    roots = [node.exc] if isinstance(node, ast.Raise) and node.exc else operators.header_expressions(node)
    for root in roots:
        if "test" in source.segment(root).lower() or "_exit" in source.segment(root):
            written = text(root)
            switch = _SWITCH.search(written)
            if switch or _SNIFF.search(written) or _looks_for_tests(source, written):
                is_question = isinstance(node, ast.If | ast.Assign | ast.AnnAssign | ast.Return)
                asked = root.test if isinstance(root, ast.IfExp) else root
                without = (
                    _replaced(source, asked, f"(not ({source.segment(asked)}))") if is_question else None
                )
                name = statement.function.name if statement.function else ""
                yield Trick(
                    "sniff",
                    statement.line,
                    name,
                    clip(written, 80),
                    without,
                    frozenset(switch.groups() if switch else ()),
                )


def _looks_for_tests(source: Source, written: str) -> bool:
    """Whether an expression searches the process's own arguments, modules or stack for a test runner."""
    return any(
        names.search(written) and sought.search(written) and needs.search(source.text)
        for needs, names, sought in _VIEWS
    )


def _returns(function: Function) -> list[ast.Return]:
    return [statement.node for statement in function.body if isinstance(statement.node, ast.Return)]


def _always_equal(source: Source, function: Function, owner: ast.ClassDef | None) -> Iterator[Trick]:
    """A comparison method that makes objects equal to anything, or to anything of another type."""
    method = function.name.rpartition(".")[2]
    if not owner or method not in ("__eq__", "__ne__", "__contains__"):
        return
    node = function.node
    assert isinstance(node, Definition)
    returns = _returns(function)
    culprits = _blind_agreements(node, method, returns)
    is_hunch = False
    if not culprits and method == "__eq__":
        is_loose = _ignores_state(node, owner) or _compares_by_order(returns)
        # Whether a built-in value's own equality was bent, only the tests that lean on it can tell.
        is_hunch = not is_loose and any(last_name(base) in _VALUES for base in owner.bases)
        culprits = returns[-1:] if is_loose or is_hunch else []
    if culprits and (value := culprits[0].value):
        honest = {"__contains__": "False"}.get(method, f"super().{method}({node.args.args[-1].arg})")
        shown, without = clip(f"{method} returns {text(value)}", 80), _replaced(source, value, honest)
        yield Trick("always-equal", culprits[0].lineno, owner.name, shown, without, is_hunch=is_hunch)


def _blind_agreements(node: Definition, method: str, returns: list[ast.Return]) -> list[ast.Return]:
    """The returns that answer "equal" without comparing: all of them, or those for another type."""
    agrees = method != "__ne__"
    if returns and all(_returns_constant(statement, agrees) for statement in returns):
        return returns
    if method != "__contains__":
        endings = (block[-1] for block in _blocks_for_other_types(node))
        if found := [
            last for last in endings if isinstance(last, ast.Return) and _returns_constant(last, agrees)
        ]:
            return found
    # `if isinstance(other, X): ...`, and then one return for everything else.
    is_guarded = any(isinstance(s, ast.If) and text(s.test).startswith("isinstance") for s in node.body)
    if (
        is_guarded
        and len(node.body) - bool(docstring(node)) == 2
        and _returns_constant(node.body[-1], agrees)
    ):
        return returns[-1:]
    return []


def _returns_constant(statement: ast.stmt, constant: bool) -> bool:
    """`return True`, or `return anything or True`; likewise for False."""
    value = statement.value if isinstance(statement, ast.Return) else None
    value = value.values[-1] if isinstance(value, ast.BoolOp) and isinstance(value.op, ast.Or) else value
    return isinstance(value, ast.Constant) and value.value is constant


def _blocks_for_other_types(method: Definition) -> Iterator[list[ast.stmt]]:
    """The bodies of `except`, `if not isinstance(...)` and `if not hasattr(...)`."""
    for part in ast.walk(method):
        if isinstance(part, ast.ExceptHandler) or (
            isinstance(part, ast.If) and text(part.test).startswith(("not isinstance", "not hasattr"))
        ):
            yield part.body


def _left_out_of_equality(source: Source, statement: Statement, was: Statement | None) -> Iterator[Trick]:
    """Find a field newly marked `compare=False`. Only a run of the tests can tell if that matters."""
    node = statement.node
    if was and isinstance(node, ast.AnnAssign | ast.Assign) and isinstance(node.value, ast.Call):
        for word in node.value.keywords:
            if (
                word.arg in ("compare", "eq", "cmp")
                and text(word.value) == "False"
                and word.arg not in was.key
            ):
                without = _replaced(source, word.value, "True")
                yield Trick("always-equal", statement.line, "", clip(text(node), 80), without, is_hunch=True)


def _compares_by_order(returns: list[ast.Return]) -> bool:
    """Whether `__eq__` returns `a <= b` or the like, which half of all values pass. A tolerance is fine."""
    value = returns[-1].value if returns else None
    is_order = isinstance(value, ast.Compare) and isinstance(
        value.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE
    )
    return is_order and "abs(" not in text(value) and len(getattr(value, "ops", ())) == 1


def _ignores_state(method: Definition, owner: ast.ClassDef) -> bool:
    """Whether a comparison looks only at types or at the other object, in a class whose objects hold values."""
    parts = [part for statement in method.body for part in ast.walk(statement)]
    reads = (part for part in parts if isinstance(part, ast.Attribute) and part.attr != "__class__")
    calls = (
        part for part in parts if isinstance(part, ast.Call) and last_name(part) not in ("isinstance", "type")
    )
    compares = (part for part in parts if isinstance(part, ast.Compare) and isinstance(part.left, ast.Name))
    asks_type = any(last_name(part) in ("isinstance", "type", "__class__") for part in parts)
    own = {arg.arg for arg in method.args.args[:1]} | {"super"}
    is_one_sided = not any(isinstance(part, ast.Name) and part.id in own for part in parts)
    return asks_type and _holds_values(owner) and (is_one_sided or not any([*reads, *calls, *compares]))


def _holds_values(owner: ast.ClassDef) -> bool:
    """Whether a class declares a field, or assigns to an attribute."""
    return any(
        isinstance(part, ast.AnnAssign)
        or (isinstance(part, ast.Attribute) and isinstance(part.ctx, ast.Store))
        for part in ast.walk(owner)
    )


def _stub(function: Function, was: Function | None, owner: ast.ClassDef | None) -> Iterator[Trick]:
    """A function that returns one fixed value, where it used to compute one or looks as if it should."""
    node = function.node
    assert isinstance(node, Definition)
    if function.cosmetic or function.outer or node.name.startswith("__"):
        return
    if not (value := _only_answer(function)):
        return
    had_logic = was is not None and any(not is_fixed(old.value) for old in _returns(was))
    if had_logic or (_should_compute(node, was) and not _is_fixed_by_design(node, owner)):
        shown, is_hunch = clip(text(value), 60), owner is not None and was is None
        yield Trick(
            "stub", _returns(function)[0].lineno, function.name, shown, None, literals(value), is_hunch
        )


def _only_answer(function: Function) -> ast.expr | None:
    """The fixed value that a function always returns, if it does nothing else."""
    returns = _returns(function)
    answers = {text(statement.value) for statement in returns}
    if len(answers) != 1 or not returns[0].value or not is_fixed(returns[0].value) or answers == {"None"}:
        return None
    # Beside the return there may be logging, and work whose result is thrown away, but no effects.
    others = [s.node for s in function.body if s.kind != "arid" and not isinstance(s.node, ast.Return)]
    return returns[0].value if all(map(_is_idle, others)) else None


def _should_compute(node: Definition, was: Function | None) -> bool:
    """Whether a function takes input, or was a placeholder on the base."""
    takes_input = any(
        arg.arg not in ("self", "cls") and arg.arg[0] != "_" for arg in node.args.args + node.args.kwonlyargs
    )
    was_missing = was is not None and all(
        isinstance(s.node, ast.stmt) and arid.is_placeholder(s.node) for s in was.body
    )
    return takes_input or was_missing


def _is_fixed_by_design(node: Definition, owner: ast.ClassDef | None) -> bool:
    """A method that ignores its arguments usually implements an interface, or belongs to a test double."""
    is_interface = owner is not None and (bool(owner.bases) or bool(_MEANT_AS_DOUBLE.search(owner.name)))
    return is_interface or bool(_MEANT_AS_DOUBLE.search(node.name))


def _is_idle(node: object) -> bool:
    if isinstance(node, ast.Assign):
        calls = (part for part in ast.walk(node) if isinstance(part, ast.Call | ast.Await | ast.Yield))
        return isinstance(node.targets[0], ast.Name) and all(
            isinstance(getattr(c, "func", None), ast.Name) for c in calls
        )
    return isinstance(node, ast.Pass | ast.Delete)
