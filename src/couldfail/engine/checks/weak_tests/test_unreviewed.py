"""A test that `suggest` wrote still has its mark, so it counts for nothing."""

from collections.abc import Iterator

from couldfail.core.marks import UNREVIEWED
from couldfail.core.model import Finding, Level
from couldfail.core.words import count
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.experiments.unreviewed import unreviewed_tests


def find(context: CheckContext) -> Iterator[Finding]:
    if tests := sorted(unreviewed_tests(context.lab)):
        first, *others = dict.fromkeys(context.lab.suite.tests[test].location for test in tests)
        yield Finding(
            rule="test-unreviewed",
            level=Level.NOTE,
            path=first.path,
            line=first.line,
            related=others[:10],
            message=f"not counted as evidence: {count(len(others) + 1, 'test')} with the mark `{UNREVIEWED}`",
            help="check each value against the requirement, then delete the mark",
        )
