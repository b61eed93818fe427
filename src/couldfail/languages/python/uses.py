"""Lists how statements use the objects that they name, for the probe to hold against the real ones."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from couldfail.languages.base import Spot
from couldfail.languages.python import source
from couldfail.languages.python.source import Definition, Source

# An attribute, or a call: its count of positional arguments (-1 if unknown) and its keywords ("**" if unknown).
Step = str | tuple[int, list[str]]
_WRAPPING = ("Optional", "Annotated", "Final")


class Chain(NamedTuple):
    """A name and what follows it, as in `self.client.get(path)`."""

    line: int
    steps: list[Step]
    declared: dict[int, str]  # by step, the class that the source gives it, as `module:name`


def by_statement(data: bytes, spots: set[Spot]) -> dict[Spot, list[Chain]]:
    """The chains of those of the statements that are in a function."""
    parsed = source.read(data)
    if not isinstance(parsed, Source):
        return {}
    found = {}
    for statement, function, owner in _statements(parsed.tree, None, None):
        if function and (spot := Spot(statement.lineno, statement.col_offset)) in spots:
            found[spot] = [
                Chain(line, steps, _declared(parsed, steps, function, owner))
                for line, steps in _chains(statement)
            ]
    return found


def _statements(
    node: ast.AST, function: Definition | None, owner: ast.ClassDef | None
) -> Iterator[tuple[ast.stmt, Definition | None, ast.ClassDef | None]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.ClassDef):
            yield from _statements(child, None, child)
        elif isinstance(child, Definition):
            yield from _statements(child, child, owner)
        elif isinstance(child, ast.stmt | ast.excepthandler | ast.match_case):
            if isinstance(child, ast.stmt):
                yield child, function, owner
            yield from _statements(child, function, owner)


def _chains(statement: ast.stmt) -> Iterator[tuple[int, list[Step]]]:
    """Those of the statement's own header. A name that it binds, as a comprehension does, has no value yet."""
    waiting: list[ast.AST] = [
        child for child in ast.iter_child_nodes(statement) if isinstance(child, ast.expr | ast.withitem)
    ]
    binders = (
        each
        for top in waiting
        for each in source.walk(top)
        if isinstance(each, ast.comprehension | ast.NamedExpr)
    )
    bound = {name.id for each in binders for name in source.walk(each.target) if isinstance(name, ast.Name)}
    while waiting:
        top = node = waiting.pop()
        steps: list[Step] = []
        while isinstance(node, ast.Attribute | ast.Call | ast.Await):
            if isinstance(node, ast.Call):
                steps.append(_call(node))
                waiting += [*node.args, *node.keywords]
            elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
                steps.append(node.attr)
            node = node.func if isinstance(node, ast.Call) else node.value
        if isinstance(node, ast.Name):
            if isinstance(node.ctx, ast.Load) and node.id not in bound:
                yield getattr(top, "lineno", node.lineno), [node.id, *reversed(steps)]
        elif not isinstance(node, ast.Lambda):
            waiting += ast.iter_child_nodes(node)


def _call(call: ast.Call) -> Step:
    is_open = any(isinstance(argument, ast.Starred) for argument in call.args)
    return -1 if is_open else len(call.args), [keyword.arg or "**" for keyword in call.keywords]


def _declared(
    parsed: Source, steps: list[Step], function: Definition, owner: ast.ClassDef | None
) -> dict[int, str]:
    if owner and steps[0] == "self" and len(steps) > 1 and isinstance(steps[1], str):
        index, classes = 1, _of_attribute(owner, steps[1])
    else:
        index, classes = 0, _of_name(function, str(steps[0]))
    names = {_class_name(each) for each in classes} - {""}
    return {index: _with_module(parsed, names.pop())} if len(names) == 1 else {}


def _of_name(function: Definition, name: str) -> list[ast.expr]:
    """A parameter's annotation, and the class of any default that the function makes for it.

    Nothing if the name is reused for something else, as in `path = Path(path)`.
    """
    arguments = function.args
    every = (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs)
    if not (argument := next((each for each in every if each.arg == name), None)):
        return []
    uses = [node for node in source.walk(function) if isinstance(node, ast.Name) and node.id == name]
    calls = (
        each for value in _assigned(function, name) for each in _choices(value) if isinstance(each, ast.Call)
    )
    defaults = [call.func for call in calls if not any(node in uses for node in source.walk(call))]
    if sum(isinstance(node.ctx, ast.Store) for node in uses) > len(defaults):
        return []
    return [argument.annotation] if argument.annotation else defaults


def _of_attribute(owner: ast.ClassDef, name: str) -> list[ast.expr]:
    found: list[ast.expr] = []
    for member in owner.body:
        if isinstance(member, ast.AnnAssign) and ast.unparse(member.target) == name:
            return [member.annotation]
        for value in _assigned(member, f"self.{name}") if getattr(member, "name", "") == "__init__" else ():
            assert isinstance(member, Definition)
            found += _constructors(value)
            found += (
                each
                for part in _choices(value)
                if isinstance(part, ast.Name)
                for each in _of_name(member, part.id)
            )
    return found


def _assigned(scope: ast.AST, target: str) -> Iterator[ast.expr]:
    for node in source.walk(scope):
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            if any(ast.unparse(each) == target for each in targets):
                yield node.value


def _choices(value: ast.expr) -> list[ast.expr]:
    if isinstance(value, ast.IfExp):
        return [value.body, value.orelse]
    return value.values if isinstance(value, ast.BoolOp) else [value]


def _constructors(value: ast.expr) -> list[ast.expr]:
    return [each.func for each in _choices(value) if isinstance(each, ast.Call)]


def _class_name(annotation: ast.expr) -> str:
    """The dotted name of the one class in an annotation, which may also allow None."""
    match annotation:
        case ast.Constant(str(text)):
            name = text.removesuffix(" | None")
            return name if name.replace(".", "").isidentifier() else ""
        case ast.BinOp(inner, ast.BitOr(), ast.Constant(None)):
            return _class_name(inner)
        case ast.Subscript(outer, inner) if ast.unparse(outer).endswith(_WRAPPING):
            return _class_name(inner.elts[0] if isinstance(inner, ast.Tuple) else inner)
    return ast.unparse(annotation) if isinstance(annotation, ast.Name | ast.Attribute) else ""


def _with_module(parsed: Source, name: str) -> str:
    """An import that only a type checker runs leaves no name in the module, so say where it leads."""
    first, dot, rest = name.partition(".")
    for statement in parsed.imports:
        for alias in statement.names:
            if isinstance(statement, ast.ImportFrom) and (alias.asname or alias.name) == first:
                return f"{'.' * statement.level}{statement.module or ''}:{alias.name}{dot}{rest}"
    return f":{name}"
