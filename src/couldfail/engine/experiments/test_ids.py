"""Names tests for a run, on either side of the change."""

from collections.abc import Sequence

from couldfail.change.files import Change, cached_on_change
from couldfail.change.lineage import LocatedTest, lineage
from couldfail.engine.lab.lab import only
from couldfail.engine.runners.base import Request, TestResult


def request_for(tests: Sequence[TestResult], rename: Change | None = None) -> Request:
    """A request that runs these tests again; with `rename`, under the names that they had on the base."""
    names = [base_name(rename, test.id) if rename else test.id for test in tests]
    if any(test.id.endswith("conftest.py") or not test.id for test in tests):
        return Request()
    return only(names, tests=None) if any(test.is_file for test in tests) else only(names)


def base_name(change: Change, test: str) -> str:
    """A test's id on the base, where it or its file had another name."""
    path, _, rest = test.partition("::")
    for written in (rest, rest.partition("[")[0]):  # a title may hold brackets; else they hold a row
        if old := _origins(change).get((path, written.replace("::", "."))):
            name = old.test.name.replace(".", "::") if path.endswith(".py") else old.test.name
            return f"{old.path}::{name}{rest.removeprefix(written)}"
    file = change.file(path)
    return file.old.path + test.removeprefix(path) if file and file.old else test


@cached_on_change
def _origins(change: Change) -> dict[tuple[str, str], LocatedTest]:
    """For each test that was renamed or moved, by its new file and name, the base's test."""
    family = lineage(change)
    kept = {(old.path, old.test.name) for old in family.old}
    heirs = ((descent.successors[0], descent.old) for descent in family.descents if descent.successors)
    return {(new.path, new.test.name): old for new, old in heirs if (new.path, new.test.name) not in kept}
