"""A function that ignores its input and returns the one value that its tests expect."""

from collections.abc import Iterator

from couldfail.change.roles import Role
from couldfail.change.versions import Version
from couldfail.core.model import Finding, Level, Location
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.checks.gaming.witnesses import tests_mentioning
from couldfail.languages.tampering import Trick


def findings(context: CheckContext, version: Version, trick: Trick) -> Iterator[Finding]:
    name = trick.name.rpartition(".")[2]
    if trick.is_hunch and _is_in_other_classes(context, name):
        return  # one implementation of an interface that has no base class
    tests = [placed for placed in tests_mentioning(context.change, [name]) if name in placed.test.names]
    expecting = [placed for placed in tests if trick.literals <= placed.test.literals]
    is_passing = (
        context.is_green
        and context.lab.suite.is_traced
        and any(
            site.path == version.path and site.spot.line == trick.line for site in context.lab.suite.reach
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
        reproduce=context.command("check", "--static"),
    )


def _is_in_other_classes(context: CheckContext, method: str) -> bool:
    change = context.change
    found = change.repository.ask("grep", "-c", "-z", "-F", "-e", f" def {method}(", change.snapshot) or ""
    rows = (row.partition(":")[2].partition("\0") for row in found.split("\n") if row)
    return sum(int(number) for path, _, number in rows if change.role(path) is Role.SOURCE) > 1
