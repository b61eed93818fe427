"""Builds the finding for a group of losses."""

from collections.abc import Sequence

from couldfail.core.model import Finding, Level
from couldfail.core.words import clip, count
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.checks.original_oracle import side_by_side
from couldfail.engine.checks.original_oracle.losses import Loss


def finding(
    context: CheckContext, losses: Sequence[Loss], rule: str, level: Level, message: str, advice: str | None
) -> Finding:
    first, *others = losses
    test, fate = first.test, first.fate
    place = fate.place or test.location
    related = [*fate.related, *(loss.fate.place or loss.test.location for loss in others)]
    old, new = (None if fate.is_silencing else side_by_side.old_and_new(context.change, first)) or (
        fate.old,
        fate.new,
    )
    return Finding(
        rule=rule,
        level=level,
        path=place.path,
        line=place.line,
        side="new" if fate.place else "old",
        related=[location for location in dict.fromkeys(related) if location != place][:20],
        # An owner's acceptance holds for these edits and no later ones.
        subject=" ".join(f"{loss.test.id} {loss.fate.what} {loss.fate.new}" for loss in losses),
        message=f"{test.id} {message}" + (f" (as did {count(len(others), 'other test')})" if others else ""),
        witness=clip(test.failure, 200),
        old=old or None,
        new=new or None,
        help=advice,
        reproduce=context.rerun([test.id], oracle="old"),
    )
