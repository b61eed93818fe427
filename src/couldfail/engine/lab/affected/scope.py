"""Decides how much of the suite the first run takes, and keeps the map up to date."""

import datetime
import posixpath
from dataclasses import dataclass

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.core.config import Config
from couldfail.core.words import count
from couldfail.engine.lab.affected import store
from couldfail.engine.lab.affected.placement import MayAffectAnyTest, Placement
from couldfail.engine.lab.copying import Contents
from couldfail.engine.lab.dependence import Dependence, digest, ignored_files
from couldfail.engine.runners.base import Run, Runner, file_of
from couldfail.languages import parts_of

# Beyond this share of the whole run's time, it is better to run it all, in the project's own way.
MOST_OF_THE_SUITE = 0.7


@dataclass
class SuiteScope:
    """The part of the suite that the first run takes."""

    tests: tuple[str, ...] | None = None  # None: the whole suite
    reason: str | None = None  # why the whole suite, in spite of a map
    seconds: float | None = None  # the estimate
    known: frozenset[str] = frozenset()  # the suite's tests when the map was made
    passed: frozenset[str] = frozenset()
    dependence: Dependence | None = None  # that of the tests that are left out

    def leaves_out(self, test: str) -> bool:
        return self.tests is not None and test not in self.tests and file_of(test) not in self.tests

    def describe(self, run: Run) -> str | None:
        if self.tests is None:
            return self.reason and f"the whole suite, as {self.reason}"
        return f"{len(run.tests)} of {count(self.total(run), 'test')}, those that the change affects"

    def total(self, run: Run) -> int:
        whole_files = {test for test in self.tests or () if "::" not in test}
        return len(run.tests.keys() | {test for test in self.known if file_of(test) not in whole_files})


class ScopeChooser:
    def __init__(self, change: Change, runner: Runner, config: Config, contents: Contents) -> None:
        self.change = change
        self.runner = runner
        self.config = config
        self.file = store.location(change, runner.environment().test_command)
        self.map = store.load(self.file)
        self.ignored = ignored_files(change, contents)

    def scope(self) -> SuiteScope:
        found = self.map
        if not found:
            return SuiteScope()
        if self.config.full:
            return SuiteScope(seconds=found.seconds)
        if reason := self._why_stale(found):
            return SuiteScope(reason=reason, seconds=found.seconds)
        try:
            tests = Placement(self.change, found, self.runner.reads).tests()
        except MayAffectAnyTest as reason:
            return SuiteScope(reason=str(reason), seconds=found.seconds)
        wanted = set(tests)
        times = dict(zip(found.tests, found.test_seconds, strict=True))
        seconds = sum(time for test, time in times.items() if test in wanted or file_of(test) in wanted)
        if seconds > MOST_OF_THE_SUITE * found.seconds:
            return SuiteScope(reason="the change affects most of it", seconds=found.seconds)
        passed = frozenset(found.tests) - {found.tests[number] for number in found.unsure}
        if passed and wanted.isdisjoint(passed) and all("::" in test for test in tests):
            tests.append(
                min(passed, key=lambda test: (times[test], test))
            )  # something must show that the suite runs
        start_up = max(found.seconds - sum(times.values()), 0)
        return SuiteScope(
            tuple(tests), None, seconds + start_up, frozenset(found.tests), passed, found.dependence
        )

    @property
    def _toolchain(self) -> str:
        config, neighbours = self.config, self.change.root.parent  # worktrees share a map
        return digest(self.runner.toolchain_key(), config.env, config.setup, config.container, neighbours)

    def _why_stale(self, found: store.CodeMap) -> str | None:
        """What has changed since the map was made, other than the snapshot."""
        if found.environment != self._toolchain:
            return "the installed packages or their settings changed"
        if found.day != datetime.date.today():
            return "the date changed"
        for path in sorted({path for path, _ in found.ignored.items() ^ self.ignored.items()}):
            is_idle = path in found.written or self.change.role(path) is Role.DOC
            if not is_idle or not found.texts.isdisjoint([path, posixpath.dirname(path)]):
                return f"{path} changed"
        changed = found.dependence.what_changed()
        return changed and f"{changed} changed"

    def effect_on_others(self, run: Run) -> str | None:
        """Describe what a green run of the affected tests did that the other tests could notice, if anything."""
        found, seen = self.map, run.inputs
        if not found or not seen or run.red or run.timed_out:
            return None
        if left := sorted(seen.leftovers - found.leftovers):
            return f"the affected tests leave {left[0]} changed"
        for path in sorted((seen.collected ^ found.collected) | (seen.imported - found.imported)):
            parts = parts_of(path, self.change.read("new", path) or b"")
            if not parts or parts.effects:
                return f"{path} runs code at import, and is not imported as before"
        return None

    def save_map(self, run: Run) -> None:
        """Store the map of a whole run, unless the suite is quick or has a coverage floor, which a part cannot meet."""
        if not run.entries or not run.inputs or not run.finished or run.foreign:
            return
        if any(test.is_file for test in run.red):
            return
        if run.seconds >= self.config.slow_suite and not run.inputs.has_coverage_floor:
            store.save(self.file, self.change, run, self._toolchain, self.ignored)
        elif self.file.exists():
            self.file.unlink(missing_ok=True)
