"""Finds the changed statements of a file by comparing outlines, so that layout and moves do not count."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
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
    before = _by_name(old.functions if old else [])
    moved, namesakes = _indexed(tuple(gone))
    for name, function in _by_name(new.functions).items():
        if name in before and before[name].text == function.text:
            edits.predecessors[function] = before[name]
            continue
        was = before.get(name) or moved.get(_identity(function)) or namesakes.get(function.name)
        if was:
            edits.predecessors[function] = was
        if not was or _identity(was) != _identity(function):
            edits.functions.append(function)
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


def _by_name(functions: Sequence[Function]) -> dict[tuple[str, int], Function]:
    seen: Counter[str] = Counter()  # overloads, and a property's getter and setter, share a name
    named = {}
    for function in reversed(functions):
        named[function.name, seen[function.name]] = function
        seen[function.name] += 1
    return dict(reversed(named.items()))


def _identity(function: Function) -> tuple[str, ...]:
    """A key for recognising a moved function: its statements, without logging and the like."""
    return (function.signature, *(statement.key for statement in function.body if statement.kind != "arid"))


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
