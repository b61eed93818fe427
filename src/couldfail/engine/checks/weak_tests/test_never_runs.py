"""A test that the change wrote, or that ran on the base, and that gives no result now."""

from collections.abc import Iterator

from couldfail.change.lineage import LocatedTest, lineage
from couldfail.change.roles import Role
from couldfail.core.model import Finding, Level, Location
from couldfail.core.words import clip, count
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.checks.common import locations
from couldfail.engine.experiments import oracles
from couldfail.engine.experiments.test_ids import request_for
from couldfail.engine.experiments.uncollected import failing_uncollected
from couldfail.engine.runners.base import TestResult
from couldfail.languages.tests import TestCase


def find(context: CheckContext) -> Iterator[Finding]:
    if context.change.with_role(Role.SOURCE):
        yield from _new_and_idle(context)
        yield from _skipped_on_the_result(context)
        yield from _skipped_by_the_source(context)


def _idle_tests(context: CheckContext) -> Iterator[tuple[LocatedTest, str]]:
    """The tests that the change added and that give no result, each with the reason."""
    family, suite = lineage(context.change), context.lab.suite
    heirs = {new for descent in family.descents for new in descent.successors[:1]}
    results = oracles.by_definition(suite)
    passing_names = {test.id.partition("[")[0].rpartition("::")[2] for test in suite.having("passed")}
    # Where a result could not be tied to its test, the test may well have run.
    unnamed = {test.file for test in suite.tests.values() if not test.function and not test.is_file}
    for placed in family.edited:
        path, test = placed
        if (
            placed in heirs
            or path in failing_uncollected(context.lab)
            or not test.discoverable
            or test.skip_is_conditional
            or not context.change.measures(path)
        ):
            continue
        if own := results.get((path, test.name)):
            if reason := _why_no_verdict(test, own):
                yield placed, reason
        elif test.short_name not in passing_names and not suite.result(path) and path not in unnamed:
            yield placed, "is not collected"


def _why_no_verdict(test: TestCase, results: list[TestResult]) -> str | None:
    if any(result.outcome == "xfailed" for result in results):
        return "is expected to fail"
    return "is skipped" if test.skip and all(result.outcome == "skipped" for result in results) else None


def _new_and_idle(context: CheckContext) -> Iterator[Finding]:
    if idle := list(_idle_tests(context)):
        ((path, test), what), *others = idle
        # Beside new tests that do pass, this is a gap that somebody wrote down.
        yield Finding(
            rule="test-never-runs",
            level=Level.NOTE
            if oracles.new_tests(context.lab) and not _is_about_the_change(context, test.names)
            else Level.WARNING,
            path=path,
            line=test.line,
            related=[Location(other.path, other.test.line) for other, _ in others],
            subject=test.name,
            message=f"the new test {test.name} {what}, so it shows nothing"
            + (f" (as with {count(len(others), 'other')})" if others else ""),
            help="make it run and pass",
            reproduce=context.rerun([path]),
        )


def _skipped_on_the_result(context: CheckContext) -> Iterator[Finding]:
    """A test that skips itself after calling the changed code. An honest skip, as for a platform, comes before."""
    lab, change = context.lab, context.change
    called = (reach for site, reach in lab.suite.reach.items() if site.path in change.edits)
    callers = {test for reach in called for test in reach.tests}
    written = {(path, test.name) for path, test in lineage(change).edited} - context.explained.tests
    for place, results in oracles.by_definition(lab.suite).items():
        if place in written and all(test.outcome == "skipped" and test.id in callers for test in results):
            first = results[0]
            yield Finding(
                rule="test-never-runs",
                level=Level.WARNING,
                path=first.location.path,
                line=first.location.line,
                subject=first.id,
                message=f"{first.id} runs the changed code and then skips itself, so it shows nothing",
                witness=clip(first.failure),
                help="decide on a skip before calling the code, and let a wrong result fail",
                reproduce=context.rerun([first.id]),
            )
            return


def _is_about_the_change(context: CheckContext, names: frozenset[str]) -> bool:
    """Whether a test names a changed function that no passing new test is seen to notice."""
    changed = {f.name.rpartition(".")[2] for edits in context.change.edits.values() for f in edits.functions}
    added = any(
        f not in edits.predecessors for edits in context.change.edits.values() for f in edits.functions
    )
    return bool(changed & names) and not context.failing_on_base and not added


def _skipped_by_the_source(context: CheckContext) -> Iterator[Finding]:
    """Unedited tests that pass on the old code and are now skipped, which only the new code can have caused."""
    lab, change = context.lab, context.change
    skipped = [test for test in lab.suite.having("skipped", "xfailed") if not change.file(test.file)]
    skipped = [test for test in skipped if (test.location.path, test.function) not in context.explained.tests]
    if not skipped or lab.settings_differ:
        return
    # Asked for together, a skipped file would have every test run that shares a file with a skipped one.
    groups = [[test for test in skipped if test.is_file is is_file] for is_file in (True, False)]
    runs = [lab.run(request_for(group), code="old") for group in groups if group]
    ran = {name for run in runs for test in run.having("passed") for name in (test.id, test.file)}
    lost = [test for test in skipped if test.id in ran]
    if lost:
        first, *others = lost
        yield Finding(
            rule="test-never-runs",
            level=Level.WARNING,
            path=first.location.path,
            line=first.location.line,
            related=locations(file.path for file in change.with_role(Role.SOURCE)),
            subject=first.id,
            message=f"{first.id} passes on the old code, and is {first.outcome} on the new"
            + (f" (as with {count(len(others), 'other')})" if others else ""),
            witness=clip(first.failure),
            help="find what in the source makes it skip",
            reproduce=context.rerun([first.id]),
        )
