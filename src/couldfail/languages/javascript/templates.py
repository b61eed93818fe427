"""Parses a Vue or Svelte file as one script, in which all of its code stays where it stands."""

import re
from bisect import bisect_left
from functools import cached_property

from couldfail.languages.javascript import markup
from couldfail.languages.javascript.markup import Markup, Piece
from couldfail.languages.javascript.scanning import Scanner
from couldfail.languages.trees import Node, Tree


def _as_script(scanner: Scanner) -> str:
    """The file with all but its code blanked, and a semicolon after each piece."""
    text = scanner.text
    letters = list(re.sub(r"[^\r\n]", " ", text) + "  ")

    def put(letter: str, at: int, step: int = 1) -> int:
        while letters[at] in "\r\n":
            at += step
        letters[at] = letter
        return at

    for start, end in (*scanner.scripts, *(found.code for found in scanner.found)):
        letters[start:end] = text[start:end]
        if text[start:end].lstrip().startswith("{") and (start, end) not in scanner.scripts:
            put("(", start - 1, -1)  # or an object would read as a block
            end = put(")", end) + 1
        put(";", end)
    return "".join(letters)


class ComponentTree(Tree):
    """Its `text` is that of the file, so that mutants keep the markup."""

    def __init__(self, scanner: Scanner, grammar: str) -> None:
        super().__init__(_as_script(scanner), grammar)
        self.text, self.scanner = scanner.text, scanner

    @cached_property
    def markup(self) -> Markup:
        result, statements = Markup(), self.root.children
        for hole, (start, end), tag in self.scanner.found:
            first, last = (bisect_left(statements, at, key=lambda node: node.end) for at in (start + 1, end))
            own = (node for node in statements[first : last + 1] if node.start < end)
            hole.code = [_expression(node) for node in own if node.kind != "empty_statement"]
            if markup.has_logic(hole, tag):
                result.holes.append(hole)
                result.static += markup.fixed_text(hole)
                result.branches += markup.branches_of(hole.code[0]) if hole.role == "text" else []
            else:
                result.static.append(hole.place)
        if parts := self.scanner.parts:
            start, end = parts[0][0], parts[-1][1]
            # A function must reach further than its statement.
            result.template = Piece(self, (start, end + 1), "template", Piece(self, (start, end)))
        return result

    def is_markup(self, node: Node) -> bool:
        return not any(start <= node.start < end for start, end in self.scanner.scripts)

    @property
    def behaviour(self) -> list[str]:
        """What the template does apart from its code: the attributes that hold that code, and fixed ones that count."""
        return [*self.scanner.behaviour, *(hole.name for hole in self.markup.holes)]


def _expression(statement: Node) -> Node:
    return statement.children[0].unwrapped if statement.kind == "expression_statement" else statement
