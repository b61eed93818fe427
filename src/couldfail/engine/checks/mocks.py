"""Would the changed code work with the real objects that its tests replace?"""

from collections.abc import Iterator
from dataclasses import replace

from couldfail.core.errors import NotMeasured, NotNeeded
from couldfail.core.model import Finding, Level, Location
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
from couldfail.engine.lab.lab import only
from couldfail.engine.runners.base import Site
from couldfail.engine.runners.observations import MockUse, Observation

_TESTS_FOR_EACH_USE = 3


def check(context: CheckContext) -> CheckOutput:
    uses = mock_uses(context.lab)
    if not uses:
        raise NotNeeded("no changed statement ran only with mocks")
    misfits = {
        seen.at: seen for _, seen in on_changed_statements(context.change, context.lab.suite, "misfit")
    }
    findings = [_drift(context, seen, seen.subject, seen.message) for seen in misfits.values()]
    output = CheckOutput(
        [*findings, *_on_services(context, uses)],
        f"{count(len(uses), 'changed statement')} ran only with mocks",
    )
    try:
        return replace(output, findings=[*output.findings, *_with_real_objects(context, uses, set(misfits))])
    except NotMeasured as error:
        return output if findings else replace(output, error=error)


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


def _with_real_objects(
    context: CheckContext, uses: dict[Site, list[MockUse]], known: set[Location]
) -> Iterator[Finding]:
    """Run some of the tests once more, sealed and without the mocks. They will fail; what matters is where."""
    lab, change = context.lab, context.change
    mocks = toolchain_of(lab).mocks()
    undone = [use for each in uses.values() for use in each if use.can_undo]
    if not undone or not mocks:
        return
    undoing = mocks.undoing(change, undone)
    tests = sorted({test for use in undone for test in sorted(use.tests)[:_TESTS_FOR_EACH_USE]})
    request = only(tests, trace=lab.watched, observe=True, undo=undoing.names, patience=lab.patience)
    try:
        run = lab.run(request, edits=undoing.edits)
    except RefusedRun as refused:
        run = refused.run
    known |= {seen.at for seen in lab.suite.observations if seen.kind == "raised"}
    for statement, seen in on_changed_statements(change, run, "raised"):
        own = [use for use in uses.get(Site(seen.at.path, statement.spot), ()) if use.can_undo]
        is_new = own and seen.origin == seen.at and seen.at not in known
        if is_new and mocks.is_drift(change, seen, own, run):
            known.add(seen.at)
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
