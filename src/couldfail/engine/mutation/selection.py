"""Chooses the tests for a mutant, likeliest killer first."""

from collections import Counter
from collections.abc import Iterable, Mapping

from couldfail.engine.lab.lab import Lab
from couldfail.engine.mutation.plan import Mutant
from couldfail.engine.runners.base import Site, StatementCoverage, file_of

# A suite whose tests take less than this in all is run whole for every mutant, which misses nothing.
TINY_SUITE_SECONDS = 0.06


class Selector:
    def __init__(
        self,
        lab: Lab,
        coverage: Mapping[Site, StatementCoverage],
        new_tests: set[str],
        unreliable: frozenset[str],
    ) -> None:
        """`unreliable` tests were seen both to pass and to fail, so they are never chosen."""
        self.unreliable = unreliable
        self.coverage = coverage
        self._traced = set(lab.watched if lab.suite.is_traced else ())
        self.results = lab.suite.tests
        self.new_tests = new_tests
        self.is_coarse = lab.runner.runs_whole_files
        usable = lab.suite.having("passed", "xfailed", "xpassed")
        self.everything = [test.id for test in usable if test.id not in unreliable]
        self.position = {test: number for number, test in enumerate(self.everything)}
        self.is_tiny = (
            not lab.runner.runs_whole_files
            and sum(test.cpu for test in usable) < TINY_SUITE_SECONDS
            and self.seconds(self.everything) < 0.3
        )
        self.order_dependent: set[str] = set()  # tests that were seen to fail without the others
        self.kills: Counter[tuple[object, str]] = Counter()

    def reach(self, mutant: Mutant) -> StatementCoverage:
        reach = self.coverage.get(mutant.site) or StatementCoverage()
        return self._around(mutant.site, reach) if mutant.mutation.operator == "declaration" else reach

    def _around(self, site: Site, reach: StatementCoverage) -> StatementCoverage:
        """Who may notice a declaration. A test that a guard turns away never runs the function behind it."""
        if not reach.watchers:
            return (
                reach
                if site in self._traced
                else StatementCoverage(sharers=set(self.everything), at_import=True)
            )
        files = {file_of(test) for test in reach.watchers | self.new_tests}
        neighbours = {test for test in self.everything if file_of(test) in files}
        return StatementCoverage(tests=reach.tests, sharers=neighbours, at_import=True)

    def seconds(self, tests: Iterable[str]) -> float:
        return sum(self.results[test].seconds for test in tests)

    def in_suite_order(self, tests: Iterable[str]) -> list[str]:
        return sorted((test for test in tests if test in self.position), key=self.position.__getitem__)

    def tests_for(self, mutant: Mutant) -> list[str]:
        """Every test that could see the mutant: by running it, or through an import, a fixture or a cache."""
        return self.everything if mutant.needs_whole_suite else self.watching(mutant)

    def watching(self, mutant: Mutant) -> list[str]:
        return self.in_suite_order(self.reach(mutant).watchers)

    def size(self, mutant: Mutant) -> int:
        """How many tests `ordered` gives."""
        return len(self.everything) if self.is_tiny else len(self.tests_for(mutant))

    def ordered(self, mutant: Mutant) -> list[str]:
        watchers = self.tests_for(mutant)
        if mutant.needs_whole_suite or not watchers:
            return watchers
        direct = self.reach(mutant).tests
        name = mutant.function.name.rpartition(".")[2].strip("_").lower() if mutant.function else ""
        stem = mutant.path.rpartition("/")[2].partition(".")[0]
        turns: Counter[str] = Counter()

        def rank(test: str) -> tuple[object, ...]:
            result = self.results[test]
            family = test.partition("[")[0]
            turns[family] += 1  # one row of each test comes before the second row of any
            return (
                test in self.order_dependent,
                -self.kills[mutant.function or mutant.path, test],
                self.is_coarse and stem not in file_of(test),
                result.seconds > 0.05,
                test not in direct,
                min(turns[family], 3),
                -self.kills[None, test],
                not (name and name in test.lower()),
                test not in self.new_tests,
                result.seconds,
            )

        ranked = sorted(watchers, key=rank)
        return list(dict.fromkeys([*ranked, *self.everything])) if self.is_tiny else ranked

    def samples(self, mutant: Mutant) -> list[str]:
        """One row of each test that runs the mutant's statement."""
        tests = self.in_suite_order(self.reach(mutant).tests)
        return list({test.partition("[")[0]: test for test in reversed(tests)}.values())

    def note_kill(self, mutant: Mutant, test: str) -> None:
        self.kills[mutant.function or mutant.path, test] += 1
        self.kills[None, test] = 1  # its control has run, which makes it the cheaper to try

    def limits(self, tests: Iterable[str], patience: float) -> dict[str, float]:
        """CPU seconds after which a test counts as looping."""
        return {test: patience * (0.08 + 5 * self.results[test].cpu) for test in tests}

    def stall(self, tests: Iterable[str], patience: float) -> float:
        """Seconds without progress after which a run counts as blocked."""
        slowest = max((self.results[test].seconds for test in tests), default=0)
        return patience * (2 + 5 * slowest)
