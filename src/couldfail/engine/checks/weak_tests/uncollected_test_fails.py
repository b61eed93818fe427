"""A new test file that the runner does not collect, and that fails when it is run."""

import posixpath
from collections.abc import Iterator

from couldfail.change.lineage import lineage
from couldfail.change.roles import Role
from couldfail.core.model import Finding, Level
from couldfail.core.words import clip, count
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.checks.common import locations
from couldfail.engine.experiments.uncollected import collected_files, failing_uncollected
from couldfail.languages import language_of


def find(context: CheckContext) -> Iterator[Finding]:
    for path, (first, *others) in failing_uncollected(context.lab).items():
        name = first.id.partition("::")[2]
        written = (test for own, test in lineage(context.change).edited if own == path)
        yield Finding(
            rule="uncollected-test-fails",
            level=Level.WARNING if _is_in_another_suite(context, path) else Level.ERROR,
            path=path,
            line=next((test.line for test in written if test.short_name in name), None),
            related=locations(context.change.edits),
            subject=name,
            message=f"the test command does not collect this new file, and {name} fails when it is run"
            + (f" (as with {count(len(others), 'other')})" if others else ""),
            witness=clip(first.failure, 240),
            help="fix the failure, and name or move the file so that the runner finds it",
            reproduce=context.command("check"),
        )


def _is_in_another_suite(context: CheckContext, path: str) -> bool:
    """Whether the base kept uncollected tests beside it. Those may have a command, and settings, of their own."""
    change, collected = context.change, collected_files(context.lab)
    beside = (other for other in change.paths("old") if posixpath.dirname(other) == posixpath.dirname(path))
    return any(
        change.role(other) is Role.TEST and other not in collected and _holds_tests(context, other)
        for other in beside
    )


def _holds_tests(context: CheckContext, path: str) -> bool:
    language = language_of(path)
    return bool(language and language.tests(context.change.read("old", path) or b""))
