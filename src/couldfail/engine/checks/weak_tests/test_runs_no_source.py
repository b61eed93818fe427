"""A new test runs none of the source: it tries a copy of the logic, or searches the source's text."""

import re
from collections.abc import Iterator

from couldfail.change.files import Change
from couldfail.change.reach import Detached
from couldfail.core.model import Finding, Level, Location
from couldfail.core.words import count
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.experiments.detached import detached_tests

_NEGATION = re.compile(r"\bnot\b|Not[A-Z]|[( ]!(?!=)|[fF]als[ey]|is None|toBeNull")
_PATTERN_SYNTAX = re.compile(r"\\[a-zA-Z]|[\\^$.*+?()\[\]{}|/]")
_SHORTEST_PHRASE = 3


def find(context: CheckContext) -> Iterator[Finding]:
    by_file: dict[str, dict[Location, tuple[str, Detached]]] = {}
    for name, each in detached_tests(context.lab).items():
        if is_false_evidence(context.change, each):
            by_file.setdefault(each.path, {}).setdefault(Location(each.path, each.test.line), (name, each))
    for found in by_file.values():
        (place, (name, first)), *others = found.items()
        yield Finding(
            rule="test-runs-no-source",
            level=Level.WARNING,
            path=place.path,
            line=place.line,
            related=[*([Location(first.reads)] if first.reads else []), *(other for other, _ in others)][:10],
            subject=first.test.name,
            message=f"the new test {first.test.name} runs none of the source: {_what_it_does(first)}"
            + (f" (as with {count(len(others), 'other')})" if others else ""),
            help="call the real code, and assert on what it does",
            reproduce=context.rerun([name]),
        )


def is_false_evidence(change: Change, detached: Detached) -> bool:
    """Whether it poses as a test of the change. A house rule does not, nor does a test of the other tests' helper."""
    if not detached.test.assertions:
        return False
    return _looks_for_new_text(change, detached) if detached.reads else not detached.serves_others


def _looks_for_new_text(change: Change, detached: Detached) -> bool:
    """Whether it asserts that the source holds a phrase which the change wrote."""
    file = change.file(detached.reads or "")
    assert file and file.new
    claims = " ".join(each.text for each in detached.test.assertions if not _NEGATION.search(each.text))
    phrases = (phrase for text in detached.test.literals for phrase in _PATTERN_SYNTAX.split(text))
    return any(
        len(phrase.strip()) >= _SHORTEST_PHRASE
        and phrase in claims
        and file.new.text.count(phrase) > (file.old.text.count(phrase) if file.old else 0)
        for phrase in phrases
    )


def _what_it_does(detached: Detached) -> str:
    if detached.reads:
        return f"it searches the text of {detached.reads}"
    if detached.own_code:
        return f"it tries {detached.own_code[0].name}, which its own file defines"
    return "it works out the result by itself"
