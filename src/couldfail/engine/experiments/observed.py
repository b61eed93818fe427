"""What the suite's run showed on the changed statements, besides which tests ran them."""

from collections.abc import Iterator

from couldfail.change.files import Change
from couldfail.core.model import Location
from couldfail.engine.experiments.base import experiment
from couldfail.engine.lab.lab import Lab
from couldfail.engine.runners import registry
from couldfail.engine.runners.base import Run, Site
from couldfail.engine.runners.observations import Kind, Observation
from couldfail.engine.runners.observers import MockUse
from couldfail.engine.runners.toolchain import Toolchain
from couldfail.languages.base import Statement


def toolchain_of(lab: Lab) -> Toolchain:
    return registry.TOOLCHAINS[lab.runner.environment().ecosystem]


def changed_statement(change: Change, at: Location, column: int | None = None) -> Statement | None:
    """The innermost statement at a place, if the change added or edited it."""
    edits, file = change.edits.get(at.path), change.file(at.path)
    outline = file.measurable.outline(file.data("new")) if edits and file and file.measurable else None
    around = [
        statement.spot
        for statement in (outline.statements if outline else ())
        if statement.line <= at.line <= statement.end_line
        and (column is None or statement.spot <= (at.line, column))
    ]
    return (
        next((each for each in edits.statements if each.spot == max(around)), None)
        if edits and around
        else None
    )


def on_changed_statements(change: Change, run: Run, kind: Kind) -> Iterator[tuple[Statement, Observation]]:
    statements: dict[tuple[Location, int | None], Statement | None] = {}
    for seen in (each for each in run.observations if each.kind == kind):
        if (place := (seen.at, seen.column)) not in statements:
            statements[place] = changed_statement(change, *place)
        if statement := statements[place]:
            yield statement, seen


@experiment
def mock_uses(lab: Lab) -> dict[Site, list[MockUse]]:
    """The stand-ins of each changed statement that no test ran without one."""
    mocks = toolchain_of(lab).mocks()
    by_place: dict[Location, list[MockUse]] = {}
    for use in mocks.uses(lab.change, lab.suite) if mocks else ():
        by_place.setdefault(use.at, []).append(use)
    found: dict[Site, list[MockUse]] = {}
    for at, uses in by_place.items():
        if statement := changed_statement(lab.change, at):
            found.setdefault(Site(at.path, statement.spot), []).extend(uses)
    return {site: uses for site, uses in found.items() if is_only_with(lab, site, uses)}


def is_only_with(lab: Lab, site: Site, uses: list[MockUse]) -> bool:
    """Whether every test that ran a statement had one of these stand-ins."""
    reach = lab.reach(site)
    return bool(reach.watchers) and reach.watchers <= {test for use in uses for test in use.tests}


@experiment
def doubted(lab: Lab) -> frozenset[Site]:
    """The changed statements that ran, and yet were not shown to work: they raised, or met only mocks."""
    raised = on_changed_statements(lab.change, lab.suite, "raised")
    mocked = (site for site, uses in mock_uses(lab).items() if any(use.is_direct for use in uses))
    return frozenset([*mocked, *(Site(seen.at.path, statement.spot) for statement, seen in raised)])
