"""A step that could fail on the base still runs, but its failure no longer counts."""

from collections.abc import Iterator

from couldfail.change.tooling.steps import Entry, Step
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
    yield from _born_masked(comparison)


def _born_masked(comparison: Comparison) -> Iterator[Finding]:
    """A new test gate that could never fail. Beside one that can, it is an optional extra."""
    for key, entry in comparison.new.entries.items():
        before = comparison.old.entries.get(key)
        peers = [e for e in comparison.new.entries.values() if e.is_ci] if entry.is_ci else [entry]
        if not entry.unit.is_main or entry.unit.is_experimental:
            continue
        if any(step.tool.kind == "test" for peer in peers for step in peer.live):
            continue
        known = (
            before.steps
            if before
            else [s for e in comparison.old.entries.values() for s in e.steps if s.mask]
        )
        for step in entry.steps:
            is_new = not any(old.tool.name == step.tool.name for old in known)
            if (
                is_new
                and step.tool.kind == "test"
                and step.mask
                and not (step.mask.never_runs or step.is_opaque)
            ):
                yield _finding(comparison, entry, step, Level.WARNING)


def _finding(comparison: Comparison, entry: Entry, step: Step, level: Level) -> Finding:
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
