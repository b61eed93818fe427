"""Turns the probe's events into a run's results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from couldfail.core.model import Location
from couldfail.engine.runners.base import Run, Site, TestResult, file_of
from couldfail.engine.runners.python import coverage, entries
from couldfail.engine.runners.python.events import Launch, ProbeEvent

# When one test has several results, as under two tox environments, the last in this list stands.
_PRECEDENCE = ("not_run", "skipped", "xfailed", "xpassed", "passed", "unfinished", "error", "failed")


@dataclass
class Results:
    """A run, and what was learned of the processes that made it."""

    run: Run = field(default_factory=Run)
    launches: list[Launch] = field(default_factory=list)
    runners: list[str] = field(default_factory=list)  # the name of each launch's runner
    pids: dict[int, int] = field(default_factory=dict)  # of runner processes and workers -> launch
    unswappable: bool = False


def read(events: Sequence[ProbeEvent], sites: Mapping[int, Site]) -> Results:
    """`sites` are the traced statements, by the numbers that the probe reports."""
    reader = _Reader()
    for event in events:
        reader.take(event)
    results = reader.finish()
    if any(event.kind.startswith("entered") for event in events):
        results.run.entries = entries.read(events, results.run, list(results.pids))
    if sites:
        coverage.read(events, sites, results.run, reader.spans, results.pids)
    return results


class _Reader:
    def __init__(self) -> None:
        self.results = Results()
        self.run = self.results.run
        self.spans: list[coverage.TimeSpan] = []  # of each test that ended
        self._unfinished: set[int] = set()  # processes
        self._running: dict[int, ProbeEvent] = {}  # the start of each process's current test

    def take(self, event: ProbeEvent) -> None:
        match event.kind:
            case "session":
                self._start_session(event)
            case "collected":
                self._collect(event)
            case "deselected":
                self.run.deselected.update(event.names)
            case "broken" | "skipped_file":
                self._add_file(event)
            case "begin":
                self._unfinished.add(event.pid)
                self._running[event.pid] = event
            case "end" if event.pid in self._running:
                self._end_test(event)
            case "finish":
                self._unfinished.discard(event.pid)
                self.run.foreign += event.foreign
            case "blocked" if f"{event.name} {event.path}" not in self.run.blocked:
                self.run.blocked.append(f"{event.name} {event.path}")
            case "observed":
                self.run.observations += (replace(each, test=event.name) for each in event.observed)
            case "call" if event.seed:
                self.run.calls.append(event.seed)
            case "unswappable":
                self.results.unswappable = True

    def finish(self) -> Results:
        run = self.run
        for event in self._running.values():
            self._test(event.name, event.pid).outcome = "unfinished"
        run.deselected -= run.tests.keys()
        run.reached_runner = bool(self.results.pids)
        run.finished = run.reached_runner and not self._unfinished and not self._running
        return self.results

    def _test(self, name: str, pid: int) -> TestResult:
        if name not in self.run.tests:
            launch = self.results.pids.get(pid, 0)
            self.run.tests[name] = TestResult(name, Location(file_of(name)), launch=launch)
        return self.run.tests[name]

    def _start_session(self, event: ProbeEvent) -> None:
        results = self.results
        self._unfinished.add(event.pid)
        if event.launch and event.pid not in results.pids:
            results.pids[event.pid] = len(results.launches)
            results.launches.append(event.launch)
            results.runners.append(event.name)
        results.pids.setdefault(event.pid, results.pids.get(event.parent, 0))

    def _collect(self, event: ProbeEvent) -> None:
        self.results.pids.setdefault(event.pid, 0)
        for name in event.names:
            self._test(name, event.pid)
        for name, path, line, function in event.cases:
            test = self._test(name, event.pid)
            test.function = function
            if not path.startswith("/"):
                test.location = Location(path or test.file, line)

    def _add_file(self, event: ProbeEvent) -> None:
        test = self._test(event.name, event.pid)
        test.outcome = "error" if event.kind == "broken" else "skipped"
        test.is_file, test.frames, test.cause = True, event.frames, event.cause
        test.set_failure(event.error, event.message)

    def _end_test(self, event: ProbeEvent) -> None:
        start, test = self._running.pop(event.pid).time, self._test(event.name, event.pid)
        self.spans.append(coverage.TimeSpan(start, event.time, event.name))
        test.seconds, test.cpu = max(test.seconds, event.time - start), max(test.cpu, event.cpu)
        if _PRECEDENCE.index(event.outcome) > _PRECEDENCE.index(test.outcome):
            test.outcome, test.rewritten, test.retried = event.outcome, event.rewritten, event.retried
            test.frames, test.cause = event.frames, event.cause
            test.set_failure(event.error, event.message)
