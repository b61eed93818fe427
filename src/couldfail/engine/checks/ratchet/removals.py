"""Honest reasons for deleting a test: other tests do its work, or the change cuts what it tested.

These are looser than the lineage of tests. They only quiet a suspicion from reading, and never excuse a
test that is seen to fail.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

from couldfail.change.files import Change
from couldfail.change.lineage import LocatedTest, Search, lineage, resembling
from couldfail.change.lookalikes import title_words
from couldfail.change.roles import Role
from couldfail.change.test_matching import covers
from couldfail.core import screening
from couldfail.languages import language_of
from couldfail.languages.tests import Strength, TestCase

_FILLER = re.compile(
    "tests?|should|when|then|with|without|the|and|for|not|does|doesn|are|can|has|have|from|into|that|this"
    r"|self|values?|returns?|works?|uses?|using|set|get|new|all|any|but|its|\d+|..?"
)
_MOST_SOUGHT = 200
_CONSTRUCTORS = ("__init__", "__new__", "__call__", "constructor", "new")


class _Cut(NamedTuple):
    """A function, or a file's top level, that the change made shorter."""

    label: str
    called: str  # the name by which a test would use it
    terms: frozenset[str]  # of the statements that it lost
    is_plain: bool  # little or nothing new took their place, so it was not merely rewritten


def _terms(text: str) -> list[str]:
    """The words of a title or of code, cut to a stem so that `deprecated` matches `DeprecationWarning`."""
    words = (word for word in title_words(text) if not _FILLER.fullmatch(word))
    return [re.sub(r"(?<=...)(ing|ed|es|s|e)$", "", word)[:6] for word in words]


def _cut(path: str, function: str, counts: Counter[str]) -> _Cut:
    """`counts` is positive for the statements that went, and negative for those that came."""
    *owners, last = function.split(".")
    went, came = +counts, -counts
    old_words, new_words = (set(re.findall(r"\w+", " ".join(side))) for side in (went, came))
    return _Cut(
        label=path or f"{function}()",
        called=owners[-1] if owners and last in _CONSTRUCTORS else last,
        terms=frozenset(_terms(" ".join([function, *went]))),
        is_plain=new_words <= old_words or came.total() * 5 <= went.total(),
    )


def _words(test: TestCase) -> frozenset[str]:
    return test.names | test.literals


def _can_stand_in(test: TestCase) -> bool:
    is_run = test.discoverable and (not test.skip or test.skip_is_conditional)
    return is_run and any(a.strength > Strength.NONE and not a.swallowed for a in test.assertions)


class Removals:
    def __init__(self, change: Change, deleted: Sequence[LocatedTest]) -> None:
        self._change, self._family, self._deleted = change, lineage(change), deleted
        self._has_source = bool(change.with_role(Role.SOURCE))
        self._common = cache(self._common_in)

    def taken_over(self, old: LocatedTest) -> str | None:
        """Completes "the test ...", if other tests now do its work."""
        test = old.test
        for path, other in [*self._remaining(test), *self._elsewhere.get(test.short_name, ())]:
            if other.discoverable and other.skip in (None, test.skip) and covers(other, test):
                return f"is gone, and {other.name} in {path} makes the same assertions"
        near = [new for new in self._family.edited_like(test) if _can_stand_in(new.test)]
        near = [new for new in near if len(test.names & new.test.names) * 3 >= len(test.names)]
        heir = self._merged_into(old, near) or self._replaced_by(old, near)
        return f"gave way to {heir.test.name}" if heir else None

    def cut(self, old: LocatedTest) -> str | None:
        """Completes "the test ...", if the change takes code out of what it was about."""
        test, common = old.test, self._common(old.path)
        title = set(_terms(test.name))
        own = set(_terms(" ".join([test.short_name, test.skip or "", *_words(test) - common]))) - common
        lost = own & self._lost_terms
        for cut in self._cuts:
            called = set(_terms(cut.called))
            is_named = cut.called in test.names or (called and called <= title)
            if is_named and (cut.is_plain or lost - called):
                return f"went together with a part of {cut.label}"
        # It may have reached the code through other functions. Then more must tie the two together.
        best = max(self._cuts, key=lambda cut: len(lost & cut.terms), default=None)
        if best and (shared := lost & best.terms) and (len(shared) > 1 or shared & title):
            return f"went together with a part of {best.label}"
        return None

    def _merged_into(self, old: LocatedTest, near: list[LocatedTest]) -> LocatedTest | None:
        """An edited test that gained the names and values which set the deleted one apart."""
        own = _words(old.test) - self._common(old.path)
        gains = {new: own & (_words(new.test) - self._had.get(new, frozenset())) for new in near}
        gained = frozenset().union(*gains.values())
        if len(gained) < 2 or len(gained) < 0.7 * len(own):
            return None
        return max(gains, key=lambda new: len(gains[new]))

    def _replaced_by(self, old: LocatedTest, near: list[LocatedTest]) -> LocatedTest | None:
        """A new test of changed code, whose title has what set the deleted one's apart."""
        title, common = set(_terms(old.test.short_name)), self._common(old.path)
        own, words = title - common or title, _words(old.test) - common
        for new in (new for new in near if self._has_source and new not in self._had):
            other = set(_terms(new.test.short_name))
            if not own & other or len(own & other) * 2 < len(own) or len(title & other) < min(2, len(title)):
                continue
            # `fee_of_light_parcel` is another case than `fee_of_heavy_parcel`, unless they share values too.
            if own <= other or other <= title or len(words & _words(new.test)) * 2 > len(words):
                return new
        return None

    def _common_in(self, path: str) -> set[str]:
        """The names, values and title words that many of a file's tests have, and so say little about one."""
        tests = self._kept_by_file.get(path, [])
        uses = Counter(word for test in tests for word in {*_words(test), *_terms(test.short_name)})
        return {
            word
            for word, number in uses.items()
            if number * 4 > len(tests) and (number > 1 or len(tests) < 3)
        }

    @cached_property
    def _kept_by_file(self) -> dict[str, list[TestCase]]:
        found: dict[str, list[TestCase]] = {}
        for descent in (descent for descent in self._family.descents if descent.successors):
            found.setdefault(descent.old.path, []).append(descent.old.test)
        return found

    @cached_property
    def _had(self) -> dict[LocatedTest, frozenset[str]]:
        """The names and values that each surviving test had on the base."""
        return {d.successors[0]: _words(d.old.test) for d in self._family.descents if d.successors}

    @cached_property
    def _remaining(self) -> Search:
        return resembling(self._family.new)

    @cached_property
    def _elsewhere(self) -> dict[str, list[LocatedTest]]:
        """The tests, by title, of the unchanged files that mention a deleted test's title."""
        change, found = self._change, dict[str, list[LocatedTest]]()
        titles = sorted(
            {test.short_name for _, test in self._deleted if test.short_name.isprintable()} - {""}
        )
        paths = [path for path in change.files_containing(titles[:_MOST_SOUGHT]) if not change.file(path)]
        for path in [path for path in paths if change.role(path) is Role.TEST][:_MOST_SOUGHT]:
            data, language = change.read("new", path) or b"", language_of(path)
            for test in (language.tests(data) or ()) if language and screening.is_plain(data) else ():
                found.setdefault(test.short_name, []).append(LocatedTest(path, test))
        return found

    @cached_property
    def _cuts(self) -> list[_Cut]:
        """The functions, and the files' top levels, that lost more statements than they gained."""
        net: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for file in self._change.with_role(Role.SOURCE):
            before, after = file.outline("old"), file.outline("new")
            if file.new and not after:
                continue
            for version, outline, sign in ((file.old, before, 1), (file.new, after, -1)):
                lines = version.text.split("\n") if version else []
                for s in outline.statements if outline else ():
                    # Without its file, so that a function which only moved has lost nothing.
                    owner = ("", s.function.name) if s.function else (file.path, "")
                    text = "\n".join(line.strip() for line in lines[s.line - 1 : s.end_line])
                    net[owner][text] += sign
        return [_cut(*owner, counts) for owner, counts in net.items() if counts.total() > 0]

    @cached_property
    def _lost_terms(self) -> set[str]:
        """The words that the source, comments included, now has less often."""
        counts: Counter[str] = Counter()
        for file in self._change.with_role(Role.SOURCE):
            before, after = (Counter(v.text.splitlines() if v else ()) for v in (file.old, file.new))
            counts.update(_terms("\n".join((before - after).elements())))
            counts.subtract(_terms("\n".join((after - before).elements())))
        return set(+counts)
