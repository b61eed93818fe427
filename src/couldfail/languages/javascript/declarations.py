"""Implements `languages.declarations.Declarative` for JavaScript and TypeScript."""

import re
from collections.abc import Sequence
from functools import lru_cache

from couldfail.languages import trees
from couldfail.languages.declarations import Owner, Text, TextEdit, applied
from couldfail.languages.javascript import guards, schemas
from couldfail.languages.trees import Node, Tree

_ONLY_TELLS = re.compile(r"throw\b|(this\.)?(console|logger|log)\.")


def _parse(data: bytes) -> Tree | None:
    tree = trees.parse(data, "tsx", "typescript", "javascript")
    return tree if tree and "\ufffd" not in tree.text else None


@lru_cache(maxsize=64)
def owners(data: bytes) -> list[Owner]:
    tree = _parse(data)
    return [*guards.owners(tree), *schemas.owners(tree)] if tree else []


def texts(data: bytes) -> list[Text]:
    tree = _parse(data)
    if not tree:
        return []
    statements = tree.all("expression_statement", "throw_statement")
    telling = (node for node in statements if _ONLY_TELLS.match(tree.text, node.start))
    messages = {text for node in telling for text in node.below(*tree.string_kinds)}
    return [
        Text((n.start, n.end), n.text, _is_pattern(n))
        for n in tree.all(*tree.string_kinds)
        if n not in messages
    ]


def _is_pattern(node: Node) -> bool:
    return node.kind == "regex" or node.tree.text.endswith("RegExp(", 0, node.start)


def edited(data: bytes, edits: Sequence[TextEdit], old: bytes) -> bytes | None:
    tree, before = _parse(data), _parse(old)
    assert tree
    needed = {word for edit in edits for word in re.findall(r"[\w$]+", edit.text)} - tree.root.names
    imports = []
    for statement in before.root.children if before else ():
        for name in sorted(needed & _bound(statement)):
            if not (line := _import_of(name, statement)):
                return None
            imports.append(line)
    first = min(edit.start for edit in edits)
    at = next(statement.start for statement in tree.root.children if statement.end >= first)
    result = applied(tree.text, edits)
    encoded = (result[:at] + "".join(imports) + result[at:]).encode()
    return encoded if _parse(encoded) else None


def _bound(statement: Node) -> set[str]:
    """The names that a statement at the top level defines."""
    if statement.kind == "import_statement":
        return statement.names
    declared = statement.field("declaration") or statement
    parts = (
        declared.children
        if declared.kind.endswith(("lexical_declaration", "variable_declaration"))
        else [declared]
    )
    return {name for part in parts if (named := part.field("name")) for name in named.names}


def _import_of(name: str, statement: Node) -> str | None:
    """An import of this name alone, as the file may still have its neighbours. None if it was not imported."""
    word = re.escape(name)
    listed = re.search(rf"[{{,]((?:[\w$]+(?: as |:))?{word})[,}}]", statement.plain)
    if statement.kind == "import_statement":
        whole = f"* as {name}" if re.search(rf"\*as {word}\b", statement.plain) else name
        return f"import {f'{{ {listed[1]} }}' if listed else whole} from {statement.word('source')}; "
    required = re.search(r"=(require\(.*)", statement.plain)
    return f"const {f'{{ {listed[1]} }}' if listed else name} = {required[1]}; " if required else None
