"""What git's history says about criteria: whether they came before the work, and what the code was then."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from couldfail.change.base import Base
from couldfail.change.files import Change, cached_on_change
from couldfail.core.errors import NotMeasured
from couldfail.engine.done import reading
from couldfail.engine.done.criteria import Criterion

_MOST_VERSIONS = 200


class Commit(NamedTuple):
    id: str
    paths: list[str]


@cached_on_change
def commits_touching(change: Change, *places: str) -> list[Commit]:
    """The change's own commits, oldest first. With `places`, only those that touch one, and only such paths."""
    flags = (
        "--reverse",
        "--topo-order",
        "--no-merges",
        "--no-renames",
        "--no-show-signature",
        "--name-only",
        "-z",
    )
    listed = change.repository.ask(
        "log", *flags, "--format=%x01%H", f"{change.base.commit}..HEAD", "--", *places
    )
    rows = ([field.strip("\n") for field in row.split("\0")] for row in (listed or "").split("\1")[1:])
    return [Commit(commit, list(filter(None, paths))) for commit, *paths in rows]


def before_the_work(change: Change, is_work: Callable[[str], bool]) -> list[Commit]:
    """The change's first commits, up to the one that begins the work. A shallow clone may not show them."""
    if change.repository.shallow and change.repository.ask(
        "rev-list", "--max-parents=0", f"{change.base.commit}..HEAD"
    ):
        return []
    commits = commits_touching(change)
    first = next((n for n, commit in enumerate(commits) if any(map(is_work, commit.paths))), len(commits))
    return commits[:first]


def when_written(change: Change, path: str, criterion: Criterion) -> Iterator[Change]:
    """The change as measured from just before, and then just after, the base gained a criterion's check.

    The first is for a criterion that was merged together with the work that met it.
    """
    repository, written = change.repository, None
    versions = repository.ask(
        "rev-list", "--first-parent", f"-{_MOST_VERSIONS}", change.base.commit, "--", path
    )
    for commit in (versions or "").split():
        then = reading.read(path, repository.read(commit, path) or b"")[0].criteria
        if all(each.check != criterion.check for each in then):
            break
        written = commit
    parent = repository.commit(f"{written}^") if written else None
    for earlier in filter(None, [parent, written]):
        if earlier != change.base.commit:
            past = Change(repository, Base(earlier, "when it was written"), change.snapshot, change.work_tree)
            past.config, past.added_by_us = change.config, change.added_by_us
            yield past
    if written and not parent and repository.shallow:
        raise NotMeasured(
            "it held before the work, and this shallow clone cannot tell whether a merged change met it; "
            "run `git fetch --unshallow` (in GitHub Actions, set `fetch-depth: 0`)"
        )
