"""Whether passing runs reached every test that a change can affect."""

import re
from collections.abc import Iterator, Sequence

from couldfail.agents.claims.changes import is_within
from couldfail.agents.claims.facts import TestRun
from couldfail.agents.record.packages import PackageMap, RunScope
from couldfail.change.roles import Role, role_of
from couldfail.core.config import Config
from couldfail.core.ecosystems import of_file
from couldfail.system import quick_git

_NAMED_LIKE_A_TEST = re.compile(r"(?i)test|spec")
_SUPPORT = ("conftest.py", "__init__.py")


def reach_all(runs: Sequence[TestRun], changed: Sequence[str], packages: PackageMap) -> bool:
    """In doubt, False: that costs a run, and the other answer could hide a red suite."""
    unfiltered = [
        run for run in runs if run.is_scope_known and not any(word.startswith("-") for word in run.selection)
    ]
    languages = {of_file(path) for path in changed}
    for test in _test_files(packages.root) if unfiltered else ():
        home = packages.scope_of_test(test)
        if not any(_reaches(run, test, home, packages) for run in unfiltered) and (
            home.ecosystem in languages or any(packages.affects(path, home) for path in changed)
        ):
            return False
    return bool(unfiltered)


def _test_files(root: str) -> Iterator[str]:
    config = Config()
    for path in quick_git.fields(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard"):
        may_be = _NAMED_LIKE_A_TEST.search(path) and of_file(path) and not path.endswith(_SUPPORT)
        if may_be and role_of(path, [b"def test_"], (), config) is Role.TEST:
            yield path


def _reaches(run: TestRun, test: str, home: RunScope, packages: PackageMap) -> bool:
    """A run is not trusted to enter the packages below its own."""
    scope = packages.scope(run)
    is_named = any(not place or is_within(test, place) for place in run.selection or [run.folder])
    return is_named and scope.folder == home.folder and scope.covers(home)
