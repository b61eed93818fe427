"""Finds the renames: a name that the source no longer defines, in whose place it defines another."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Set
from pathlib import PurePosixPath

from couldfail.change.files import Change, cached_on_change
from couldfail.change.renames.words import likeness, substitutions
from couldfail.change.roles import Role
from couldfail.change.versions import ChangedFile
from couldfail.core.model import Side
from couldfail.languages.renaming import Defined, renaming_of

KEY = re.compile(
    r"""(?:[{,]\s*(?=["'][\w$]+["']\s*:)|[\w)\]]\[|\.(?:get|pop|setdefault)\()["']([\w$]+)["']"""
)
# How alike two functions must be, when a test file has gone from one to the other, and when none has.
_SAME_CODE, _SURELY_SAME_CODE = 0.6, 0.9


def module_name(path: str) -> str:
    pure = PurePosixPath(path)
    return pure.parent.name if pure.stem in ("__init__", "index", "mod") else pure.stem


def sources(change: Change) -> list[ChangedFile]:
    """The changed source files that can be read on each side that has them."""
    files = (file for file in change.with_role(Role.SOURCE) if file.language and renaming_of(file.path))
    return [file for file in files if all(file.outline(side) or not file.at(side) for side in ("old", "new"))]


@cached_on_change
def defined_in(change: Change, file: ChangedFile, side: Side) -> list[Defined]:
    """With the keys that it writes as strings, and the module itself."""
    version, names = file.at(side), renaming_of(file.path)
    if not version or not names:
        return []
    keys = (Defined(key) for key in KEY.findall(version.text))
    return [*names.defined(version.data), *keys, Defined(module_name(version.path), version.text)]


def _only_on(change: Change, side: Side) -> dict[str, list[Defined]]:
    """The definitions that one side has, and that the other lacks in the same file."""
    found: dict[str, list[Defined]] = {}
    for file in sources(change):
        others = defined_in(change, file, "new" if side == "old" else "old")
        own = defined_in(change, file, side)
        # Another class may keep a method of the same name. A key or a field must be gone altogether.
        surplus = Counter(each.name for each in own if each.text) - Counter(
            each.name for each in others if each.text
        )
        kept = {each.name for each in others}
        for each in own:
            if each.name not in kept or (each.text and each.name in surplus):
                found.setdefault(each.name, []).append(each)
    return found


def _substituted(files: Iterable[ChangedFile], sought: Set[str]) -> Iterator[tuple[str, str]]:
    for file in files:
        if file.old and file.new and file.language:
            yield from ((each.was, each.now) for each in substitutions(file.old.text, file.new.text, sought))


@cached_on_change
def renames(change: Change) -> dict[str, str]:
    """The new name for each old one, if the change edits tests that could have used it."""
    tests = [file for file in change.with_role(Role.TEST) if file.old and renaming_of(file.path)]
    if not tests or not (lost := _only_on(change, "old")) or not (gained := _only_on(change, "new")):
        return {}
    in_tests, in_source = (Counter(_substituted(files, lost.keys())) for files in (tests, sources(change)))
    found: dict[str, str] = {}
    for (old, new), _ in (in_tests + in_source).most_common():
        if old not in lost or new not in gained or old in found or new in found.values():
            continue
        bodies = [[each.text for each in side if each.text][:5] for side in (lost[old], gained[new])]
        if all(bodies):
            alike = max(likeness(one.replace(old, new), other) for one in bodies[0] for other in bodies[1])
            is_renamed = alike >= (_SAME_CODE if (old, new) in in_tests else _SURELY_SAME_CODE)
            is_renamed = is_renamed or any(_has_followed(file, old, new) for file in tests)
        else:
            is_renamed = not any(bodies) and (old, new) in in_tests and (old, new) in in_source
        if is_renamed:
            found[old] = new
    return found


def _has_followed(file: ChangedFile, old: str, new: str) -> bool:
    """Whether a test went from one name to the other, and is still called the same, apart from that name."""

    def titles(side: Side, used: str, unused: str) -> set[str]:
        tests = file.language.tests(file.data(side)) if file.language else None
        using = (test for test in tests or () if used in test.names and unused not in test.names)
        return {test.short_name.replace(used, "") for test in using} - {"test", "test_", ""}

    return not titles("old", old, new).isdisjoint(titles("new", new, old))


@cached_on_change
def homes(change: Change, side: Side) -> dict[str, set[str]]:
    """The changed files that define each name at their top level."""
    found: dict[str, set[str]] = {}
    for file in sources(change):
        for each in defined_in(change, file, side):
            if each.is_top_level and (version := file.at(side)):
                found.setdefault(each.name, set()).add(version.path)
    return found
