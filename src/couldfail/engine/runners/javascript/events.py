"""Turns the events of the probe in Node into a run's results."""

import re
from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from couldfail.change.files import Change
from couldfail.core.ecosystems import JAVASCRIPT
from couldfail.engine.runners import event_lines
from couldfail.engine.runners.base import Outcome, Run, Site
from couldfail.engine.runners.common.executor import record_coverage
from couldfail.engine.runners.common.naming import Namer

_UNBUILT = re.compile(
    r"\berror.{0,12}TS\d{4}|\bTS\d{4}: |Transform failed|PARSE_ERROR|SyntaxError: .*Unexpected"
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
    unplaced: list[int] = []  # statements of a script that ran, which could not be found in it
    files: list[str] = []  # those whose code ran along with the hits


def test_files(change: Change) -> set[str]:
    named = re.compile(r"\.(test|spec)\.\w+$")
    return {path for path in change.paths("new") if path.endswith(JAVASCRIPT.suffixes) and named.search(path)}


def read(data: bytes, sites: Sequence[Site], run: Run, namer: Namer) -> None:
    events = event_lines.decode(data, NodeEvent)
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
            name = ".".join(title.lstrip(".") for title in event.titles)
            test = namer.add(path, name, namer.find(path, event.titles, event.line), event.outcome)
            test.seconds, test.retried = event.seconds, event.retried
            test.launch = launches.index(event.pid) if event.pid in launches else 0
            if event.message or event.error:
                namer.explain(test, event.error, event.message, event.stack)
        elif event.kind == "foreign":
            run.foreign += event.files
    run.unbuilt |= not run.tests and bool(_UNBUILT.search(run.output))
    _read_coverage(events, sites, run)


def _read_coverage(events: Sequence[NodeEvent], sites: Sequence[Site], run: Run) -> None:
    by_file: dict[str, set[str]] = {}
    for test in (test for test in run.tests.values() if not test.is_file):
        by_file.setdefault(test.file, set()).add(test.id)
    for event in (event for event in events if event.hits or event.unplaced):
        tests = {test for file in event.files for test in by_file.get(file, ())}
        for numbers, is_guess in ((event.hits, False), (event.unplaced, True)):
            for number in (number for number in numbers if 0 <= number < len(sites)):
                record_coverage(run, sites[number], tests or None, is_guess=is_guess)
