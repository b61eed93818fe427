"""Turns the probe's events into a run's results."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from msgspec import Struct

from couldfail.core.model import Location
from couldfail.engine.runners import event_lines
from couldfail.engine.runners.base import Outcome, Run, Site, StatementCoverage, TestResult, file_of
from couldfail.engine.runners.python import entries

# When one test has several results, as under two tox environments, the last in this list stands.
_STANDING = ("not_run", "skipped", "xfailed", "xpassed", "passed", "unfinished", "error", "failed")


class Launch(Struct):
    """How a runner process was started, so that it can be started again without its wrappers."""

    argv: list[str]
    cwd: str
    env: dict[str, str]


class Event(Struct):
    kind: str
    pid: int
    time: float
    name: str = ""
    names: list[str] = []
    cases: list[tuple[str, str, int, str]] = []
    outcome: Outcome = "not_run"
    error: str = ""
    message: str = ""
    cause: str = ""
    frames: list[Location] = []
    path: str = ""
    hits: list[int] = []
    numbers: list[int] = []
    since: float = 0.0
    cpu: float = 0.0
    rewritten: bool = False
    retried: bool = False
    launch: Launch | None = None
    parent: int = 0
    foreign: list[str] = []


def decode(data: bytes) -> list[Event]:
    return event_lines.decode(data, Event)


@dataclass
class _Span:
    """A stretch of time in which a test ran, or shared set-up did."""

    start: float
    end: float
    name: str


@dataclass
class Reading:
    run: Run = field(default_factory=Run)
    launches: list[Launch] = field(default_factory=list)
    runners: list[str] = field(default_factory=list)
    pids: dict[int, int] = field(default_factory=dict)  # of runner processes and workers -> launch
    unswappable: bool = False


def read(events: Sequence[Event], sites: Mapping[int, Site]) -> Reading:
    reading = Reading()
    run = reading.run
    unfinished: set[int] = set()
    running: dict[int, Event] = {}
    spans: list[_Span] = []

    def result(name: str, pid: int) -> TestResult:
        if name not in run.tests:
            run.tests[name] = TestResult(name, Location(file_of(name)), launch=reading.pids.get(pid, 0))
        return run.tests[name]

    for event in events:
        match event.kind:
            case "session":
                unfinished.add(event.pid)
                if event.launch and event.pid not in reading.pids:
                    reading.pids[event.pid] = len(reading.launches)
                    reading.launches.append(event.launch)
                    reading.runners.append(event.name)
                reading.pids.setdefault(event.pid, reading.pids.get(event.parent, 0))
            case "collected":
                reading.pids.setdefault(event.pid, 0)
                for name in event.names:
                    result(name, event.pid)
                for name, path, line, function in event.cases:
                    test = result(name, event.pid)
                    test.function = function
                    if not path.startswith("/"):
                        test.location = Location(path or test.file, line)
            case "deselected":
                run.deselected.update(event.names)
            case "broken" | "skipped_file":
                test = result(event.name, event.pid)
                test.outcome = "error" if event.kind == "broken" else "skipped"
                test.is_file = True
                test.set_failure(event.error, event.message)
                test.frames, test.cause = event.frames, event.cause
            case "begin":
                unfinished.add(event.pid)
                running[event.pid] = event
            case "end" if event.pid in running:
                start = running.pop(event.pid).time
                spans.append(_Span(start, event.time, event.name))
                _record(result(event.name, event.pid), event, event.time - start)
            case "finish":
                unfinished.discard(event.pid)
                run.foreign += event.foreign
            case "blocked" if f"{event.name} {event.path}" not in run.blocked:
                run.blocked.append(f"{event.name} {event.path}")
            case "unswappable":
                reading.unswappable = True
    for event in running.values():
        result(event.name, event.pid).outcome = "unfinished"
    run.deselected -= run.tests.keys()
    run.reached_runner = bool(reading.pids)
    run.finished = run.reached_runner and not unfinished and not running
    if any(event.kind.startswith("entered") for event in events):
        run.entries = entries.read(events, run, list(reading.pids))
    if sites:
        _attribute(reading, events, sites, spans)
    return reading


def _record(test: TestResult, event: Event, seconds: float) -> None:
    test.seconds, test.cpu = max(test.seconds, seconds), max(test.cpu, event.cpu)
    if _STANDING.index(event.outcome) > _STANDING.index(test.outcome):
        test.outcome = event.outcome
        test.set_failure(event.error, event.message)
        test.rewritten, test.retried, test.frames = event.rewritten, event.retried, event.frames
        test.cause = event.cause


def _attribute(
    reading: Reading, events: Sequence[Event], sites: Mapping[int, Site], spans: list[_Span]
) -> None:
    """Work out who ran each statement. A subprocess's hits go to whatever was running at the time."""
    run = reading.run
    tests = [test.id for test in run.tests.values() if not test.is_file]
    test_files = {test.file for test in run.tests.values() if not test.is_doctest}
    scopes: dict[str, set[str]] = {}
    set_ups = [_Span(e.since, e.time, e.name) for e in events if e.kind == "shared"]
    spans.sort(key=lambda span: span.start)
    workers = len(reading.pids)

    def under(scope: str) -> set[str]:
        if scope not in scopes:
            scopes[scope] = {test for test in tests if not scope or test.startswith(scope + "::")}
        return scopes[scope]

    def during(time: float) -> set[str]:
        end = bisect_right(spans, time, key=lambda span: span.start)
        candidates = spans[:end] if workers > 1 else spans[max(end - 1, 0) : end]
        return {span.name for span in candidates if span.end >= time}

    # Of a test that ran twice in a row, the second run counts.
    superseded = [a for a, b in pairwise(spans) if a.name == b.name] if workers == 1 else []
    for event in events:
        hits = sites.keys() & event.hits
        if not hits or any(span.start <= event.time <= span.end for span in superseded):
            continue
        found = StatementCoverage()
        if event.kind == "end":
            found.tests = {event.name}
        elif event.kind == "shared":
            found.sharers = under(event.name)
        elif event.pid in reading.pids:
            found.at_import = True
            found.sharers = under(event.path if event.path in test_files else "")
        elif shared := [span for span in set_ups if span.start <= event.time <= span.end]:
            found.sharers = set().union(*(under(span.name) for span in shared))
        elif concurrent := during(event.time):
            found.tests = concurrent
        else:
            found = StatementCoverage(sharers=under(""), at_import=True)
        for number in hits:
            reach = run.reach.get(sites[number]) or run.reach.setdefault(sites[number], StatementCoverage())
            reach.tests |= found.tests
            if found.sharers and found.sharers is not reach.sharers:
                # Every statement that runs at import has the whole suite, so they share one set.
                reach.sharers = reach.sharers | found.sharers if reach.sharers else found.sharers
            reach.at_import |= found.at_import
