"""Tells new behaviour from a refactor, for a change whose new tests all pass on the old code.

A refactor moves code or trades one construct for another. New behaviour shows as code that is only added, as a new
`raise` that can be removed unnoticed, or as an altered operator or constant that can be put back unnoticed.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.core.model import Side
from couldfail.core.words import clip
from couldfail.engine.experiments.coverage import Coverage
from couldfail.engine.lab.lab import Lab, only
from couldfail.engine.mutation.engine import MutationEngine
from couldfail.engine.mutation.plan import Mutant, is_hand_written
from couldfail.engine.runners.base import Site
from couldfail.languages.base import Statement
from couldfail.languages.effects import is_incidental, split_words

# What moving code about neither adds nor removes: literals, calls, attributes, operators and some keywords.
_TOKEN = re.compile(
    r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|\b(?:if|and|or|for|while|except|catch|raise|throw)\b|\b\d[\w.]*"""
    r"|[\w$]+(?=\()|(?<=\.)[\w$]+|&&|\|\||[=!]==?|[<>]=|[-+/%](?!>)"
)
_ONLY_FOR_TYPES = re.compile(r"assert\b|.*\bcast\(")
_RAISES = re.compile(r"(raise|throw)\b")
_SHORTCUT = re.compile(r"(if|else if|return|continue|break)\b")


class Sign(NamedTuple):
    """A changed statement that shows new behaviour."""

    path: str
    statement: Statement
    why: str
    mutant: Mutant | None = None  # the survivor that this rests on


def untested_sign(
    lab: Lab, engine: MutationEngine, coverage: Coverage, passing: frozenset[str]
) -> Sign | None:
    """A sign that the change is no refactor, in code whose tests all pass without the change.

    `passing` holds the new tests, which are known to pass on the old code."""
    for sign in signs(lab.change, engine.mutants, coverage):
        function = sign.statement.function
        site = Site(sign.path, function.entry if function else sign.statement.spot)
        tests = engine.selector.in_suite_order(coverage.at(site).watchers)
        if passing.isdisjoint(tests):
            continue
        if sign.mutant and not engine.confirm(sign.mutant, widely=False):
            continue
        return sign if _pass_on_old_code(lab, [test for test in tests if test not in passing]) else None
    return None


def _pass_on_old_code(lab: Lab, tests: list[str]) -> bool:
    """Whether these older tests pass on the old code too. One may be the test that the change made green."""
    older = [t for t in tests if lab.suite.tests[t].outcome == "passed"]
    if not older:
        return True
    run = lab.run(only(older, stop_at_first=True, patience=lab.patience), code="old")
    return run.passed(older) and not run.blocked


def signs(change: Change, mutants: Sequence[Mutant], coverage: Coverage) -> Iterator[Sign]:
    gained, lost = _traded(change)
    survivors = {
        m.site: m
        for m in mutants
        if m.outcome == "survived" and m.mutation.operator not in ("empty", "effects", "declaration")
    }
    for path, statement in _written_afresh(change):
        site, code = Site(path, statement.spot), statement.code
        mutant, own = survivors.get(site), gained.intersection(_tokens(statement))
        # A shortcut that the tests take and check gives the old results, only sooner.
        is_shortcut = _SHORTCUT.match(code) and statement not in change.edits[path].replaced
        is_checked = not mutant and coverage.at(site).watchers
        if mutant and _restores_old_behaviour(mutant, statement, own):
            yield Sign(path, statement, f"can have {mutant.mutation.description}, and no test fails", mutant)
        elif not lost and _does_something(own, code) and not (is_shortcut and is_checked):
            yield Sign(path, statement, f"adds `{clip(code, 80)}`, and the change takes nothing away")


def _traded(change: Change) -> tuple[set[str], set[str]]:
    """The tokens that the source gained and lost, less the names that it newly defines or no longer does."""
    before, after = (
        Counter(t for s in _statements(change, side) for t in _tokens(s)) for side in ("old", "new")
    )
    renamed = _defined(change, "old") ^ _defined(change, "new")
    return (after - before).keys() - renamed, (before - after).keys() - renamed


def _written_afresh(change: Change) -> Iterator[tuple[str, Statement]]:
    """The changed statements, less those that only moved and those about logging, metrics or a cache."""
    known = {statement.code for statement in _statements(change, "old")}
    for path, edits in change.edits.items():
        for statement in edits.statements if is_hand_written(change, path) else ():
            if statement.code not in known and not is_incidental(split_words(statement.code)):
                yield path, statement


def _restores_old_behaviour(mutant: Mutant, statement: Statement, gained: set[str]) -> bool:
    if mutant.mutation.operator == "undo":
        return " None" not in mutant.mutation.description  # `== None` made `is None`
    return (
        mutant.mutation.operator == "remove"
        and bool(gained & {"raise", "throw"})
        and bool(_RAISES.match(statement.code))
    )


def _does_something(tokens: set[str], code: str) -> bool:
    """Whether the gained tokens amount to more than reading an attribute."""
    return any(not token.isidentifier() or f".{token}" not in code or f"{token}(" in code for token in tokens)


def _statements(change: Change, side: Side) -> list[Statement]:
    outlines = (file.outline(side) for file in change.with_role(Role.SOURCE))
    return [statement for outline in outlines if outline for statement in outline.statements]


def _defined(change: Change, side: Side) -> set[str]:
    files = change.with_role(Role.SOURCE)
    return {name for file in files if file.language for name in file.language.defined_names(file.data(side))}


def _tokens(statement: Statement) -> list[str]:
    if statement.kind not in ("logic", "error") or _ONLY_FOR_TYPES.match(statement.code):
        return []
    return [token for token in _TOKEN.findall(statement.code) if " " not in token]  # a phrase is a message
