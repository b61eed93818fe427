"""Lists the statements and functions that stand within markup.

Each piece of code is a statement, and so is each alternative of a branch. Each handler is a function.
"""

import re
from collections.abc import Iterator

from couldfail.languages.javascript import markup
from couldfail.languages.javascript.markup import Hole, Markup, Piece
from couldfail.languages.trees import Node

# Coverage would place such a statement within the function. The function's own statements speak for it.
_FUNCTIONS = ("arrow_function", "function_expression")


def nodes(found: Markup) -> Iterator[tuple[Node, bool]]:
    """True marks a function."""
    if found.template and found.template.body:
        yield found.template, True
        yield found.template.body, False
    for hole in found.holes:
        if hole.role == "handler":
            yield _handler(hole), True
        yield from ((code, False) for code in hole.code if code.kind not in _FUNCTIONS)
    for arm in (arm for branch in found.branches for arm in markup.arms(branch)):
        if not markup.is_nothing(arm) and arm.kind not in _FUNCTIONS:
            yield arm, False


def _handler(hole: Hole) -> Piece:
    first, last = hole.code[0], hole.code[-1]
    body = first if first is last else Piece(first.tree, (first.start, last.end))
    return Piece(first.tree, hole.place, re.split(r"[.|]", hole.name)[0], body, hole)
