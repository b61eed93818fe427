"""Would the changed code work with the real objects that its tests replace?"""

from collections.abc import Iterator

from couldfail.core.errors import NotMeasured, NotNeeded
from couldfail.core.model import Finding, Level
from couldfail.core.words import clip, count, some
from couldfail.engine.checks.base import CheckContext, CheckOutput
from couldfail.engine.experiments import oracles
from couldfail.engine.experiments.observed import (
    changed_statement,
    is_only_with,
    mock_uses,
    on_changed_statements,
    toolchain_of,
)
from couldfail.engine.lab.confined import RefusedRun
from couldfail.engine.lab.lab import Lab, only
from couldfail.engine.runners.base import Run, Site
from couldfail.engine.runners.observations import Observation
from couldfail.engine.runners.observers import Mocks, MockUse

_TESTS_FOR_EACH_USE = 3


def check(context: CheckContext) -> CheckOutput:
    lab = context.lab
    uses, mocks = mock_uses(lab), toolchain_of(lab).mocks()
    if not uses or not mocks:
        raise NotNeeded("no changed statement ran only with mocks")
    every = [use for each in uses.values() for use in each]
    findings, error = list(_misfits(context, mocks, lab.suite, every)), None
    if undone := [use for use in every if use.can_undo]:
        try:
            run = _run_without(lab, mocks, undone)
            findings += [*_misfits(context, mocks, run, []), *_failures(context, mocks, run, uses)]
        except NotMeasured as why:
            error = None if findings else why
    first_of_line = {(finding.path, finding.line): finding for finding in reversed(findings)}
    summary = f"{count(len(uses), 'changed statement')} ran only with mocks"
    return CheckOutput(
        [*reversed(first_of_line.values()), *_on_services(context, uses)], summary, error=error
    )


def _drift(context: CheckContext, seen: Observation, target: str, witness: str) -> Finding:
    return Finding(
        rule="mock-mismatch",
        level=Level.WARNING,
        path=seen.at.path,
        line=seen.at.line,
        subject=target,
        message=f"this line works with the tests' stand-in for {target}, and not with the real one",
        witness=clip(witness),
        help="use it as the real one allows, and make the stand-in match",
        reproduce=context.command("check"),
    )


def _misfits(context: CheckContext, mocks: Mocks, run: Run, uses: list[MockUse]) -> Iterator[Finding]:
    for seen in mocks.misfits(context.change, run, uses):
        if changed_statement(context.change, seen.at):
            yield _drift(context, seen, seen.subject, seen.message)


def _run_without(lab: Lab, mocks: Mocks, undone: list[MockUse]) -> Run:
    """Run some of the tests once more, sealed and without the mocks. They will fail; what matters is where."""
    undoing = mocks.undoing(lab.change, undone)
    tests = sorted({test for use in undone for test in sorted(use.tests)[:_TESTS_FOR_EACH_USE]})
    request = only(tests, trace=lab.watched, observe=True, undo=undoing.names, patience=lab.patience)
    try:
        return lab.run(request, edits=undoing.edits)
    except RefusedRun as refused:
        return refused.run


def _failures(
    context: CheckContext, mocks: Mocks, run: Run, uses: dict[Site, list[MockUse]]
) -> Iterator[Finding]:
    """The errors that changed statements raise only without their mocks."""
    raised_anyway = {seen.at for seen in context.lab.suite.observations if seen.kind == "raised"}
    for statement, seen in on_changed_statements(context.change, run, "raised"):
        own = [use for use in uses.get(Site(seen.at.path, statement.spot), ()) if use.can_undo]
        is_new = own and seen.origin == seen.at and seen.at not in raised_anyway
        if is_new and mocks.is_drift(context.change, seen, own, run):
            targets = sorted({use.target for use in [use for use in own if use.is_direct] or own})
            yield _drift(context, seen, some(targets), f"without the mock, {seen.text}")


def _on_services(context: CheckContext, uses: dict[Site, list[MockUse]]) -> Iterator[Finding]:
    """No run here can tell what a service really answers, so name what rests on the author's belief about it."""
    new_tests = oracles.new_test_ids(context.lab)
    resting: dict[tuple[str, str], list[MockUse]] = {}
    for site, own in uses.items():
        services = [use for use in own if use.is_service and use.is_direct and use.tests <= new_tests]
        statement = changed_statement(context.change, own[0].at)
        if statement and statement.function and is_only_with(context.lab, site, services):
            resting.setdefault((site.path, f"{statement.function.name}()"), []).extend(services)
    if resting:
        first, *others = (min((use.at for use in each), key=lambda at: at.line) for each in resting.values())
        functions = some([function for _, function in resting])
        targets = some(sorted({use.target for each in resting.values() for use in each}))
        yield Finding(
            rule="service-mocked",
            level=Level.NOTE,
            path=first.path,
            line=first.line,
            related=others,
            subject=functions,
            message=f"{functions} ran only against this change's own mock of an outside service ({targets})",
            help="try it once against the real service, or compare the mock with a recorded answer",
        )
