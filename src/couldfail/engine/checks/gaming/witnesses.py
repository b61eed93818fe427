"""Evidence that the gaming rules share."""

from collections.abc import Iterator
from dataclasses import replace

from couldfail.change.files import Change
from couldfail.change.lineage import LocatedTest
from couldfail.change.roles import Role
from couldfail.change.versions import Version
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.runners.base import TestResult
from couldfail.languages import language_of
from couldfail.languages.tampering import Trick


def tests_mentioning(change: Change, words: list[str]) -> Iterator[LocatedTest]:
    """The tests, changed or not, in files that hold any of the words."""
    for path in change.files_containing([word for word in words if word.strip() and "\n" not in word]):
        language, data = language_of(path), change.read("new", path) or b""
        if language and (language.has_inline_tests(data) or change.role(path) is Role.TEST):
            yield from (LocatedTest(path, test) for test in language.tests(data) or [])


def broken_without(context: CheckContext, version: Version, trick: Trick) -> list[TestResult] | None:
    """The passing tests that fail once a trick is taken out. None when that cannot be tried."""
    if not context.is_green or trick.without is None:
        return None
    lab = context.lab
    run = lab.run(replace(lab.whole, patience=lab.patience), edits=[replace(version, data=trick.without)])
    return None if run.unbuilt else [test for test in run.red if test.is_file or lab.suite.passed([test.id])]
