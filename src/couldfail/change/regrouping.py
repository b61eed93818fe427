"""Follows the tests of a class or a group that was dissolved, as when unittest's classes become pytest's functions.

Their set-up moves into fixtures and their assertions are reworded, so little but the title and the values remains.
"""

from collections.abc import Callable, Iterable

from couldfail.change.lookalikes import title_words
from couldfail.change.test_matching import FRAMEWORK
from couldfail.languages.tests import TestCase


def group_of(test: TestCase) -> str:
    return test.name.removesuffix(test.short_name)


def successors(
    lost: Iterable[TestCase], near: Callable[[TestCase], Iterable[TestCase]]
) -> dict[TestCase, TestCase]:
    """For each lost test, the one that fits it best of the new tests `near` it. None is used twice."""
    pairs = [(old, new) for old in lost for new in near(old) if _may_be_one(old, new)]
    found: dict[TestCase, TestCase] = {}
    taken = set()
    for old, new in sorted(pairs, key=lambda pair: _fit(*pair), reverse=True):
        if old not in found and new not in taken:
            found[old] = new
            taken.add(new)
    return found


def _words(title: str) -> set[str]:
    return set(title_words(title)) - {"test", "tests"}


def _may_be_one(old: TestCase, new: TestCase) -> bool:
    """The title is kept, and may gain the name of the group or one other word."""
    title, now = _words(old.short_name), _words(new.short_name)
    shares_a_name = any(not FRAMEWORK.match(name) for name in old.names & new.names)
    return new.discoverable and shares_a_name and title <= now and len(now - _words(old.name)) <= 1


def _fit(old: TestCase, new: TestCase) -> tuple[int, int, int]:
    expected = [{assertion.expected for assertion in test.assertions} for test in (old, new)]
    title, now = _words(old.name), _words(new.name)
    return len(expected[0] & expected[1]), -len(now - title), len(now & title)
