"""A file's public interface with no bodies, comments or values, for someone who must not see how it works."""

import re
from collections.abc import Iterator

from couldfail.languages import language_of
from couldfail.languages.base import Function
from couldfail.languages.names import reader_of
from couldfail.languages.python import signatures as python_signatures
from couldfail.languages.tree_language import TreeLanguage
from couldfail.languages.trees import Node, Tree

_TYPES = re.compile(r"(interface|type_alias|type)_declaration|(struct|enum)_item")
_PUBLIC = {".go": r"func (\([^)]*\) ?)?[A-Z]|type [A-Z(]", ".rs": r"pub\b", ".java": r"(@\S+ )*public\b"}


def of(path: str, data: bytes) -> str:
    """Empty for a language whose syntax is not read."""
    if path.endswith(".py"):
        return python_signatures.of(data)
    language = language_of(path)
    if not isinstance(language, TreeLanguage) or not (tree := language.parse(data)):
        return ""
    outline, reader = language.outline(data), reader_of(path)
    exported = (
        {each.name for each in reader.definitions(path, data) or () if each.is_public} if reader else set()
    )
    public = _PUBLIC.get(path[path.rfind(".") :], "")
    lines = [each for each in _types(tree) if re.match(public or "export ", each)]
    for function in outline.functions if outline else ():
        if header := _header(function):
            first, _, member = function.name.partition(".")
            if (
                re.match(public, header)
                if public
                else first in exported and not re.match(r"[_#]|private ", member or header)
            ):
                lines.append(
                    header
                    if re.search(rf"\b{re.escape(function.name)}\b", header)
                    else f"{function.name}: {header}"
                )
    return "\n".join(lines)


def _without_comments(tree: Tree, start: int, end: int) -> str:
    return " ".join(re.sub(r"(?s)/\*.*?\*/|(?<!:)//[^\n]*", "", tree.text[start:end]).split())


def _types(tree: Tree) -> Iterator[str]:
    for node in tree.root.children:
        if _TYPES.fullmatch((node.field("declaration") or node).kind):
            yield _without_comments(tree, node.start, node.end)


def _header(function: Function) -> str:
    node = function.node
    if function.outer or not isinstance(node, Node) or not (body := node.field("body")):
        return ""
    is_exported = node.parent is not None and node.parent.kind == "export_statement"
    return _without_comments(
        node.tree, node.parent.start if node.parent and is_exported else node.start, body.start
    )
