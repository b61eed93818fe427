"""Decides how much of the suite the first run takes, and keeps the map up to date."""

from dataclasses import dataclass

from couldfail.change.files import Change
from couldfail.config import Config
from couldfail.lab.affected import store
from couldfail.lab.affected.placement import Placement, Unplaced
from couldfail.runners.base import Run, Runner, file_of
from couldfail.words import count

# Beyond this share of the whole run's time, the project's own way of running it is the better buy.
MOST_OF_THE_SUITE = 0.7


@dataclass
class Scope:
    tests: tuple[str, ...] | None = None  # None: the whole suite
    reason: str | None = None  # why the whole suite, in spite of a map
    seconds: float | None = None  # the estimate
    known: frozenset[str] = frozenset()  # the suite's tests when the map was made
    passed: frozenset[str] = frozenset()

    def leaves_out(self, test: str) -> bool:
        return self.tests is not None and test not in self.tests and file_of(test) not in self.tests

    def describe(self, run: Run) -> str | None:
        if self.tests is None:
            return self.reason and f"the whole suite, as {self.reason}"
        return f"{len(run.tests)} of {count(self.total(run), 'test')}, those that the change affects"

    def total(self, run: Run) -> int:
        whole_files = {test for test in self.tests or () if "::" not in test}
        return len(run.tests.keys() | {test for test in self.known if file_of(test) not in whole_files})


class Mapper:
    def __init__(self, change: Change, runner: Runner, config: Config) -> None:
        self.change = change
        self.runner = runner
        self.config = config
        self.file = store.location(change, runner.environment().test_command)

    def scope(self) -> Scope:
        found = store.load(self.file)
        if not found:
            return Scope()
        if self.config.full:
            return Scope(seconds=found.seconds)
        if found.environment != self.runner.stamp():
            return Scope(reason="the installed packages changed", seconds=found.seconds)
        try:
            tests = Placement(self.change, found, self.runner.reads).tests()
        except Unplaced as reason:
            return Scope(reason=str(reason), seconds=found.seconds)
        wanted = set(tests)
        times = dict(zip(found.tests, found.test_seconds, strict=True))
        seconds = sum(time for test, time in times.items() if test in wanted or file_of(test) in wanted)
        if seconds > MOST_OF_THE_SUITE * found.seconds:
            return Scope(reason="the change affects most of it", seconds=found.seconds)
        passed = frozenset(found.tests) - {found.tests[number] for number in found.unsure}
        if passed and wanted.isdisjoint(passed) and all("::" in test for test in tests):
            tests.append(
                min(passed, key=lambda test: (times[test], test))
            )  # something must show that the suite runs
        start_up = max(found.seconds - sum(times.values()), 0)
        return Scope(tuple(tests), seconds=seconds + start_up, known=frozenset(found.tests), passed=passed)

    def remember(self, run: Run) -> None:
        """A quick suite is always run whole, so it keeps no map."""
        if not run.entries or not run.finished or run.foreign or any(test.is_file for test in run.red):
            return
        if run.seconds >= self.config.slow_suite:
            store.save(self.file, self.change, run, self.runner.stamp())
        elif self.file.exists():
            self.file.unlink(missing_ok=True)
