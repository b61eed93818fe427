"""Whether a new test carries on the work of a base test, or only resembles it."""

import re
from collections import Counter
from collections.abc import Sequence, Set
from difflib import SequenceMatcher
from functools import cached_property, lru_cache

from couldfail.languages.tests import TestCase

_CALL_WITH_INPUT = re.compile(r"""\(.*(["']|\b\d)""")
FRAMEWORK = re.compile(r"self$|assert|pytest$|expect$")
_MESSAGE = re.compile(r"%[-+#.\d]*[vsdqTfw]|\{[\w:#?]*\}")


def mentions(text: str, part: str) -> bool:
    """Whether `part` occurs in the text, and not as a piece of a longer word."""
    return bool(part) and part in text and bool(re.search(rf"(?<!\w){re.escape(part)}(?!\w)", text))


def covers(one: TestCase, other: TestCase) -> bool:
    """Whether one test has all the inputs and makes all the assertions of another."""
    if one.body == other.body:
        return True
    made = {assertion.meaning for assertion in one.assertions}
    return (
        bool(other.assertions)
        and all(assertion.meaning in made for assertion in other.assertions)
        and other.names <= one.names
        and other.literals <= one.literals
    )


def _overlap(one: Set[str], other: Set[str]) -> float:
    return len(one & other) / len(one | other) if one or other else 1.0


def likeness(old: TestCase, new: TestCase) -> float:
    """How alike two tests are, from 0 to 1. Good for ranking candidates, but too lenient to accept one."""
    names, literals = _overlap(old.names, new.names), _overlap(old.literals, new.literals)
    if names + literals < 0.5:
        return 0.0
    return (
        0.35 * names + 0.4 * literals + 0.25 * SequenceMatcher(None, old.short_name, new.short_name).ratio()
    )


@lru_cache(maxsize=4096)
def _values(test: TestCase) -> frozenset[str]:
    """A test's literals, without the templates of its failure messages."""
    claims = " ".join(a.subject + a.expected for a in test.assertions)
    return frozenset(text for text in test.literals if not _MESSAGE.search(text) or text in claims)


@lru_cache(maxsize=4096)
def _inputs(test: TestCase) -> frozenset[str]:
    """A test's literals, without those that occur only as expected values."""
    subjects = " ".join(assertion.subject for assertion in test.assertions)
    expected = " ".join(assertion.expected for assertion in test.assertions)
    return frozenset(v for v in _values(test) if mentions(subjects, v) or not mentions(expected, v))


def _have_one_topic(old: TestCase, new: TestCase) -> bool:
    one, other = (
        {w.lower() for w in re.findall(r"[A-Z]?[a-z\d]+", t.short_name)} - {"test"} for t in (old, new)
    )
    return len(one & other) > 2 and _overlap(one, other) > 0.6


def _is_extended(old: TestCase, new: TestCase) -> bool:
    """Whether a test gained words at the end of its name, and expects the same of other inputs."""
    claims = [[(each.expected, each.strength) for each in test.assertions] for test in (old, new)]
    is_same_code = old.names == new.names and claims[0] == claims[1]
    return is_same_code and new.short_name.startswith(old.short_name) and _have_one_topic(old, new)


def _is_row(row: str, table: TestCase, test: TestCase) -> bool:
    """Whether a test is one row of a table, written out."""
    values = {value for value in table.literals if mentions(row, value)}
    return bool(values) and values <= test.literals <= table.literals


class SuccessorMatcher:
    """Decides whether a new test succeeds a base test.

    Calling the same function is not enough: they must share inputs.
    """

    def __init__(self, base: Sequence[TestCase]) -> None:
        self._base = base

    @cached_property
    def _common_literals(self) -> set[str]:
        """The literals that most tests share, through fixtures say, and that so tell none of them apart."""
        uses = Counter(literal for test in self._base for literal in test.literals)
        return {literal for literal, number in uses.items() if number > max(3, len(self._base) / 2)}

    def _distinctive_inputs(self, test: TestCase) -> frozenset[str]:
        return _inputs(test) - self._common_literals

    def is_rewrite(self, old: TestCase, new: TestCase) -> bool:
        """Whether `new` is `old`, renamed and edited at once."""
        if _overlap(old.names, new.names) < 0.3:
            return len(_values(old)) > 2 and _values(old) == _values(new)  # its function was renamed too
        if _is_extended(old, new):
            return True
        calls = [
            {a.subject for a in test.assertions if _CALL_WITH_INPUT.search(a.subject)} for test in (old, new)
        ]
        if calls[0] & calls[1]:
            return _overlap(self._distinctive_inputs(old), self._distinctive_inputs(new)) > 0.3
        before, after = self._distinctive_inputs(old), self._distinctive_inputs(new)
        if len(new.rows) > len(old.rows) and before & after and _have_one_topic(old, new):
            return True  # widened into a table, with fresh examples
        if not before and not after:
            subjects = [{assertion.subject for assertion in test.assertions} for test in (old, new)]
            return _overlap(old.names, new.names) > 0.7 and _overlap(*subjects) >= 0.5
        if all(calls) and len(before) < 3 and old.names == new.names:
            return False  # the same function, called with other arguments
        return _overlap(before, after) > (0.4 if len(before & after) > 2 else 0.6)

    def took_work(self, old: TestCase, new: TestCase, origin: TestCase | None, missing: Set[object]) -> bool:
        """Whether `old` was split or merged into `new`, or became rows of its table.

        `origin` is what `new` was on the base, as only what it has gained since then counts.
        `missing` holds the meanings of the assertions of `old` that no successor makes yet.
        """
        if not old.names & new.names:
            return False
        return self._took_rows(old, new, origin) or self._took_assertions(old, new, origin, missing)

    def _took_rows(self, old: TestCase, new: TestCase, origin: TestCase | None) -> bool:
        gained_rows = set(new.rows).difference(origin.rows if origin else ())
        if gained_rows & set(old.rows) and _overlap(old.names, new.names) > 0.3:
            return True
        values = _values(old) - self._common_literals
        if gained_rows and values and values <= new.literals and not (origin and values <= origin.literals):
            return True
        return not origin and not new.rows and any(_is_row(row, old, new) for row in old.rows)

    def _took_assertions(
        self, old: TestCase, new: TestCase, origin: TestCase | None, missing: Set[object]
    ) -> bool:
        had = Counter(assertion.meaning for assertion in origin.assertions) if origin else Counter()
        gained = Counter(assertion.meaning for assertion in new.assertions) - had
        shared = [a for a in new.assertions if a.meaning in missing and a.meaning in gained]
        if not shared or any(_CALL_WITH_INPUT.search(assertion.subject) for assertion in shared):
            return bool(shared)
        # Unrelated tests may both say `assert result == 0`, so the inputs must be shared too.
        before, after = self._distinctive_inputs(old), self._distinctive_inputs(new)
        if not before or not after:
            names = [{n for n in test.names if not FRAMEWORK.match(n)} for test in (old, new)]
            return before == after and (names[1] <= names[0] or names[0] <= names[1])
        return len(before & after) * 2 > min(len(before), len(after))
