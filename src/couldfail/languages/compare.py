"""Finds the changed statements of a file by comparing outlines, so that layout and moves do not count."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import lru_cache

from couldfail.languages.base import Function, Outline, Statement

_MOST_REPEATS = 200


@dataclass
class Edits:
    statements: list[Statement] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)
    replaced: dict[Statement, Statement] = field(default_factory=dict)  # new -> old, where one for one
    predecessors: dict[Function, Function] = field(default_factory=dict)
    generated: bool = False


def compare(old: Outline | None, new: Outline, gone: Sequence[Function]) -> Edits:
    """Find what changed between two outlines.

    `gone` are the functions that left any file in the same change, and may have moved to this one.
    """
    edits = Edits(generated=bool(new.generated))
    _compare_bodies(_top_level(old), _top_level(new), edits)
    before = _paired(old.functions if old else [], new.functions)
    moved, namesakes = _indexed(tuple(gone))
    for function in new.functions:
        if function in before and before[function].text == function.text:
            edits.predecessors[function] = before[function]
            continue
        was = before.get(function) or moved.get(_identity(function)) or namesakes.get(function.name)
        has_lost_its_logic = function.is_bare and was and not was.cosmetic
        now = replace(function, cosmetic=False) if has_lost_its_logic else function
        if was:
            edits.predecessors[now] = was
        if not was or not _does_the_same(was, function):
            edits.functions.append(now)
            _compare_bodies(was.body if was else [], function.body, edits)
    edits.statements.sort(key=lambda statement: statement.spot)
    return edits


@lru_cache(maxsize=1)  # every file of a change asks about the same ones
def _indexed(gone: tuple[Function, ...]) -> tuple[dict[tuple[str, ...], Function], dict[str, Function]]:
    return {_identity(function): function for function in gone}, {
        function.name: function for function in gone
    }


def _top_level(outline: Outline | None) -> list[Statement]:
    return [statement for statement in outline.statements if not statement.function] if outline else []


def _paired(old: Sequence[Function], new: Sequence[Function]) -> dict[Function, Function]:
    """Each new function's old namesake. Overloads and handlers share a name, so the most alike pair first."""
    pairs: dict[Function, Function] = {}
    likenesses: list[Callable[[Function], object]] = [lambda f: f.text, _identity, lambda f: None]
    for likeness in likenesses:
        taken, spare = set(pairs.values()), defaultdict(list)
        for function in (function for function in old if function not in taken):
            spare[function.name, likeness(function)].append(function)
        for function in reversed(new) if spare else ():
            if function not in pairs and (alike := spare[function.name, likeness(function)]):
                pairs[function] = alike.pop()
    return pairs


def _identity(function: Function) -> tuple[str, ...]:
    """A key for recognising a moved function: its statements, without logging and the like."""
    return (function.signature, *(statement.key for statement in function.body if statement.kind != "arid"))


def _does_the_same(was: Function, now: Function) -> bool:
    if _identity(was) == _identity(now):
        return True
    return len(was.body) == len(now.body) and was.nameless() == now.nameless() != ""


def _compare_bodies(old: list[Statement], new: list[Statement], edits: Edits) -> None:
    before, after = [s.key for s in old], [s.key for s in new]
    # Matching a statement that is repeated very often takes cubic time, so such a one is matched by place.
    is_repetitive = max(Counter(after).values(), default=0) > _MOST_REPEATS
    for tag, old_start, old_end, start, end in SequenceMatcher(
        None, before, after, is_repetitive
    ).get_opcodes():
        if tag == "replace" and old_end - old_start == end - start:
            pairs = zip(new[start:end], old[old_start:old_end], strict=True)
            edits.replaced.update(differing := {now: was for now, was in pairs if now.key != was.key})
            edits.statements += differing
        elif tag in ("replace", "insert"):
            edits.statements += new[start:end]
