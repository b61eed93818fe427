"""Vue and Svelte files. The script is read as any other, and the markup as a function named `template`."""

from functools import lru_cache, partial
from typing import ClassVar

from couldfail.core import screening
from couldfail.core.errors import PastLimit
from couldfail.core.text import decode_source
from couldfail.languages.base import Function, Mutation, Outline, Spot
from couldfail.languages.javascript.language import GRAMMARS, ScriptLanguage
from couldfail.languages.javascript.markup import Piece
from couldfail.languages.javascript.scanning import Scanner, Unreadable
from couldfail.languages.javascript.svelte import SvelteScanner
from couldfail.languages.javascript.templates import ComponentTree
from couldfail.languages.javascript.vue import VueScanner


@lru_cache(maxsize=64)
def _parse(data: bytes, syntax: type[Scanner]) -> ComponentTree | None:
    try:
        _screen(data)
        scanner = syntax(decode_source(data))
        scanner.scan()
    except (PastLimit, Unreadable):
        return None
    trees = (ComponentTree(scanner, grammar) for grammar in GRAMMARS)
    return next((tree for tree in trees if not tree.root.raw.find(kind="ERROR")), None)


def _screen(data: bytes) -> None:
    screening.text(data)
    if screening.is_deep(decode_source(data)):
        raise PastLimit(screening.TOO_DEEP)


class _Component(ScriptLanguage):
    syntax: ClassVar[type[Scanner]]
    no_markup: ClassVar[str]

    def parse(self, data: bytes) -> ComponentTree | None:
        return _parse(data, self.syntax)

    def screen(self, data: bytes) -> None:
        _screen(data)

    def same_meaning(self, old: bytes, new: bytes) -> bool:
        return False

    def _outline(self, data: bytes, disregarded: frozenset[int]) -> Outline | None:
        outline, tree = super()._outline(data, disregarded), self.parse(data)
        if outline and tree and (whole := tree.markup.template):
            template = next(function for function in outline.functions if function.node is whole)
            template.is_bare = not (template.cosmetic or tree.behaviour)
            template.cosmetic |= template.is_bare
            first = template.body[0]
            first.kind = "arid" if template.cosmetic else "declaration"
            first.describe, first.show = partial(str, tree.behaviour), str
            # No compiled code stands for the markup's end, so coverage tells only whether the file was loaded.
            first.spot = Spot(whole.end_line, len(tree.text))
        return outline

    def without_effects(self, data: bytes, function: Function) -> Mutation | None:
        return None if isinstance(function.node, Piece) else super().without_effects(data, function)

    def _removal(self, piece: Piece) -> tuple[int, int, str] | None:
        if piece.hole:
            return *piece.hole.place, ""
        assert piece.body
        return None if "<script" in piece.text else (piece.body.start, piece.body.end, self.no_markup)


class Vue(_Component):
    syntax, no_markup = VueScanner, "<template><i /></template>"


class Svelte(_Component):
    syntax, no_markup = SvelteScanner, ""
