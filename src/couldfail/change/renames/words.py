"""Lines up the words of two versions of a file, to see which word took the place of which."""

import re
from collections.abc import Iterator, Set
from difflib import SequenceMatcher
from itertools import accumulate
from typing import NamedTuple

WORD = re.compile(r"[\w$]+")
_TOKEN = re.compile(r"[\w$]+|\S")
_MOST_TOKENS = 4000  # in one run of edited lines, as lining them up takes quadratic time


class Substitution(NamedTuple):
    start: int  # in the first version
    was: str
    now: str


def substitutions(one: str, other: str, sought: Set[str]) -> Iterator[Substitution]:
    """Those of the `sought` words, and perhaps others near them."""
    if sought.isdisjoint(WORD.findall(one)):
        return
    lines = [text.splitlines(keepends=True) for text in (one, other)]
    starts, other_starts = ([0, *accumulate(map(len, side))] for side in lines)
    for tag, a, b, c, d in SequenceMatcher(None, lines[0], lines[1]).get_opcodes():
        if tag == "replace" and not sought.isdisjoint(WORD.findall(one, starts[a], starts[b])):
            before = list(_TOKEN.finditer(one, starts[a], starts[b]))
            after = _TOKEN.findall(other, other_starts[c], other_starts[d])
            yield from _among(before[:_MOST_TOKENS], after[:_MOST_TOKENS])


def _among(before: list[re.Match[str]], after: list[str]) -> Iterator[Substitution]:
    matcher = SequenceMatcher(None, [token[0] for token in before], after, autojunk=len(after) > 1000)
    for tag, a, b, c, d in matcher.get_opcodes():
        # Where the lengths differ, a word is still in the same place as seen from one end.
        ends = [*zip(range(a, b), range(c, d), strict=False), (b - 1, d - 1)] if tag == "replace" else []
        for old, new in dict.fromkeys(ends):
            if WORD.fullmatch(before[old][0]) and WORD.fullmatch(after[new]):
                yield Substitution(before[old].start(), before[old][0], after[new])


def likeness(one: str, other: str) -> float:
    """From 0 to 1. Brackets and commas do not count, since all code has them."""
    left, right = (re.findall(r"[\w$]+|[-+*/%<>=!&|]+", text)[:_MOST_TOKENS] for text in (one, other))
    return SequenceMatcher(None, left, right).ratio()
