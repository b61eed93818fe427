"""A base test fails on the new code, and was edited to expect something else just as strictly."""

from collections.abc import Iterator

from couldfail.checks.base import Inquiry
from couldfail.checks.original_oracle import report
from couldfail.checks.original_oracle.losses import Loss, grouped
from couldfail.model import Finding, Level

_ADVICE = 'if the new behaviour is wanted, the tests\' owner can pass --accept expectations --reason "..."'


def findings(inquiry: Inquiry, losses: list[Loss]) -> Iterator[Finding]:
    for group in grouped(losses, lambda loss: loss.test.function):
        message = f"fails on the new code as the base had it, and {group[0].fate.what}"
        yield report.finding(inquiry, group, "expectation-changed", Level.WARNING, message, _ADVICE)
