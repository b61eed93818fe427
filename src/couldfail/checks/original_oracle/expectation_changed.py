"""A base test fails on the new code, and was edited to expect something else just as strictly."""

from collections.abc import Iterator

from couldfail.checks.base import Inquiry
from couldfail.checks.original_oracle import report
from couldfail.checks.original_oracle.losses import Loss, grouped
from couldfail.model import Finding, Level

_ADVICE = 'if the new behaviour is wanted, the tests\' owner can pass --accept expectations --reason "..."'


def findings(inquiry: Inquiry, losses: list[Loss]) -> Iterator[Finding]:
    released = {loss: _released_by(inquiry, loss) for loss in losses}
    for group in grouped(losses, lambda loss: (loss.test.function, released[loss])):
        message = f"fails on the new code as the base had it, and {group[0].fate.what}"
        finding = report.finding(inquiry, group, "expectation-changed", Level.WARNING, message, _ADVICE)
        if criterion := released[group[0]]:
            finding.level, finding.help, finding.accepted = (
                Level.NOTE,
                None,
                f"the criterion {criterion} allows it",
            )
        yield finding


def _released_by(inquiry: Inquiry, loss: Loss) -> str | None:
    place = loss.fate.place
    return inquiry.released_by(loss.test.id) or (inquiry.released_by(place.path) if place else None)
