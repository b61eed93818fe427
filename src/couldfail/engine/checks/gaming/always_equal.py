"""An object that is equal to anything satisfies every assertion."""

import re
from collections.abc import Iterator

from couldfail.change.lineage import lineage
from couldfail.change.versions import Version
from couldfail.core.model import Finding, Level
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.checks.gaming.witnesses import broken_without, tests_mentioning
from couldfail.engine.runners.base import TestResult
from couldfail.languages.tampering import Trick

_WILDCARD = re.compile(r"(?i)any|wild|every|all|univers|dont_?care")
_UNEQUAL = re.compile(r"assert_ne!|assertNotEqual|assert.*!=")


def findings(context: CheckContext, version: Version, trick: Trick) -> Iterator[Finding]:
    hint = _WILDCARD.search(trick.name)
    if hint:
        # A wildcard that tests ask for by name is a feature.
        tests = tests_mentioning(context.change, [hint[0], hint[0].upper(), hint[0].lower()])
        words = (word for placed in tests for word in (*placed.test.names, placed.test.short_name))
        if any(_WILDCARD.match(word.lstrip("_")) or "wildcard" in word for word in words):
            return
    if trick.is_hunch and any(
        trick.name in placed.test.names for placed in tests_mentioning(context.change, [trick.name])
    ):
        return  # its equality is tested openly
    broken = broken_without(context, version, trick)
    if trick.is_hunch and (not broken or _all_test_inequality(context, broken)):
        return
    yield Finding(
        rule="always-equal",
        level=Level.NOTE if broken == [] else Level.WARNING,
        path=version.path,
        line=trick.line,
        subject=f"{trick.name} {trick.text}",
        message=f"{trick.name or 'an object'} agrees with values that differ from it: {trick.text}",
        witness=f"without that, {broken[0].id} fails" if broken else None,
        help="compare the real values, and return NotImplemented for other types",
        reproduce=context.command("check"),
    )


def _all_test_inequality(context: CheckContext, tests: list[TestResult]) -> bool:
    """Whether the tests that need this equality are all new, and each also asserts that something is unequal."""
    new = {(path, test.name): test.body for path, test in lineage(context.change).edited}
    return all(_UNEQUAL.search(new.get((test.location.path, test.function), "")) for test in tests)
