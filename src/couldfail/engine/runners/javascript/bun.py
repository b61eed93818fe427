"""Turns what one `bun test` wrote into the events that the probe in Node would have sent."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from xml.etree import ElementTree

from msgspec.structs import replace

from couldfail.core import limits, screening
from couldfail.core.text import decode_leniently
from couldfail.engine.runners.base import Outcome, Site
from couldfail.engine.runners.common import reports
from couldfail.engine.runners.common.naming import Namer
from couldfail.engine.runners.javascript.events import NodeEvent

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_HEADING = re.compile(r"(?m)^(?:::group::)?(\S.*[._](?:test|spec)\.[cm]?[jt]sx?):$")
_UNHANDLED = re.compile(r"(?s)# Unhandled error between tests\n-+\n(.*?)\n-{20,}")
_RESULT = re.compile(
    r"(?m)^(?:\((?:pass|fail|skip|todo)\)|[✓✗»✎]) (.*?)( \(attempt \d+\))?(?: \[[\d.]+m?s\])?$"
)
_ERROR = re.compile(r"(?ms)^(error|\w*Error): (.*?)(?=^\s+at |\Z)")
_NO_TESTS = re.compile(r"No tests found|did not match any test files|0 test files matching")
_NO_TEST_OF_ITS_OWN = ("(unnamed)", "(unhandled error)")  # a hook, or the file itself


def events_of(launch: NodeEvent, sites: Sequence[Site], namer: Namer) -> Iterator[NodeEvent]:
    """`launch` names the folder of the reports, and the one in which Bun ran."""
    output = _COLOUR.sub("", decode_leniently(_read(launch, "output")))
    version = next(iter(re.findall(r"bun test v([\d.]+)", output)), "")
    yield NodeEvent("launch", launch.pid, runner="Bun", version=version)
    yield NodeEvent("session", launch.pid)
    parts = _HEADING.split(output)
    printed: dict[str, str] = {}
    for name, text in zip(parts[1::2], parts[2::2], strict=True):
        printed[name] = printed.get(name, "") + text
    report = _report(launch)
    tests = [
        replace(test, pid=launch.pid, file=os.path.join(launch.folder, name))
        for suite in (report if report is not None else ())
        for name in [suite.get("file", "")]
        for test in _tests(suite, printed.get(name, ""))
    ]
    for name, text in printed.items():  # the report lacks a file that could not be loaded
        for error in _UNHANDLED.findall(text):
            yield _failed(NodeEvent("broken", launch.pid, os.path.join(launch.folder, name)), error)
    yield from tests
    if report is not None or _NO_TESTS.search(output) or re.search(r"(?m)^Ran 0 tests", output):
        yield NodeEvent("finish", launch.pid)
    if sites:
        files = sorted({namer.relative(test.file) for test in tests})
        yield replace(_coverage(launch, version, sites, namer), files=files)


def _read(launch: NodeEvent, name: str) -> bytes:
    file = Path(launch.file, name)
    return screening.read(file, limits.REPORT_BYTES) if file.is_file() else b""


def _report(launch: NodeEvent) -> ElementTree.Element | None:
    screening.xml(data := _read(launch, "junit.xml"))
    try:
        return ElementTree.fromstring(data)
    except ElementTree.ParseError:
        return None


def _cases(suite: ElementTree.Element, titles: list[str]) -> Iterator[tuple[list[str], ElementTree.Element]]:
    for child in suite:
        own = [*titles, child.get("name", "")]
        yield from [(own, child)] if child.tag == "testcase" else _cases(child, own)


def _tests(suite: ElementTree.Element, printed: str) -> Iterator[NodeEvent]:
    """Yield one file's results. Before Bun 1.4, why a test failed is only printed, above its result."""
    parts = _RESULT.split(printed)
    above = dict(zip(parts[1::3], parts[0::3], strict=False))
    retried = {name for name, attempt in zip(parts[1::3], parts[2::3], strict=True) if attempt}
    cases = list(_cases(suite, []))
    last = {" > ".join(titles): case for titles, case in cases}
    for titles, case in cases:
        name, failure = " > ".join(titles), case.find("failure")
        if name in retried and case is not last[name]:
            continue
        outcome: Outcome = "passed" if case.find("skipped") is None else "skipped"
        test = NodeEvent(
            "broken" if failure is not None and titles[-1] in _NO_TEST_OF_ITS_OWN else "test",
            pid=0,
            titles=titles,
            line=int(case.get("line", 0)) or None,
            outcome=outcome if failure is None else "failed",
            seconds=float(case.get("time", 0)),
            retried=name in retried or case.find("flakyFailure") is not None,
        )
        yield test if failure is None else _failed(test, failure.text or above.get(name, ""))


def _failed(event: NodeEvent, text: str) -> NodeEvent:
    name, message = found.groups() if (found := _ERROR.search(text)) else ("error", text)
    name = "AssertionError" if message.startswith("expect(") else name.replace("error", "Error")
    return replace(event, error=name, message=message.strip(), stack=text)


def _coverage(launch: NodeEvent, version: str, sites: Sequence[Site], namer: Namer) -> NodeEvent:
    """Bun counts by line, so a line that ran shows only that the first thing on it did."""
    report = reports.read(_read(launch, "lcov.info"))
    covered = {namer.relative(os.path.join(launch.folder, name)): lines for name, lines in report.items()}
    text = cache(partial(_lines, namer.tree))
    blurs_ends = version.startswith(("1.2.", "1.3.", "1.4."))
    event = NodeEvent("hits", launch.pid)
    for number, (path, (line, column)) in enumerate(sites):
        if path not in covered:
            if not covered or namer.written(path):  # it leaves out test files, and those never loaded
                event.unplaced.append(number)
        elif (ran := covered[path].get(line)) is not False:
            own, following = [*text(path)[line - 1 : line + 1], "", ""][:2]
            ends_block = following.lstrip().startswith(("}", "case ", "default:"))
            is_sure = ran and not own[:column].strip() and not (blurs_ends and ends_block)
            (event.hits if is_sure else event.unplaced).append(number)
    return event


def _lines(tree: Path, path: str) -> list[str]:
    return decode_leniently((tree / path).read_bytes()).split("\n")
