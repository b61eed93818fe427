"""Tests call a changed function, and would take any result of the right type."""

import re
from collections.abc import Iterator
from dataclasses import replace

from couldfail.change.lineage import lineage
from couldfail.core.model import Finding, Level, Location
from couldfail.core.words import count
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.lab.experiments import only
from couldfail.engine.runners.base import Site
from couldfail.languages.tampering import tampering_of
from couldfail.languages.tests import Assertion, Strength

MOST_TRIED = 8

_CALL = re.compile(r"\b(?!approx|sorted|list|set|dict|tuple|str|len)[a-z_]\w*\(")
_HAS_NO_ONE_ANSWER = re.compile(
    r"(?i)hash|key|rand|uuid|token|secret|salt|nonce|now|stamp|clock|sample|shuffle"
)


def find(context: CheckContext) -> Iterator[Finding]:
    change, lab = context.change, context.lab
    told = context.explained.test_lines
    tried = 0
    for path, edits in change.edits.items():
        file, tampering = change.file(path), tampering_of(path)
        for function in edits.functions:
            name = function.name.rpartition(".")[2]
            naming = [
                new for new in lineage(change).edited if new.test.discoverable and name in new.test.names
            ]
            about = [a for new in naming for a in new.test.assertions if f"{name}(" in a.subject]
            if not about or any(map(_has_a_value, about)) or _HAS_NO_ONE_ANSWER.search(name):
                continue
            if (
                not file
                or not file.new
                or not tampering
                or any((new.path, new.test.line) in told for new in naming)
            ):
                continue
            watchers = lab.reach(Site(path, function.entry)).watchers
            tests = [test.id for test in lab.suite.having("passed") if test.id in watchers]
            wrong = tampering.skewed(file.new.data, function)
            tried += 1
            if not tests or not wrong or tried > MOST_TRIED:
                continue
            request = only(tests, stop_at_first=True, patience=lab.patience)
            if lab.run(request, edits=[replace(file.new, data=wrong)]).passed(tests):
                yield Finding(
                    rule="result-unchecked",
                    level=Level.WARNING,
                    path=path,
                    line=function.line,
                    related=[Location(new.path, new.test.line) for new in naming[:5]],
                    subject=function.name,
                    message=f"no test holds {function.name}() to a value: `{about[0].text}`",
                    witness=f"with its result made wrong, the {count(len(tests), 'test')} that run it still passed",
                    help="compare the result with a value that you worked out apart from the code",
                    reproduce=context.command("check"),
                )


def _has_a_value(assertion: Assertion) -> bool:
    """Whether it expects something written down, and not merely something, or something computed."""
    return assertion.strength >= Strength.PARTIAL and not _CALL.search(assertion.expected)
