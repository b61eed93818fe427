"""Works out from the probe's events which tests ran each traced statement."""

from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from couldfail.engine.runners.base import Run, Site, StatementCoverage
from couldfail.engine.runners.python.events import ProbeEvent


class TimeSpan(NamedTuple):
    """When a test ran, or shared set-up did."""

    start: float
    end: float
    name: str

    def holds(self, time: float) -> bool:
        return self.start <= time <= self.end


def read(
    events: Sequence[ProbeEvent],
    sites: Mapping[int, Site],
    run: Run,
    spans: Sequence[TimeSpan],
    runner_pids: Collection[int],
) -> None:
    """Fill in `run.reach`. `spans` are those of the tests."""
    timeline = _Timeline(events, run, spans, runner_pids)
    for event in events:
        hits = sites.keys() & event.hits
        if not hits or timeline.is_superseded(event.time):
            continue
        found = timeline.tests_behind(event)
        times = dict(zip(event.hits, event.times, strict=False))
        for number in hits:
            reach = run.reach.get(sites[number]) or run.reach.setdefault(sites[number], StatementCoverage())
            reach.times += times.get(number, 1)
            _add(reach, found)


def _add(reach: StatementCoverage, found: StatementCoverage) -> None:
    reach.tests |= found.tests
    if found.sharers and found.sharers is not reach.sharers:
        # Every statement that runs at import has the whole suite, so they share one set.
        reach.sharers = reach.sharers | found.sharers if reach.sharers else found.sharers
    reach.at_import |= found.at_import


class _Timeline:
    """What was running at each moment of a run."""

    def __init__(
        self, events: Sequence[ProbeEvent], run: Run, spans: Sequence[TimeSpan], runner_pids: Collection[int]
    ) -> None:
        self._runner_pids = runner_pids
        self._tests = [test.id for test in run.tests.values() if not test.is_file]
        self._test_files = {test.file for test in run.tests.values() if not test.is_doctest}
        self._scopes: dict[str, set[str]] = {}
        self._set_ups = [TimeSpan(e.since, e.time, e.name) for e in events if e.kind == "shared"]
        self._spans = sorted(spans, key=lambda span: span.start)
        self._superseded = (
            [a for a, b in pairwise(self._spans) if a.name == b.name] if len(runner_pids) == 1 else []
        )

    def is_superseded(self, time: float) -> bool:
        """Whether the test of that moment ran again straight after. Then only its second run counts."""
        return any(span.holds(time) for span in self._superseded)

    def tests_behind(self, event: ProbeEvent) -> StatementCoverage:
        """Return who ran an event's statements. Those of a subprocess go to whatever was running at the time."""
        if event.kind == "end":
            return StatementCoverage(tests={event.name})
        if event.kind == "shared":
            return StatementCoverage(sharers=self._under(event.name))
        if event.pid in self._runner_pids:
            file = event.path if event.path in self._test_files else ""
            return StatementCoverage(sharers=self._under(file), at_import=True)
        if set_ups := [span for span in self._set_ups if span.holds(event.time)]:
            return StatementCoverage(sharers=set().union(*(self._under(span.name) for span in set_ups)))
        if running := self._running_at(event.time):
            return StatementCoverage(tests=running)
        return StatementCoverage(sharers=self._under(""), at_import=True)

    def _under(self, scope: str) -> set[str]:
        """Return the tests of a file or a class, or all of them for ""."""
        if scope not in self._scopes:
            self._scopes[scope] = {test for test in self._tests if not scope or test.startswith(scope + "::")}
        return self._scopes[scope]

    def _running_at(self, time: float) -> set[str]:
        end = bisect_right(self._spans, time, key=lambda span: span.start)
        started = self._spans[:end] if len(self._runner_pids) > 1 else self._spans[max(end - 1, 0) : end]
        return {span.name for span in started if span.end >= time}
