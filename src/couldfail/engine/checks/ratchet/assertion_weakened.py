"""A test of the base still exists, but checks less than it did."""

from collections.abc import Iterator

from couldfail.change.lineage import Descent
from couldfail.core.model import Finding
from couldfail.core.words import clip, count
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.checks.common import removed_subject
from couldfail.engine.checks.ratchet.shared import (
    Item,
    findings,
    is_left_to_the_lab,
    unsettled,
)
from couldfail.languages.tests import Assertion, Strength


def find(context: CheckContext) -> Iterator[Finding]:
    items = [
        item
        for descent in unsettled(context)
        if any(new.test.discoverable for new in descent.successors) and descent.is_weaker
        for item in _items(context, descent)
    ]
    advice = "restore the assertion, or have the oracle's owner accept the weaker one"
    return findings(context, "assertion-weakened", items, advice)


def _can_fail(assertion: Assertion) -> bool:
    return assertion.strength > Strength.NONE and not assertion.swallowed


def _is_gutted(descent: Descent) -> bool:
    """Whether no assertion is left, and nothing new is called that might hold one."""
    names = {name for new in descent.successors for name in new.test.names}
    return not any(map(_can_fail, descent.assertions)) and names <= descent.old.test.names


def _items(context: CheckContext, descent: Descent) -> Iterator[Item]:
    path, heir = descent.successors[0]
    may_warn = not is_left_to_the_lab(context, path)
    for old in descent.old.test.assertions:
        if not (weakening := descent.weakening(old)):
            continue
        how, new = weakening
        was = f"`{clip(old.text, 70)}`"
        if new is None:
            is_gutted = _is_gutted(descent) and not removed_subject(context, descent.old)
            message = f"{heir.name} no longer checks {'anything; it had ' * is_gutted}{was}"
            yield Item(path, heir.line, message, f"{heir.name} {old.meaning}", may_warn and is_gutted)
            continue
        now = f"`{clip(new.text, 70)}`"
        if new.swallowed:
            message = f"in {heir.name}, a failure of {was} would no longer fail the test"
        elif not _can_fail(new):
            message = f"in {heir.name}, {was} became {now}, which cannot fail"
        else:
            message = f"in {heir.name}, {was} was {how}" + f": {now}" * (now != was)
        place = next(placed.path for placed in descent.successors if new in placed.test.assertions)
        content = f"{heir.name} {old.meaning} {new.meaning}"
        yield Item(place, new.line, message, content, may_warn and not _can_fail(new))
    if rows := descent.lost_rows:
        message = f"{heir.name} lost {count(len(rows), 'row')} of its table: {clip(rows[0], 70)}"
        yield Item(path, heir.line, message, " ".join([heir.name, *rows]))
