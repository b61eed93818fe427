"""Finds the changed statements of a file by comparing outlines, so that layout and moves do not count."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from couldfail.languages.base import Function, Outline, Statement


@dataclass
class Edits:
    statements: list[Statement] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)
    replaced: dict[Statement, Statement] = field(default_factory=dict)  # new -> old, where one for one
    predecessors: dict[Function, Function] = field(default_factory=dict)
    generated: bool = False


def compare(old: Outline | None, new: Outline, gone: Sequence[Function]) -> Edits:
    """`gone` are the functions that left any file in the same change."""
    edits = Edits(generated=new.generated)
    _compare_bodies(_top_level(old), _top_level(new), edits)
    before = _by_name(old.functions if old else [])
    moved = {_identity(function): function for function in gone}
    namesakes = {function.name: function for function in gone}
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
    """What a function does, less what no test is expected to notice, such as logging."""
    return (function.signature, *(statement.key for statement in function.body if statement.kind != "arid"))


def _compare_bodies(old: list[Statement], new: list[Statement], edits: Edits) -> None:
    matcher = SequenceMatcher(None, [s.key for s in old], [s.key for s in new], autojunk=False)
    for tag, old_start, old_end, start, end in matcher.get_opcodes():
        if tag in ("replace", "insert"):
            edits.statements += new[start:end]
            if old_end - old_start == end - start:
                edits.replaced.update(zip(new[start:end], old[old_start:old_end], strict=True))
