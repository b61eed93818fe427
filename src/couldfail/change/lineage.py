"""What became of each base test, following renames, moves, splits, merges and tables."""

from collections import Counter
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from couldfail.change.files import Change, ChangedFile
from couldfail.change.roles import Role
from couldfail.languages.tests import Assertion, Strength, TestCase
from couldfail.model import Side


class Placed(NamedTuple):
    path: str
    test: TestCase


@dataclass
class Descent:
    old: Placed
    successors: list[Placed]  # the closest first

    @property
    def is_intact(self) -> bool:
        return any(new.test.body == self.old.test.body for new in self.successors)

    @property
    def assertions(self) -> list[Assertion]:
        return [assertion for new in self.successors for assertion in new.test.assertions]

    def weakening(self, old: Assertion) -> tuple[str, Assertion | None] | None:
        """How an assertion of the base test was weakened, and into what; None if it was not."""
        now = self.assertions
        if old.strength is Strength.NONE or old.swallowed or any(a.meaning == old.meaning for a in now):
            return None
        before = {assertion.meaning for assertion in self.old.test.assertions}
        fresh = [assertion for assertion in now if assertion.meaning not in before]
        heirs = [a for a in fresh if a.subject == old.subject]
        heirs = heirs or [a for a in fresh if old.subject and old.subject in a.subject]
        if not heirs:
            lost = [a for a in self.old.test.assertions if a.meaning not in {n.meaning for n in now}]
            if len(fresh) < len(lost) and not self._took_over(old, fresh):
                return "removed", None
            heirs = [fresh[lost.index(old)]] if len(fresh) == len(lost) else fresh
        best = max(heirs, key=lambda a: (not a.swallowed, a.strength, -a.tolerance))
        if best.swallowed:
            return "swallowed", best
        if best.strength < old.strength:
            return "weakened", best
        return ("given a wider tolerance", best) if best.tolerance > old.tolerance else None

    def _took_over(self, old: Assertion, fresh: list[Assertion]) -> bool:
        """Whether fewer assertions may do the same work: over a table, or on a whole value."""
        has_rows = any(len(new.test.rows) > len(self.old.test.rows) for new in self.successors)
        return bool(fresh) and (
            has_rows or any(a.subject in old.subject or old.expected in a.expected for a in fresh)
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
    """Covers the changed files; a test elsewhere is its own successor."""

    def __init__(self, change: Change) -> None:
        self.change = change
        # Rust keeps tests in source files.
        self._files = [
            f
            for f in change.with_role(Role.TEST, Role.SOURCE)
            if f.role is Role.TEST or f.path.endswith(".rs")
        ]
        self._files = [file for file in self._files if file.language and self._is_readable(file)]
        self.old = self._tests("old")
        self.new = self._tests("new")

    def _is_readable(self, file: ChangedFile) -> bool:
        assert file.language
        return all(file.language.tests(version.data) is not None for version in file.versions)

    def _tests(self, side: Side) -> list[Placed]:
        return [
            Placed(version.path, test)
            for file in self._files
            if file.language and (version := file.at(side))
            for test in file.language.tests(version.data) or []
        ]

    @cached_property
    def descents(self) -> list[Descent]:
        """One for each test that the base's changed files hold."""
        by_place: dict[tuple[str, str], list[Placed]] = {}
        for new in self.new:
            by_place.setdefault((new.path, new.test.name), []).append(new)
        found = []
        for old in self.old:
            file = self.change.file(old.path)
            namesakes = by_place.get((file.path if file else old.path, old.test.name), [])
            same = [new for new in namesakes if new.test.body == old.test.body]
            if old.test.discoverable:
                found.append(Descent(old, same[:1] or namesakes[-1:]))
        taken = {descent.successors[0] for descent in found if descent.successors}
        free = [new for new in self.new if new not in taken]
        for descent in found:
            if not descent.is_intact:
                descent.successors += self._heirs(descent, free)
        return found

    def _heirs(self, descent: Descent, free: list[Placed]) -> list[Placed]:
        old = descent.old.test
        meanings = {assertion.meaning for assertion in old.assertions}
        if not descent.successors:
            if same := [new for new in self.new if new.test.body == old.body]:
                return [max(same, key=lambda new: (new.test.discoverable, not new.test.skip, new in free))]
            if moved := [
                n for n in free if n.test.short_name == old.short_name and _likeness(old, n.test) > 0.4
            ]:
                return [max(moved, key=lambda new: _likeness(old, new.test))]
        pool = [new for new in self.edited if new not in descent.successors and new.test.discoverable]
        missing = meanings - {assertion.meaning for assertion in descent.assertions}
        # Split up, merged into another, or turned into rows of a table.
        parts = [new for new in pool if _shares_work(old, new.test, missing)]
        tables = [new for new in pool if new.test.rows and old.literals and old.literals <= new.test.literals]
        if parts or (tables and (missing or descent.lost_rows)) or descent.successors:
            return list(dict.fromkeys(parts + tables)) if missing or descent.lost_rows else []
        similar = [(_likeness(old, new.test), number) for number, new in enumerate(free)]
        score, number = max(similar, default=(0.0, 0))
        return [free[number]] if score > 0.6 else []

    @cached_property
    def edited(self) -> list[Placed]:
        """The new side's tests that are not, under any name, on the base."""
        bodies = {old.test.body for old in self.old}
        return [new for new in self.new if new.test.body not in bodies]

    def descent(self, path: str, name: str) -> Descent | None:
        return self._by_place.get((path, name))

    @cached_property
    def _by_place(self) -> dict[tuple[str, str], Descent]:
        return {(descent.old.path, descent.old.test.name): descent for descent in self.descents}

    def _source_names(self, side: Side) -> dict[str, set[str]]:
        return {
            file.path: file.language.defined_names(file.data(side)) if file.at(side) else set()
            for file in self.change.with_role(Role.SOURCE)
            if file.language
        }

    @cached_property
    def removed_names(self) -> set[str]:
        """Names, and modules, that a changed source file defined and no longer does."""
        before, after = self._source_names("old"), self._source_names("new")
        gone = {name for path, names in before.items() for name in names - after[path]}
        arrived = {name for path, names in after.items() for name in names - before[path]}
        for file in self.change.with_role(Role.SOURCE):
            if file.old and file.status != "modified":
                path = PurePosixPath(file.old.path)
                gone.add(path.parent.name if path.stem in ("__init__", "index", "mod") else path.stem)
        return gone - arrived


def _shares_work(old: TestCase, new: TestCase, missing: set[tuple[object, ...]]) -> bool:
    if set(old.rows) & set(new.rows):
        return True
    shared = [assertion for assertion in new.assertions if assertion.meaning in missing]
    # `assert result == 0` is common to strangers, so the inputs must be shared too.
    return bool(shared) and (
        not new.literals or len(new.literals & old.literals) * 2 > min(len(new.literals), len(old.literals))
    )


def _likeness(old: TestCase, new: TestCase) -> float:
    def overlap(a: frozenset[str], b: frozenset[str]) -> float:
        return len(a & b) / len(a | b) if a | b else 1.0

    names, literals = overlap(old.names, new.names), overlap(old.literals, new.literals)
    if names + literals < 0.5:
        return 0.0
    return (
        0.35 * names + 0.4 * literals + 0.25 * SequenceMatcher(None, old.short_name, new.short_name).ratio()
    )


@lru_cache(maxsize=2)
def lineage(change: Change) -> Lineage:
    return Lineage(change)
