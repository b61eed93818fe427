"""Recognises a Python test that uses nothing but its own mocks and values."""

import ast
import builtins
import re

from couldfail.languages.python.source import Definition, Source, dotted, is_text, last_name, parse, walk
from couldfail.languages.tests import TestCase

# Modules through which a test cannot reach the project's code.
_NEUTRAL = re.compile(
    r"unittest|mock|pytest|pytest_mock|asyncio|collections|copy|dataclasses|datetime|decimal|enum|fractions|functools"
    r"|itertools|json|math|operator|re|statistics|string|types|typing"
)
_BUILTINS = frozenset(dir(builtins)) - {"open", "exec", "eval", "__import__", "globals"}
_ASSERTION = re.compile(  # unittest's own: any other may be a helper that runs the project's code
    r"self\.assert(Not)?((Almost|Count|Dict|List|Set|Tuple)?Equal|True|False|Is(Not)?(None)?|In|IsInstance|Raises"
    r"|(Greater|Less)(Equal)?)"
)
_TOOLS = frozenset({"mocker", "monkeypatch"})
_REACH_OUT = frozenset(
    {"importorskip", "main", "create_subprocess_exec", "create_subprocess_shell", "filterwarnings"}
)


def is_self_contained(data: bytes, test: TestCase) -> bool:
    source = parse(data)
    node = source.defined_at.get(test.line) if source else None
    if not source or not isinstance(node, Definition):
        return False
    parts = [part for root in (*node.decorator_list, *node.body) for part in walk(root)]
    imports = _imports(source)
    own = {name for part in parts for name in _bound(part)} | _given(node) | _TOOLS | _BUILTINS
    neutral = {name for name, top in imports.items() if _NEUTRAL.fullmatch(top)}
    if any(last_name(part) in _REACH_OUT for part in parts if isinstance(part, ast.Call)):
        return False
    return _names_used(parts) <= (own - imports.keys()) | neutral


def _names_used(parts: list[ast.AST]) -> set[str]:
    """The names that a test really uses.

    After `patch.object(mail, "send")`, `mail.send()` is no use of `mail`.
    """
    calls = (part for part in parts if isinstance(part, ast.Call))
    patches = [call for call in calls if dotted(call).endswith(("patch", "patch.object", ".setattr"))]
    replaced = {name for call in patches for name in _replaced(call)}
    excused: set[ast.AST] = {target for call in patches for target in call.args[:1]}
    for part in parts:
        if isinstance(part, ast.Attribute) and (part.attr in replaced or _ASSERTION.fullmatch(dotted(part))):
            excused.update(walk(part))
    return {part.id for part in parts if isinstance(part, ast.Name) and part not in excused}


def _imports(source: Source) -> dict[str, str]:
    """The top package of each name that the file imports, anywhere."""
    found = {}
    for node in source.imports:
        for alias in node.names:
            module = (
                ("." * node.level + (node.module or "")) if isinstance(node, ast.ImportFrom) else alias.name
            )
            found[alias.asname or alias.name.partition(".")[0]] = module.partition(".")[0]
    return found


def _replaced(patch: ast.Call) -> list[str]:
    names = [str(arg.value) for arg in patch.args[:2] if isinstance(arg, ast.Constant) and is_text(arg)]
    return [name.rpartition(".")[2] for name in names[:1]]


def _bound(node: ast.AST) -> list[str]:
    match node:
        case ast.Name(ctx=ast.Store()):
            return [node.id]
        case ast.arg():
            return [node.arg]
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.ExceptHandler():
            return [node.name or ""]
    return []


def _given(test: Definition) -> set[str]:
    """The parameters that the test's own decorators fill in. Any other is a fixture, which may be anything."""
    calls = [call for call in test.decorator_list if isinstance(call, ast.Call)]
    mocks = sum(dotted(call).endswith(("patch", "patch.object")) for call in calls)
    names = [arg.arg for arg in test.args.args if arg.arg != "self"][:mocks]
    for call in calls:
        if last_name(call) == "parametrize" and call.args and isinstance(call.args[0], ast.Constant):
            names += str(call.args[0].value).replace(",", " ").split()
    return set(names)
