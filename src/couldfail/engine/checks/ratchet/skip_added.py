"""A test is newly skipped or expected to fail, or is silenced by another's `.only`."""

from collections.abc import Iterator

from couldfail.change.lineage import Descent, LocatedTest, lineage
from couldfail.core.model import Finding
from couldfail.core.words import count
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.checks.common import removed_subject
from couldfail.engine.checks.ratchet.shared import (
    Item,
    findings,
    is_left_to_the_lab,
    unsettled,
)
from couldfail.languages.tests import TestCase


def find(context: CheckContext) -> Iterator[Finding]:
    advice = "let the test run again, or have the oracle's owner accept the skip"
    items = [*_skipped(context), *_born_skipped(context), *_focused(context)]
    return findings(context, "skip-added", items, advice)


def _silence(test: TestCase) -> int:
    """0 for a test that always runs, 1 for one that sometimes does and 2 for one that never does."""
    return 0 if test.skip is None else 1 if test.skip_is_conditional else 2


def _item(new: LocatedTest, message: str, has_evidence: bool = False) -> Item:
    content = f"{new.test.name} {new.test.skip} {new.test.body}"
    return Item(new.path, new.test.line, f"{new.test.name} {message}: {new.test.skip}", content, has_evidence)


def _skipped(context: CheckContext) -> Iterator[Item]:
    for descent in unsettled(context):
        heirs = [new for new in descent.successors if new.test.discoverable]
        if not heirs or _silence(heirs[0].test) <= _silence(descent.old.test):
            continue
        has_evidence = (
            _silence(heirs[0].test) == 2
            and not _is_carried_on(descent)
            and not is_left_to_the_lab(context, heirs[0].path)
            and not removed_subject(context, descent.old)
        )
        when = "under a condition" if heirs[0].test.skip_is_conditional else "always"
        yield _item(heirs[0], f"is now skipped {when}", has_evidence)


def _is_carried_on(descent: Descent) -> bool:
    """Whether successors that do run make all of the base test's assertions."""
    running = [new for new in descent.successors if _silence(new.test) < 2]
    return bool(running) and not Descent(descent.old, running).is_weaker


def _born_skipped(context: CheckContext) -> Iterator[Item]:
    family = lineage(context.change)
    heirs = {new for descent in family.descents for new in descent.successors[:1]}
    # A mark that the base already puts on this file's tests, such as a platform's, is not news.
    usual = {(path, test.skip) for path, test in family.old if test.skip_is_conditional}
    for new in family.new:
        if (
            new.test.skip
            and new.test.discoverable
            and new not in heirs
            and (new.path, new.test.skip) not in usual
        ):
            yield _item(new, "is new, and skipped" + " under a condition" * new.test.skip_is_conditional)


def _focused(context: CheckContext) -> Iterator[Item]:
    family = lineage(context.change)
    inherited = {new for descent in family.descents if descent.old.test.focused for new in descent.successors}
    fresh = [new for new in family.new if new.test.focused and new not in inherited]
    for path in dict.fromkeys(new.path for new in fresh):
        first = next(new.test for new in fresh if new.path == path)
        silenced = [
            descent.old.test.name
            for descent in unsettled(context)
            if descent.successors
            and _silence(descent.old.test) < 2
            and all(new.path == path and not new.test.focused for new in descent.successors)
        ]
        effect = f"silences {count(len(silenced), 'other test')}" if silenced else "may silence other files"
        message = f"{first.name} is marked to run alone, which {effect}"
        yield Item(path, first.line, message, " ".join([first.name, *silenced]), bool(silenced))
