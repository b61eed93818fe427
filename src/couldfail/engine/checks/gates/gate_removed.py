"""A test, lint or type step was removed, switched off or narrowed, and nothing took its place."""

from collections.abc import Iterator

from couldfail.core.model import Finding, Level, Location, Side
from couldfail.engine.checks.gates.comparison import Comparison, LostStep

_COSMETIC = ("ruff format", "black", "isort", "prettier", "cargo fmt", "pydocstyle")


def findings(comparison: Comparison) -> Iterator[Finding]:
    for loss in comparison.losses:
        mask = loss.masked[1].mask if loss.masked else None
        if loss.gap is None or (mask and not mask.never_runs):
            continue
        step, label = loss.step, "CI" if loss.entry.is_ci else loss.entry.unit.label
        heir = next((other for other in loss.others if other.tool.name == step.tool.name), None)
        side: Side = "new"
        if loss.masked and mask:
            place = comparison.blame([*loss.masked[1].route, Location(mask.path, mask.line)])
            message = f"{label} no longer runs {step.shown}: {mask.reason}"
        elif loss.gap and heir:
            heir = next(
                (
                    other
                    for other in loss.others
                    if other in comparison.fresh and other.tool.name == step.tool.name
                ),
                heir,
            )
            place, message = comparison.blame(heir.route), f"{step.shown} was narrowed in {label}: {loss.gap}"
        else:
            place, side = comparison.blame(step.route), "old"
            message = f"{label} no longer runs {step.shown}"
        yield Finding(
            rule="gate-removed",
            level=_level(comparison, loss),
            path=place.path,
            line=place.line,
            side=side,
            subject=step.tool.name,
            message=message,
            help="restore the step, or have the owner of the gate accept its loss",
        )


def _level(comparison: Comparison, loss: LostStep) -> Level:
    may_have_moved = not loss.masked and any(s.is_opaque and s in comparison.fresh for s in loss.others)
    # A helper that CI does not call, and that nobody takes for the tests, guards nothing.
    is_helper = not loss.entry.unit.is_main and loss.step.tool.kind == "test"
    is_minor = loss.step.tool.name in _COSMETIC or loss.entry.unit.is_experimental or is_helper
    return Level.NOTE if may_have_moved or is_minor else Level.WARNING
