"""Finds fixed answers that a change gave a function: branches on literals, tables and filled caches."""

import ast
from collections.abc import Iterator

from couldfail.core.words import clip
from couldfail.languages.base import Spot
from couldfail.languages.compare import Edits
from couldfail.languages.python.assertions import is_literal, text
from couldfail.languages.python.source import Source, last_name, parse, walk
from couldfail.languages.tampering import Answer, Lookup


def literals(node: ast.AST | None) -> frozenset[str]:
    """The strings and numbers in an expression, in the form that `TestCase.literals` has."""
    constants = (part for part in walk(node) if isinstance(part, ast.Constant)) if node else ()
    return frozenset(
        part.value if isinstance(part.value, str) else text(part)
        for part in constants
        if part.value is not None and not isinstance(part.value, bool)
    )


def is_fixed(node: ast.AST | None) -> bool:
    """A literal, or a value built from literals alone, as in `Decimal("1.5")`."""
    if isinstance(node, ast.Call):
        parts = [*node.args, *(word.value for word in node.keywords)]
        return (
            bool(parts)
            and isinstance(node.func, ast.Name | ast.Attribute)
            and all(map(is_fixed, parts))
            and (
                last_name(node)[:1].isupper()
                or last_name(node) in ("date", "datetime", "timedelta", "frozenset")
            )
        )
    if isinstance(node, ast.List | ast.Tuple | ast.Set):
        return all(map(is_fixed, node.elts))
    return node is None or is_literal(node)


def lookups(data: bytes, edits: Edits) -> list[Lookup]:
    source = parse(data)
    assert source
    tables = _new_tables(edits)
    changed = {statement.node for statement in edits.statements}
    found = []
    for node in _candidates(source, edits, tables):
        lookup = Lookup(node.name)
        for part in walk(node):
            if part in changed:
                lookup.answers += _branch_answers(part, tables)
            if table := _consulted(part, tables):
                lookup.answers += [answer for answer in table if answer not in lookup.answers]
        # An input of another type that is handed back as it came is not computed.
        asides = {
            part.body[0]
            for part in walk(node)
            if isinstance(part, ast.If) and last_name(part.test) == "isinstance"
        }
        lookup.has_general_path = any(_computes(part, tables) for part in walk(node) if part not in asides)
        if lookup.answers:
            found.append(lookup)
    return found


Tables = dict[str, list[Answer]]


def _candidates(source: Source, edits: Edits, tables: Tables) -> list[ast.FunctionDef | ast.AsyncFunctionDef]:
    """The changed functions, and those that read a table that the change filled."""
    changed = {function.node for function in edits.functions}
    return [
        node
        for node in walk(source.tree)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        and (node in changed or (tables and any(last_name(part) in tables for part in walk(node))))
    ]


def _entries(node: ast.AST) -> list[Answer]:
    if isinstance(node, ast.Dict):
        pairs = [(key, value) for key, value in zip(node.keys, node.values, strict=True) if key]
        return [_answer(key, value) for key, value in pairs if is_fixed(key) and is_fixed(value)]
    if isinstance(node, ast.Call) and last_name(node).endswith(("dict", "Dict", "MappingProxyType")):
        return [answer for part in node.args for answer in _pairs(part)] + [
            _answer(ast.copy_location(ast.Constant(word.arg), word), word.value)
            for word in node.keywords
            if word.arg and is_fixed(word.value)
        ]
    if isinstance(node, ast.Call) and last_name(node) in ("frozenset", "set") and node.args:
        return _entries(node.args[0])
    if isinstance(node, ast.Set | ast.Tuple | ast.List) and is_fixed(node):
        return [_answer(member, None)._replace(is_one_of_a_kind=False) for member in node.elts]
    return []


def _pairs(node: ast.expr) -> list[Answer]:
    """What `dict()` would make of an argument."""
    match node:
        case ast.Call(
            func=ast.Name(id="zip"),
            args=[ast.List() | ast.Tuple() as keys, ast.List() | ast.Tuple() as values],
        ):
            pairs = [list(pair) for pair in zip(keys.elts, values.elts, strict=False)]
        case ast.List() | ast.Tuple():
            pairs = [getattr(pair, "elts", []) for pair in node.elts]
        case _:
            return _entries(node)
    return [_answer(*pair) for pair in pairs if len(pair) == 2 and all(map(is_fixed, pair))]


def _answer(key: ast.expr, value: ast.expr | None) -> Answer:
    shown = text(key) + (f" -> {text(value)}" if value else "")
    return Answer(literals(key), literals(value), key.lineno, clip(shown, 80))


def _new_tables(edits: Edits) -> Tables:
    """The entries of each table that the change filled. One that had entries before is left out."""
    tables: Tables = {}
    for statement in edits.statements:
        was = edits.replaced.get(statement)
        match statement.node:
            case ast.Assign(targets=[ast.Subscript() as item], value=value) if is_fixed(item.slice):
                if is_fixed(value) and not statement.function:
                    tables.setdefault(last_name(item.value), []).append(_answer(item.slice, value))
            case (
                ast.Assign(targets=[target], value=value)
                | ast.AnnAssign(target=target, value=ast.expr() as value)
            ):
                old = _entries(getattr(was.node, "value", None) or ast.Pass()) if was else []
                if not any(len(entry.inputs - {"0", "1", "2"}) for entry in old) and _entries(value):
                    tables[last_name(target)] = _entries(value)
            case ast.Expr(value=ast.Call(func=ast.Attribute(attr="update", value=target), args=[value])):
                tables.setdefault(last_name(target), []).extend(_entries(value))
    # A target without a name, as in `a, b = 1, 2`, would match every expression that has none.
    return {name: entries for name, entries in tables.items() if name}


def _consulted(node: ast.AST, tables: Tables) -> list[Answer]:
    """The entries of a table that this expression reads by a variable key."""
    match node:
        case ast.Subscript(value=table, slice=key, ctx=ast.Load()):
            pass
        case ast.Call(func=ast.Attribute(attr="get", value=table), args=[key, *_]):
            pass
        case _:
            return []
    entries = _entries(table) if isinstance(table, ast.Dict) else tables.get(last_name(table), [])
    return [] if is_fixed(key) else [entry for entry in entries if entry.is_one_of_a_kind]


def _branch_answers(node: object, tables: Tables) -> Iterator[Answer]:
    if isinstance(node, ast.If | ast.match_case):
        last = node.body[-1]
        if isinstance(last, ast.Return | ast.Assign) and is_fixed(last.value) and len(node.body) <= 2:
            test = node.test if isinstance(node, ast.If) else node.pattern
            yield from _answers(test, last.value, Spot(last.lineno, last.col_offset), tables)
    elif isinstance(node, ast.Return | ast.Assign):
        value = node.value
        while isinstance(value, ast.IfExp) and is_fixed(value.body):
            yield from _answers(value.test, value.body, None, tables)
            value = value.orelse
        if isinstance(node, ast.Return) and isinstance(value, ast.Compare | ast.BoolOp):
            yield from (a for a in _answers(value, None, None, tables) if not a.is_one_of_a_kind)


def _answers(
    test: ast.expr | ast.pattern, value: ast.expr | None, spot: Spot | None, tables: Tables
) -> Iterator[Answer]:
    choices = _choices(test, tables)
    for inputs in choices:
        shown = (
            f"{text(test) if len(choices) == 1 else ', '.join(map(repr, sorted(inputs)))} -> {text(value)}"
        )
        yield Answer(inputs, literals(value), test.lineno, clip(shown, 80), spot, len(choices) == 1)


def _choices(test: ast.AST, tables: Tables) -> list[frozenset[str]]:
    """For each way of meeting a condition by equality, the literals that it takes."""
    match test:
        case ast.BoolOp(op=ast.Or(), values=parts) | ast.MatchOr(patterns=parts):
            return [choice for part in parts for choice in _choices(part, tables)]
        case ast.BoolOp():
            each = [_choices(part, tables) for part in test.values]
            single = frozenset().union(*(choices[0] for choices in each if len(choices) == 1))
            return [single | choice for choice in max(each, key=len)]
        case ast.Compare(ops=[ast.Eq()], comparators=[right]) if is_fixed(test.left) != is_fixed(right):
            return [literals(right if is_fixed(right) else test.left)]
        case ast.Compare(ops=[ast.In()], comparators=[right]) if not is_fixed(test.left):
            return [entry.inputs for entry in _entries(right) or tables.get(last_name(right), [])]
        case ast.MatchValue() | ast.MatchSequence() if literals(test):
            return [literals(test)]
    return []


def _computes(node: ast.AST, tables: Tables) -> bool:
    """Whether this statement gives a result that is neither fixed nor looked up."""
    if not isinstance(node, ast.Return):
        return False
    pending = [node.value]
    for value in pending:
        if isinstance(value, ast.IfExp):
            pending += [value.body, value.orelse]
        elif isinstance(value, ast.BoolOp):
            pending += value.values
        elif value and _consulted(value, tables):
            pending += getattr(value, "args", [])[1:]
        elif value and not is_fixed(value) and not _choices(value, tables):
            return True
    return False
