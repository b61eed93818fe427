"""A base test is gone, or has lost the name or the mark that made it run."""

from collections.abc import Iterator

from couldfail.checks.base import Inquiry
from couldfail.checks.ratchet.shared import Item, findings, removed_subject, unsettled
from couldfail.model import Finding


def find(inquiry: Inquiry) -> Iterator[Finding]:
    advice = "restore the test, or have the oracle's owner accept that it is no longer needed"
    return findings(inquiry, "test-vanished", _items(inquiry), advice)


def _items(inquiry: Inquiry) -> Iterator[Item]:
    for descent in unsettled(inquiry):
        if any(new.test.discoverable for new in descent.successors):
            continue
        path, test = descent.old
        fate = "is no longer found by the runner" if descent.successors else "is gone with no successor"
        never_ran = test.skip is not None and not test.skip_is_conditional
        subject = removed_subject(inquiry, descent.old)
        if subject:
            message = f"{test.name} went together with {subject}"
        elif never_ran:
            message = f"{test.name}, which was skipped, is gone"
        else:
            message = f"{test.name} {fate}, but what it tested remains"
        yield Item(path, test.line, message, f"{test.name} {test.body}", not subject and not never_ran, "old")
