"""Turns the events of the probe in Node into a run's results."""

import re
from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from couldfail.change.files import Change
from couldfail.core.ecosystems import JAVASCRIPT
from couldfail.core.errors import NotMeasured
from couldfail.engine.runners import event_lines
from couldfail.engine.runners.base import Outcome, Run, Site, TestResult
from couldfail.engine.runners.common.executor import record_coverage
from couldfail.engine.runners.common.naming import Namer
from couldfail.engine.runners.observations import Observation

_UNBUILT = re.compile(
    r"\berror.{0,12}TS\d{4}|\bTS\d{4}: |Transform failed|PARSE_ERROR|CompileError|SyntaxError: .*Unexpected"
    r"|Failed to (compile|type check)"
)


class NodeEvent(Struct):
    kind: str
    pid: int
    file: str = ""
    titles: list[str] = []
    line: int | None = None
    outcome: Outcome = "not_run"
    seconds: event_lines.Seconds = 0.0
    error: str = ""
    message: str = ""
    stack: str = ""
    retried: bool = False
    hits: list[int] = []
    times: list[int] = []  # how often each of them ran
    observed: list[Observation] = []
    unplaced: list[int] = []  # statements of a script that ran, which could not be found in it
    files: list[str] = []  # those whose code ran along with the hits
    folder: str = ""  # in which a runner ran
    runner: str = ""
    version: str = ""
    project: str = ""  # Playwright's
    ports: list[int] = []
    seen: list[str] = []  # traced files that a page loaded
    is_opaque: bool = False  # a page ran a script that could not be tied to its sources
    is_partial: bool = False  # some of a page's counts were lost


def test_files(change: Change) -> set[str]:
    named = re.compile(r"\.(test|spec)\.\w+$")
    return {path for path in change.paths("new") if path.endswith(JAVASCRIPT.suffixes) and named.search(path)}


def read(events: Sequence[NodeEvent], sites: Sequence[Site], run: Run, namer: Namer) -> None:
    if reason := next((event.message for event in events if event.kind == "unmeasurable"), None):
        raise NotMeasured(reason)
    run.gaps = list(dict.fromkeys(event.message for event in events if event.kind == "gap"))
    kinds = Counter(event.kind for event in events)
    run.reached_runner = bool(kinds["session"])
    run.finished = run.reached_runner and kinds["session"] == kinds["finish"]
    run.may_fail_otherwise = (
        bool(kinds["wrapper"]) or len({event.pid for event in events if event.kind == "launch"}) > 1
    )
    launches = list(dict.fromkeys(event.pid for event in events if event.kind == "launch"))
    for event in events:
        path = namer.relative(event.file)
        if event.kind == "broken":
            text = f"{event.error}: {event.message}"
            namer.broken(path, f"{text}\n{event.stack}", is_build_error=bool(_UNBUILT.search(text)))
        elif event.kind == "test":
            test = _add_test(event, path, namer)
            test.launch = launches.index(event.pid) if event.pid in launches else 0
        elif event.kind == "foreign":
            run.foreign += event.files
        elif event.kind == "blocked":
            run.blocked.append(event.message)
        run.observations += event.observed
    run.unbuilt |= not run.tests and bool(_UNBUILT.search(run.output))
    _read_coverage(events, sites, run)


def _add_test(event: NodeEvent, path: str, namer: Namer) -> TestResult:
    name = ".".join(title.lstrip(".") for title in event.titles)
    written, row = namer.find(path, event.titles, event.line), None
    if event.project:  # each project's run of a test is a row of it
        row = f"{name}, {event.project}" if written and written.name != name else event.project
    test = namer.add(path, name, written, event.outcome, row)
    test.seconds, test.retried = event.seconds, event.retried
    if event.message or event.error:
        namer.explain(test, event.error, event.message, event.stack)
    return test


def _read_coverage(events: Sequence[NodeEvent], sites: Sequence[Site], run: Run) -> None:
    by_file: dict[str, set[str]] = {}
    for test in (test for test in run.tests.values() if not test.is_file):
        by_file.setdefault(test.file, set()).add(test.id)
    for event in (event for event in events if event.hits or event.unplaced):
        tests = {test for file in event.files for test in by_file.get(file, ())}
        for numbers, is_guess in ((event.hits, False), (event.unplaced, True)):
            for number in (number for number in numbers if 0 <= number < len(sites)):
                record_coverage(run, sites[number], tests or None, is_guess=is_guess)
        for number, times in zip(event.hits, event.times, strict=False):
            if 0 <= number < len(sites):
                run.reach[sites[number]].times += times
