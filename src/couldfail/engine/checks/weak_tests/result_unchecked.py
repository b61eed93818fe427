"""Tests call a changed function, and would take any result of the right type."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from couldfail.change.lineage import LocatedTest, lineage
from couldfail.change.versions import Version
from couldfail.core.model import Finding, Level, Location
from couldfail.core.words import count
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.lab.lab import only
from couldfail.engine.runners.base import Site
from couldfail.languages.base import Function
from couldfail.languages.tampering import tampering_of
from couldfail.languages.tests import Assertion, Strength

MOST_TRIED = 8

# A call that computes the expected value. A conversion does not, nor does a matcher's own name.
_CALL = re.compile(r"\b(?!approx|sorted|list|set|dict|tuple|str|len|contain|include|match|have)[a-z_]\w*\(")
_HAS_NO_ONE_ANSWER = re.compile(
    r"(?i)hash|key|rand|uuid|token|secret|salt|nonce|now|stamp|clock|sample|shuffle"
)


class _Suspect(NamedTuple):
    version: Version  # the function's file
    function: Function
    tests: list[LocatedTest]  # the new and edited tests that name it
    assertion: Assertion  # the first of their assertions about its result


def find(context: CheckContext) -> Iterator[Finding]:
    lab = context.lab
    for version, function, naming, assertion in islice(_suspects(context), MOST_TRIED):
        tampering = tampering_of(version.path)
        watchers = lab.reach(Site(version.path, function.entry)).watchers
        tests = [test.id for test in lab.suite.having("passed") if test.id in watchers]
        if not tests or not tampering or not (wrong := tampering.skewed(version.data, function)):
            continue
        request = only(tests, stop_at_first=True, patience=lab.patience)
        if lab.run(request, edits=[replace(version, data=wrong)]).passed(tests):
            yield Finding(
                rule="result-unchecked",
                level=Level.WARNING,
                path=version.path,
                line=function.line,
                related=[Location(new.path, new.test.line) for new in naming[:5]],
                subject=function.name,
                message=f"no test holds {function.name}() to a value: `{assertion.text}`",
                witness=f"with its result made wrong, the {count(len(tests), 'test')} of it still passed",
                help="compare the result with a value that you worked out apart from the code",
                reproduce=context.command("check"),
            )


def _suspects(context: CheckContext) -> Iterator[_Suspect]:
    """The changed functions whose result the new tests assert on, but never compare with a value."""
    change = context.change
    for path, edits in change.edits.items():
        file = change.file(path)
        if not file or not file.new or not tampering_of(path):
            continue
        for function in edits.functions:
            name = function.name.rpartition(".")[2]
            naming = [
                new for new in lineage(change).edited if new.test.discoverable and name in new.test.names
            ]
            about = [a for new in naming for a in new.test.assertions if f"{name}(" in a.subject]
            if not about or any(map(_has_a_value, about)) or _HAS_NO_ONE_ANSWER.search(name):
                continue
            if not any((new.path, new.test.line) in context.explained.test_lines for new in naming):
                yield _Suspect(file.new, function, naming, about[0])


def _has_a_value(assertion: Assertion) -> bool:
    """Whether it expects something written down, and not merely something, or something computed."""
    return assertion.strength >= Strength.PARTIAL and not _CALL.search(assertion.expected)
