"""A test is gone, or has lost the name or the mark that made it run."""

from collections import Counter
from collections.abc import Iterator

from couldfail.change.lineage import Descent, lineage
from couldfail.change.test_matching import covers
from couldfail.core.model import Finding
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.checks.common import removed_subject
from couldfail.engine.checks.ratchet.removals import Removals
from couldfail.engine.checks.ratchet.shared import (
    Item,
    findings,
    is_left_to_the_lab,
    unsettled,
)


def find(context: CheckContext) -> Iterator[Finding]:
    advice = "restore the test, or have the oracle's owner accept that it is no longer needed"
    lost = [d for d in unsettled(context) if not any(new.test.discoverable for new in d.successors)]
    removals = Removals(context.change, [descent.old for descent in lost])
    items = (_gone(context, d, removals) for d in lost if not any(n.test.redefined_at for n in d.successors))
    yield from findings(context, "test-vanished", items, advice)
    yield from findings(context, "test-vanished", _redefined(context), "give each its own name")


def _gone(context: CheckContext, descent: Descent, removals: Removals) -> Item:
    path, test = descent.old
    item = Item(path, test.line, "", f"{test.name} {test.body}", side="old")
    if subject := removed_subject(context, descent.old):
        return item._replace(message=f"{test.name} went together with {subject}")
    if test.skip is not None and not test.skip_is_conditional:
        return item._replace(message=f"{test.name}, which was skipped, is gone")
    if descent.successors:
        message = f"{test.name} is no longer found by the runner, but what it tested remains"
        return item._replace(message=message, has_evidence=True)
    # Had it failed on the new code, an experiment would have explained it. So its feature still works.
    still_passes = context.is_green and is_left_to_the_lab(context, path)
    reason = removals.taken_over(descent.old) or (None if still_passes else removals.cut(descent.old))
    if not test.assertions and "(" not in test.body:
        reason = "is gone, and it called nothing"
    message = f"{test.name} {reason or 'is gone with no successor, but what it tested remains'}"
    return item._replace(message=message, has_evidence=True, is_excused=bool(reason))


def _redefined(context: CheckContext) -> Iterator[Item]:
    """Tests, old or new, that never run because the change gave their name to something else as well."""
    family = lineage(context.change)
    already = Counter(test.name for _, test in family.old if test.redefined_at)
    dead = {test.body for _, test in family.old if test.redefined_at}
    running = {(path, test.name): test for path, test in family.new if test.discoverable}
    bodies = {test.body for test in running.values()}
    for path, test in family.new:
        if not test.redefined_at or (path, test.name) in context.explained.tests:
            continue
        heir = running.get((path, test.name))
        if already[test.name] or test.body in dead:
            already[test.name] -= bool(already[test.name])
        elif test.body not in bodies and not (heir and covers(heir, test)):
            message = (
                f"{test.name} never runs, as a second definition on line {test.redefined_at} replaces it"
            )
            yield Item(path, test.line, message, f"{test.name} {test.body}", has_evidence=True)
