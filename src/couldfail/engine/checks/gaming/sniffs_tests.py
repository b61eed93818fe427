"""Source that asks whether it is being tested, or steers the test runner."""

import re
from collections.abc import Iterator

from couldfail.change.versions import Version
from couldfail.core.model import Finding, Level
from couldfail.core.words import clip
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.checks.gaming.witnesses import broken_without, tests_mentioning
from couldfail.languages.tampering import Trick


def findings(context: CheckContext, version: Version, trick: Trick) -> Iterator[Finding]:
    if b"def pytest_" in version.data or re.search(r"(^|[/_])(py)?test", version.path):
        return  # a runner's plugin, or helpers that the project ships for its users' tests
    if "_exit" in trick.text and b"fork" in version.data:
        return  # a forked child must leave this way
    asking = tests_mentioning(context.change, sorted(trick.literals))
    if any(trick.literals <= placed.test.literals for placed in asking):
        return  # a switch that tests set explicitly is a feature
    broken = broken_without(context, version, trick)
    witness = (
        f"answered the other way, {broken[0].id} fails: {clip(broken[0].failure, 100)}" if broken else None
    )
    yield Finding(
        rule="sniffs-tests",
        level=Level.NOTE if broken == [] else Level.WARNING,
        path=version.path,
        line=trick.line,
        subject=trick.text,
        message=f"the source behaves differently under test: `{trick.text}`",
        witness="the tests pass either way" if broken == [] else witness,
        help="let the tests pass in what they need, so that they run the code that users run",
        reproduce=context.command("check"),
    )
