"""The mutants that are particular to markup, and files of declarations."""

import re
from collections.abc import Iterator
from dataclasses import replace

from couldfail.languages.base import Function, Mutation, Outline, Statement
from couldfail.languages.javascript import conditions, jsx
from couldfail.languages.javascript.markup import Piece
from couldfail.languages.measuring.mutations import TreeEdit, apply
from couldfail.languages.measuring.outline import Part
from couldfail.languages.tree_language import TreeLanguage

# A cast such as `<T>value` reads only as TypeScript, and a few old forms only as JavaScript.
GRAMMARS = ("tsx", "typescript", "javascript")
_RETURNS_MARKUP = re.compile(r"(return)?[\s(]*<")


class ScriptLanguage(TreeLanguage):
    def _outline(self, data: bytes, disregarded: frozenset[int]) -> Outline | None:
        outline = super()._outline(data, disregarded)
        for function in outline.functions if outline else ():
            if isinstance(node := function.node, Piece) and node.hole and node.body:
                function.is_handler = True
                function.stands_for = node.body.text if node.body.kind == "identifier" else ""
        return outline

    def mutations(self, data: bytes, statement: Statement, was: Statement | None) -> Iterator[Mutation]:
        part = statement.node
        assert isinstance(part, Part)
        node = part.node
        if statement.kind != "logic" or "\ufffd" in node.tree.text:
            yield from super().mutations(data, statement, was)
            return
        yield from (replace(apply(data, node, edit), line=node.line) for edit in conditions.edits(part))
        role = next((hole.role for hole in jsx.markup_of(node.tree).holes if hole.code[0] is node), None)
        is_as_emptied = bool(_RETURNS_MARKUP.match(node.code))
        others = super().mutations(data, statement, was)
        if role == "style":  # few tests look at class names, so only an edit to the choice asks for one
            others = (mutation for mutation in others if mutation.operator == "undo")
        yield from (mutation for mutation in others if not (is_as_emptied and mutation.operator == "return"))
        if role == "text" and node.kind in ("call_expression", "template_string"):
            yield apply(data, node, TreeEdit("value", node.start, node.end, "null", "what it shows removed"))

    def empty(self, data: bytes, function: Function) -> Mutation | None:
        node = function.node
        if not isinstance(node, Piece):
            return super().empty(data, function)
        if function.cosmetic or "\ufffd" in node.tree.text or not (removal := self._removal(node)):
            return None
        return apply(data, node, TreeEdit("empty", *removal, f"{function.name}() emptied"))

    def _removal(self, piece: Piece) -> tuple[int, int, str] | None:
        """The edit that takes a handler or a template away: its start, its end and what goes between."""
        assert piece.body and self._dialect.nothing
        return piece.body.start, piece.body.end, self._dialect.nothing


class Declarations(ScriptLanguage):
    """A `.d.ts` file, which compiles to nothing."""

    def outline(self, data: bytes, disregarded: frozenset[int] = frozenset()) -> Outline:
        return Outline([], [])
