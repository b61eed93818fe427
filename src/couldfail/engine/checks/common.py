"""Helpers that more than one check uses."""

import re
from collections.abc import Iterable

from couldfail.change.files import Change, cached_on_change
from couldfail.change.lineage import LocatedTest, lineage
from couldfail.change.roles import Role
from couldfail.change.test_matching import mentions
from couldfail.core.model import Location, Side
from couldfail.engine.checks.base import CheckContext

_SHORTEST_PHRASE = 8  # a shorter string leaves the source by chance
# Code that serves the developers, though it lies among the product's.
_TOOLING = re.compile(
    r"(^|/)(scripts?|tools?|dev|docs?|examples?|bench\w*|mocks?|testing|stories|fixtures|seeds?|prisma|cypress|\.\w+)/"
    r"|(^|/)(tasks|fabfile|dev\w*|local|factories|hatch_build|\w*pytest\w*|\w*test\w*)\.py$"
    r"|[./](config|stories|bench|setup)\.\w+$|(?i:(^|/)(\.|gulpfile|gruntfile|build\.|seed|[\w.-]*test)[^/]*$)"
)


def is_product_code(change: Change, path: str) -> bool:
    """Whether a file runs for the project's users."""
    return change.role(path) is Role.SOURCE and not _TOOLING.search(path) and not change.is_auxiliary(path)


def locations(paths: Iterable[str]) -> list[Location]:
    return [Location(path) for path in paths][:10]


@cached_on_change
def source_text(change: Change, side: Side) -> str:
    """All the changed source on one side, as one text."""
    return "\n".join(version.text for file in change.with_role(Role.SOURCE) if (version := file.at(side)))


def removed_subject(context: CheckContext, old: LocatedTest) -> str | None:
    """A name or a phrase that a base test uses, and that the change took out of the source."""
    change, test = context.change, old.test
    for name in sorted((test.names | test.literals) & lineage(change).removed_names):
        if not _is_own_variable(name, test.body):
            return name
    if members := [
        name for name in lineage(change).removed_names if "." in name and mentions(test.body, name)
    ]:
        return min(members)
    sources = [file for file in change.with_role(Role.SOURCE) if file.old and file.path != old.path]
    for phrase in sorted(text for text in test.literals if len(text) >= _SHORTEST_PHRASE):
        if any(phrase in file.old.text for file in sources if file.old) and not any(
            phrase in file.new.text for file in change.with_role(Role.SOURCE) if file.new
        ):
            return repr(phrase[:40])
    return _removed_module(context, old.path)


def _is_own_variable(name: str, body: str) -> bool:
    """A test's variable may share its name with a parameter that went, and be no use of it."""
    word = re.escape(name)
    declares = rf"(?m)^ *{word} = |\b(?:var|let|const|mut|for|as) {word}\b|\b{word}(?:,\w+)*:="
    return bool(re.search(declares, body)) and not re.search(rf"\.{word}\b|[(,] ?{word}=(?!=)", body)


def _removed_module(context: CheckContext, path: str) -> str | None:
    """A test file that went together with the source file that it is named after."""
    file = context.change.file(path)
    if not file or file.new:
        return None
    if file.role is Role.SOURCE:
        return path
    stem = path.rpartition("/")[2].partition(".")[0]
    for affix in ("test_", "_test", "Tests", "Test"):
        stem = stem.removeprefix(affix).removesuffix(affix)
    return stem if stem in lineage(context.change).removed_names else None
