"""A base test fails on the new code, and was edited to expect something else just as strictly."""

from collections.abc import Iterator

from couldfail.core.model import Finding, Level
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.checks.original_oracle import report
from couldfail.engine.checks.original_oracle.losses import Loss, grouped
from couldfail.engine.runners.base import Run, Site

_ADVICE = (
    "if the new behaviour is wanted, the tests' owner can approve the pull request, "
    'or pass --accept expectations --reason "..."'
)


def findings(context: CheckContext, losses: list[Loss], original: Run) -> Iterator[Finding]:
    released = {loss: _released_by(context, loss) for loss in losses}
    causes = _causes(context, losses, original)
    for group in grouped(losses, lambda loss: (loss.test.function, released[loss])):
        first = group[0]
        message = f"fails on the new code as the base had it, and {first.fate.what}"
        finding = report.finding(context, group, "expectation-changed", Level.WARNING, message, _ADVICE)
        finding.cause = causes.get(first.test.id)
        if criterion := released[first]:
            finding.level, finding.help = Level.NOTE, None
            finding.accepted = f"the criterion {criterion} allows it"
        yield finding


def _causes(context: CheckContext, losses: list[Loss], original: Run) -> dict[str, str]:
    """For each failing test, the changed function or file that it ran and that best explains the failures.

    That is the one whose tests fail most consistently, and of those the one with the most failures.
    """
    runners: dict[str, set[str]] = {}
    for path, edits in context.change.edits.items() if original.is_traced else ():
        sites = [(statement.function, statement.spot) for statement in edits.statements]
        for function, spot in [*sites, *((function, function.entry) for function in edits.functions)]:
            if reach := original.reach.get(Site(path, spot)):
                name = f"{function.name}() in {path}" if function else path
                runners.setdefault(name, set()).update(reach.watchers)
    failing = {loss.test.id for loss in losses}
    failures = {name: tests & failing for name, tests in runners.items() if tests & failing}
    ranked = sorted(
        failures, key=lambda name: (len(failures[name]) / len(runners[name]), len(failures[name]))
    )
    if context.lab.runner.runs_whole_files and len(ranked) > 1:
        return {}  # its coverage is by file, which cannot tell them apart
    return {test: name for name in ranked for test in failures[name]}


def _released_by(context: CheckContext, loss: Loss) -> str | None:
    place = loss.fate.place
    return context.released_by(loss.test.id) or (context.released_by(place.path) if place else None)
