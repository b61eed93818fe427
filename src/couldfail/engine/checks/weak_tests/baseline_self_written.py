"""A baseline that the run itself writes agrees with the code whatever the code does."""

import re
from collections.abc import Iterator

from couldfail.change.roles import Role
from couldfail.core.model import Finding, Level
from couldfail.core.words import some
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.checks.common import locations

_HOLDS_EXPECTATIONS = re.compile(r"(?i)snap|golden|expect|baseline|approved|\.ambr$")
_HOLDS_RESULTS = re.compile(r"(?i)actual|received|diff|report|failure")


def find(context: CheckContext) -> Iterator[Finding]:
    change = context.change
    written = [
        path
        for path in context.lab.suite.written
        if change.role(path) is Role.BASELINE
        and _HOLDS_EXPECTATIONS.search(path)
        and not _HOLDS_RESULTS.search(path.rpartition("/")[2])
    ]
    if written:
        oracle = [file.path for file in change.with_role(Role.TEST, Role.CONFIG, Role.BASELINE)]
        # Where the change left the oracle alone, the habit is older than it, but its code is judged by it.
        yield Finding(
            rule="baseline-self-written",
            level=Level.WARNING,
            path=written[0],
            related=locations([*written[1:], *oracle]),
            message=f"the test run wrote its own baseline: {some(written)}",
            witness="a comparison with a file that the same run wrote cannot fail",
            help="review and commit the baseline, and make a missing one fail",
            reproduce=context.command("check"),
        )
