"""Finds the few tests that resemble a given one, so that no test is compared with all the others."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from heapq import nlargest

from couldfail.languages.tests import TestCase

_FEW = 64  # this many tests are all compared, and a feature that more of them share tells nothing
_SHORTLIST = 16


def title_words(title: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", title)]


def _features(test: TestCase) -> Iterator[Hashable]:
    yield "title", test.short_name
    yield "values", test.literals
    yield from (("word", word) for word in sorted(set(title_words(test.short_name))))
    yield from sorted({*test.names, *test.literals, *test.rows, *(a.subject for a in test.assertions)})
    yield from dict.fromkeys(assertion.meaning for assertion in test.assertions)


class Lookalikes:
    """An index of tests by their titles, names, values and assertions."""

    def __init__(self, tests: Sequence[TestCase]) -> None:
        self._count = len(tests)
        self._holders: dict[Hashable, list[int]] = defaultdict(list)
        for position, test in enumerate(tests if self._count > _FEW else ()):
            for feature in _features(test):
                self._holders[feature].append(position)

    def candidates_for(self, test: TestCase) -> Sequence[int]:
        """The positions, in order, of the tests that share the most and the rarest features with this one."""
        if self._count <= _FEW:
            return range(self._count)
        scores: dict[int, float] = defaultdict(float)
        for feature in _features(test):
            holders = self._holders.get(feature, ())
            for position in holders if len(holders) <= _FEW else ():
                scores[position] += 1 / len(holders)
        # A test may have been split into one for each row or assertion.
        most = _SHORTLIST + 2 * (len(test.rows) + len(test.assertions))
        return sorted(nlargest(most, scores, key=scores.__getitem__))
