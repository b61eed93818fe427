"""What became of each base test, following renames, moves, splits, merges and tables."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from couldfail.change import regrouping
from couldfail.change.files import Change, cached_on_change
from couldfail.change.lookalikes import Lookalikes
from couldfail.change.renames.applying import for_new_code
from couldfail.change.renames.finding import module_name
from couldfail.change.roles import Role
from couldfail.change.test_matching import SuccessorMatcher, covers, likeness, mentions
from couldfail.change.versions import ChangedFile
from couldfail.core.model import Side
from couldfail.languages.tests import Assertion, Strength, TestCase


class LocatedTest(NamedTuple):
    """A test, with the path of its file."""

    path: str
    test: TestCase


Search = Callable[[TestCase], list[LocatedTest]]


def resembling(tests: Sequence[LocatedTest]) -> Search:
    """Index some tests, and return a function that lists those which resemble a given test."""
    index = Lookalikes([placed.test for placed in tests])
    return lambda test: [tests[position] for position in index.candidates_for(test)]


@dataclass
class Descent:
    """One test of the base, and the tests that carry on its work after the change."""

    old: LocatedTest
    successors: list[LocatedTest]  # the closest first
    is_inline: bool = False  # it lay in a source file

    @property
    def is_intact(self) -> bool:
        return any(new.test.body == self.old.test.body for new in self.successors)

    @property
    def assertions(self) -> list[Assertion]:
        return [assertion for new in self.successors for assertion in new.test.assertions]

    def weakening(self, old: Assertion) -> tuple[str, Assertion | None] | None:
        """How an assertion of the base test was weakened, and into what; None if it was not."""
        is_kept = any(assertion.meaning == old.meaning for assertion in self.assertions)
        if old.strength is Strength.NONE or old.swallowed or is_kept:
            return None
        if not (replacements := self._replacements(old)):
            return "removed", None
        best = max(replacements, key=lambda a: (not a.swallowed, a.strength, -a.tolerance))
        if best.swallowed:
            return "swallowed", best
        if best.strength < old.strength:
            return "weakened", best
        return ("given a wider tolerance", best) if best.tolerance > old.tolerance else None

    def _replacements(self, old: Assertion) -> list[Assertion]:
        """The new assertions that may stand in for one that is gone: by subject, or else by position."""
        now = self.assertions
        before = {assertion.meaning for assertion in self.old.test.assertions}
        fresh = [assertion for assertion in now if assertion.meaning not in before]
        on_subject = [a for a in fresh if a.subject == old.subject]
        if on_subject := on_subject or [a for a in fresh if mentions(a.subject, old.subject)]:
            return on_subject
        kept = {assertion.meaning for assertion in now}
        lost = [assertion for assertion in self.old.test.assertions if assertion.meaning not in kept]
        if len(fresh) < len(lost) and not self._took_over(old, fresh):
            return []
        return [fresh[lost.index(old)]] if len(fresh) == len(lost) else fresh

    def _took_over(self, old: Assertion, fresh: list[Assertion]) -> bool:
        """Whether fewer assertions may do the same work: over a table, or on a whole value."""
        has_rows = any(len(new.test.rows) > len(self.old.test.rows) for new in self.successors)
        return bool(fresh) and (
            has_rows
            or any(mentions(old.subject, a.subject) or mentions(a.expected, old.expected) for a in fresh)
        )

    @property
    def lost_rows(self) -> list[str]:
        kept = Counter(row for new in self.successors for row in new.test.rows)
        before = Counter(self.old.test.rows)
        if not kept or kept.total() >= before.total():
            return []
        return list((before - kept).elements())

    @property
    def is_weaker(self) -> bool:
        if self.is_intact:
            return False
        return bool(self.lost_rows) or any(self.weakening(old) for old in self.old.test.assertions)


class Lineage:
    """Matches the tests of the changed files before and after. A test in any other file is unchanged."""

    def __init__(self, change: Change) -> None:
        self.change = change
        files = [
            f
            for f in change.with_role(Role.TEST, Role.SOURCE)
            if f.role is Role.TEST
            or any(f.language and f.language.has_inline_tests(v.data) for v in f.versions)
        ]
        self._files = [file for file in files if _is_readable(file)]
        self.unreadable = [file for file in files if file.language and file not in self._files]
        self.old = self._tests("old")
        self.new = self._tests("new")

    def _tests(self, side: Side) -> list[LocatedTest]:
        """The base's are read with the change's renames applied, so a test that only follows those is intact."""
        return [
            LocatedTest(version.path, test)
            for file in self._files
            if file.language and (version := file.at(side))
            for test in file.language.tests(
                (for_new_code(self.change, version) if side == "old" else version).data
            )
            or []
        ]

    @cached_property
    def descents(self) -> list[Descent]:
        """What became of each test in the base's changed files."""
        sources = {file.old.path for file in self._files if file.old and file.role is Role.SOURCE}
        found = [
            Descent(old, self._same_name[old], old.path in sources)
            for old in self.old
            if old.test.discoverable
        ]
        origins = self._match_identical(found)
        self._match_regrouped(found, origins)
        idle = {test.name for _, test in self.old if not test.discoverable}  # such as the base's helpers
        free = resembling(
            [n for n in self.new if n not in origins and (n.test.discoverable or n.test.name not in idle)]
        )
        matcher = SuccessorMatcher([old.test for old in self.old])
        for descent in found:
            if not descent.is_intact:
                descent.successors += self._find_successors(descent, free, origins, matcher)
        return found

    def _match_identical(self, found: list[Descent]) -> dict[LocatedTest, TestCase]:
        """Match the tests that were only renamed or moved. Gives the base test behind each match so far."""
        origins = {descent.successors[0]: descent.old.test for descent in found if descent.successors}
        twins = _grouped(self.new, lambda new: new.test.body)
        for descent in found:
            if not descent.successors and (same := twins.get(descent.old.test.body)):
                twin = max(same, key=lambda n: (n.test.discoverable, not n.test.skip, n not in origins))
                descent.successors.append(twin)
                origins.setdefault(twin, descent.old.test)
        return origins

    def _match_regrouped(self, found: list[Descent], origins: dict[LocatedTest, TestCase]) -> None:
        """Match the tests whose class or group is gone, and add them to `origins`."""
        groups = {"", *(regrouping.group_of(test) for _, test in self.new)}
        lost = {
            d.old.test: d for d in found if not d.successors and regrouping.group_of(d.old.test) not in groups
        }
        free = {new.test: new for new in self.new if lost and new not in origins}
        near = resembling(list(free.values()))
        for old, new in regrouping.successors(lost, lambda test: (each.test for each in near(test))).items():
            lost[old].successors.append(free[new])
            origins[free[new]] = old

    @cached_property
    def _same_name(self) -> dict[LocatedTest, list[LocatedTest]]:
        """For each base test, the test that now has its name in its file, if one does."""
        now = _grouped(self.new, lambda new: (new.path, new.test.name))
        found: dict[LocatedTest, list[LocatedTest]] = {}
        for siblings in _grouped(self.old, lambda old: (old.path, old.test.name)).values():
            path, test = siblings[0]
            file = self.change.file(path)
            found |= _paired(siblings, now.get((file.path if file else path, test.name), []))
        return found

    def _find_successors(
        self, descent: Descent, free: Search, origins: dict[LocatedTest, TestCase], matcher: SuccessorMatcher
    ) -> list[LocatedTest]:
        old = descent.old.test
        found = []
        if not descent.successors:
            near = free(old)
            moved = [n for n in near if n.test.short_name == old.short_name and likeness(old, n.test) > 0.4]
            edited = moved or [new for new in near if matcher.is_rewrite(old, new.test)]
            found = sorted(edited, key=lambda new: likeness(old, new.test))[-1:]
        so_far = Descent(descent.old, descent.successors + found)
        missing = {a.meaning for a in old.assertions} - {a.meaning for a in so_far.assertions}
        if missing or so_far.lost_rows or not so_far.successors:
            found += [
                new
                for new in self.edited_like(old)
                if new not in so_far.successors
                and new.test.discoverable
                and matcher.took_work(old, new.test, origins.get(new), missing)
            ]
        return found

    @cached_property
    def edited(self) -> list[LocatedTest]:
        """The new side's tests that are not, under any name, on the base."""
        bodies = {old.test.body for old in self.old}
        return [new for new in self.new if new.test.body not in bodies]

    @cached_property
    def edited_like(self) -> Search:
        return resembling(self.edited)

    def descent(self, path: str, name: str) -> Descent | None:
        return self._by_place.get((path, name))

    @cached_property
    def _by_place(self) -> dict[tuple[str, str], Descent]:
        return {(descent.old.path, descent.old.test.name): descent for descent in self.descents}

    @cached_property
    def removed_names(self) -> set[str]:
        """Names, and modules, that a changed source file defined and no longer does."""
        gone, arrived = set(), set()
        for file in self.change.with_role(Role.SOURCE):
            before, after = _defined(file, "old"), _defined(file, "new")
            if file.new and not after and file.language and not _is_readable(file):
                continue  # a file that cannot be parsed has not lost its names
            before |= {module_name(file.old.path)} if file.old else set()
            after |= {module_name(file.new.path)} if file.new else set()
            gone |= before - after
            arrived |= after - before
        return gone - arrived


def _grouped(
    tests: list[LocatedTest], key: Callable[[LocatedTest], Hashable]
) -> dict[Hashable, list[LocatedTest]]:
    found: dict[Hashable, list[LocatedTest]] = {}
    for placed in tests:
        found.setdefault(key(placed), []).append(placed)
    return found


def _paired(before: list[LocatedTest], after: list[LocatedTest]) -> dict[LocatedTest, list[LocatedTest]]:
    """Match old and new tests that all have the same name: by equal bodies first, and then by likeness."""
    same = _grouped(after, lambda new: new.test.body)
    bodies = {old.test.body for old in before}
    spare = resembling([new for new in after if new.test.body not in bodies])
    running = [new for new in after if not new.test.redefined_at]
    pairs = {}
    for old in before:
        if twins := same.get(old.test.body):
            found = [twins.pop(0) if len(twins) > 1 else twins[0]]
        else:
            found = spare(old.test)
            found = sorted(found, key=lambda new: likeness(old.test, new.test))[-1:] if found[1:] else found
        if found and found[0].test.redefined_at and running and covers(running[-1].test, found[0].test):
            found = running[-1:]
        pairs[old] = found
    return pairs


def _is_readable(file: ChangedFile) -> bool:
    language = file.language
    return language is not None and all(language.tests(v.data) is not None for v in file.versions)


def _defined(file: ChangedFile, side: Side) -> set[str]:
    return set(file.language.defined_names(file.data(side))) if file.language and file.at(side) else set()


@cached_on_change
def lineage(change: Change) -> Lineage:
    return Lineage(change)
