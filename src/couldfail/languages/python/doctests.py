"""Doctests: the part of a source file or a doc that belongs to the oracle."""

import ast

from couldfail.languages.doctest_text import differ, examples
from couldfail.languages.python.source import Source, definitions, docstring, parse


def docstrings(source: Source) -> dict[str, tuple[ast.AST, ast.Constant | None]]:
    owners: list[tuple[str, ast.AST]] = [("", source.tree), *definitions(source.tree)]
    found: dict[str, tuple[ast.AST, ast.Constant | None]] = {}
    for name, node in owners:
        if name not in found or not found[name][1]:
            found[name] = (node, docstring(node))
    return found


def by_owner(data: bytes) -> dict[str, list[str]]:
    """The examples of each function or class that has some; the module's are under ""."""
    source = parse(data) if b">>>" in data else None
    texts = {name: text for name, (_, text) in docstrings(source).items()} if source else {}
    return {name: found for name, text in texts.items() if text and (found := examples(str(text.value)))}


def changed(old: bytes, new: bytes) -> list[str]:
    if not differ(old, new):
        return []
    before, after = by_owner(old), by_owner(new)
    return sorted(name for name in before.keys() | after.keys() if before.get(name) != after.get(name))


def transplant(code: bytes, tests: bytes) -> bytes:
    """`code`, with the docstrings of `tests` wherever their examples differ."""
    if not differ(code, tests) or not (target := parse(code)) or not (donor := parse(tests)):
        return code
    theirs = docstrings(donor)
    edits = []
    for name, (owner, own) in docstrings(target).items():
        other = theirs.get(name, (None, None))[1]
        wanted = str(other.value) if other else ""
        if examples(str(own.value) if own else "") == examples(wanted):
            continue
        if own:
            edits.append((*target.span(own), repr(wanted)))
        elif (body := getattr(owner, "body", None)) and not getattr(body[0], "decorator_list", None):
            start = target.span(body[0])[0]
            indent = target.text[target.offset(body[0].lineno, 0) : start]
            edits.append((start, start, repr(wanted) + ("; " if indent.strip() else target.newline + indent)))
    return target.encode(target.replace(edits))
