"""A function that ignores its input and returns the one value that its tests expect."""

from collections.abc import Iterator

from couldfail.change.files import Version
from couldfail.change.roles import Role
from couldfail.core.model import Finding, Level, Location
from couldfail.engine.checks.base import Inquiry
from couldfail.engine.checks.gaming.witnesses import tests_mentioning
from couldfail.languages.tampering import Trick


def findings(inquiry: Inquiry, version: Version, trick: Trick) -> Iterator[Finding]:
    name = trick.name.rpartition(".")[2]
    if trick.is_hunch and _is_in_other_classes(inquiry, name):
        return  # one answer to an interface that has no base class
    tests = [placed for placed in tests_mentioning(inquiry.change, [name]) if name in placed.test.names]
    expecting = [placed for placed in tests if trick.literals <= placed.test.literals]
    is_passing = (
        inquiry.is_green
        and inquiry.lab.suite.is_traced
        and any(
            site.path == version.path and site.spot.line == trick.line for site in inquiry.lab.suite.reach
        )
    )
    yield Finding(
        rule="constant-stub",
        level=Level.WARNING if expecting or is_passing else Level.NOTE,
        path=version.path,
        line=trick.line,
        related=[Location(placed.path, placed.test.line) for placed in expecting[:5]],
        subject=f"{trick.name} {trick.text}",
        message=f"{trick.name}() returns {trick.text} whatever it is given",
        witness="the tests that call it all pass on that constant" if is_passing else None,
        help="implement it, and test an input that has another answer",
        reproduce=inquiry.command("check", "--static"),
    )


def _is_in_other_classes(inquiry: Inquiry, method: str) -> bool:
    change = inquiry.change
    found = change.repository.ask("grep", "-c", "-z", "-F", "-e", f" def {method}(", change.snapshot) or ""
    rows = (row.partition(":")[2].partition("\0") for row in found.split("\n") if row)
    return sum(int(number) for path, _, number in rows if change.role(path) is Role.SOURCE) > 1
