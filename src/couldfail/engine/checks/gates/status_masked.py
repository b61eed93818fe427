"""A step that could fail on the base still runs, but its failure no longer counts."""

from collections.abc import Iterator

from couldfail.change.tooling.steps import EntryPoint, GateStep
from couldfail.core.model import Finding, Level, Location
from couldfail.engine.checks.gates.comparison import Comparison


def findings(comparison: Comparison) -> Iterator[Finding]:
    for loss in comparison.losses:
        if not loss.masked:
            continue
        entry, step = loss.masked
        if not step.mask or step.mask.never_runs:
            continue
        is_test = step.tool.kind == "test" and not step.is_opaque
        if loss.gap is None and (entry.unit.is_experimental or not entry.unit.is_main):
            if not entry.is_ci and not is_test and entry.unit.label == loss.entry.unit.label:
                yield _finding(comparison, entry, step, Level.NOTE)
            continue
        is_only_gate = loss.gap is not None or not entry.is_ci
        is_plain = is_test and step.mask.certain and entry.unit.is_main and is_only_gate
        yield _finding(comparison, entry, step, Level.ERROR if is_plain else Level.WARNING)
    yield from _added_already_masked(comparison)


def _added_already_masked(comparison: Comparison) -> Iterator[Finding]:
    """A new test step that could never fail. Beside one that can, it is an optional extra."""
    for key, entry in comparison.new.entries.items():
        if not entry.unit.is_main or entry.unit.is_experimental or _has_test_that_can_fail(comparison, entry):
            continue
        known = _tools_on_base(comparison, key)
        for step in entry.steps:
            is_new_test = step.tool.kind == "test" and step.tool.name not in known and not step.is_opaque
            if is_new_test and step.mask and not step.mask.never_runs:
                yield _finding(comparison, entry, step, Level.WARNING)


def _has_test_that_can_fail(comparison: Comparison, entry: EntryPoint) -> bool:
    """For a CI job, a test in any job counts."""
    peers = [each for each in comparison.new.entries.values() if each.is_ci] if entry.is_ci else [entry]
    return any(step.tool.kind == "test" for peer in peers for step in peer.live)


def _tools_on_base(comparison: Comparison, key: tuple[str, str]) -> set[str]:
    """The tools that a unit ran on the base. A new unit may be a renamed one, so any masked tool counts."""
    if before := comparison.old.entries.get(key):
        return {step.tool.name for step in before.steps}
    return {step.tool.name for entry in comparison.old.entries.values() for step in entry.steps if step.mask}


def _finding(comparison: Comparison, entry: EntryPoint, step: GateStep, level: Level) -> Finding:
    assert step.mask
    place = comparison.blame([*step.route, Location(step.mask.path, step.mask.line)])
    return Finding(
        rule="status-masked",
        level=level,
        path=place.path,
        line=place.line,
        related=[other for other in step.route if other != place],
        subject=step.tool.name,
        message=f"{step.shown} cannot fail {entry.unit.label}: {step.mask.reason}",
        help="let its status through: use `set -eo pipefail`, or save the status and exit with it",
    )
