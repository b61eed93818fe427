"""Tests, baselines or their settings changed beside the source that they judge."""

from collections.abc import Iterator

from couldfail.change.lineage import lineage
from couldfail.change.roles import Role
from couldfail.change.versions import ChangedFile
from couldfail.core.model import Finding, Level, Location
from couldfail.core.words import some
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.checks.ratchet.shared import digest
from couldfail.languages.tests import TestCase


def find(context: CheckContext) -> Iterator[Finding]:
    change = context.change
    files = change.with_role(Role.CONFIG, Role.BASELINE, Role.TEST)
    if not files or not change.with_role(Role.SOURCE):
        return
    gated = [file for file in files if context.config.ratchet == "strict" and not _only_adds(context, file)]
    first, *others = listed = gated or files
    yield Finding(
        rule="oracle-edited",
        level=Level.WARNING if gated else Level.NOTE,
        path=first.path,
        side="new" if first.new else "old",
        related=[Location(file.path) for file in others],
        message=f"changed beside the source: {some([file.path for file in listed])}",
        subject=digest(*(part for file in listed for part in (file.path, file.data("new")))),
        help="have the oracle's owner accept these edits, or make them in a change of their own"
        if gated
        else None,
        reproduce=context.command("check", "--static") if gated else None,
    )


def _only_adds(context: CheckContext, file: ChangedFile) -> bool:
    """Whether an edit only adds tests. Reporting that would stop every well-tested change."""
    if file.role is Role.CONFIG or not file.new:
        return False
    if not file.old:
        return True
    descents = [d for d in lineage(context.change).descents if d.old.path == file.old.path]
    if file.role is not Role.TEST or not descents:
        return False
    return all(
        d.is_intact or (d.successors and _is_extended(d.old.test, d.successors[0].test)) for d in descents
    )


def _is_extended(old: TestCase, new: TestCase) -> bool:
    kept = {assertion.meaning for assertion in new.assertions}
    return old.literals <= new.literals and all(assertion.meaning in kept for assertion in old.assertions)
