"""Runs the second author's tests, drops the unsound ones, and reports each that fails."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from textwrap import dedent

from couldfail.change.versions import Version
from couldfail.core.errors import NotMeasured
from couldfail.core.model import Finding, Level, Location
from couldfail.core.text import decode_leniently
from couldfail.core.words import clip, count
from couldfail.engine.checks.base import CheckOutput
from couldfail.engine.done import held_out
from couldfail.engine.lab.confined import RefusedRun
from couldfail.engine.lab.lab import Lab
from couldfail.engine.runners.base import Run, Site, TestResult
from couldfail.engine.runners.failure_kinds import FAILED_EXPECTATION, UNDEFINED
from couldfail.languages import language_of
from couldfail.languages.tests import Strength, TestCase

RUNS, RUNS_WHEN_RED = 2, 5
MOST_LINES_SHOWN = 12
_QUOTED = re.compile(r"Task:\s*(.+)")


def judge(lab: Lab, placed: Mapping[str, Version], task: str, again: str) -> CheckOutput:
    """`again` is the command that runs the same tests once more."""
    if not lab.suite.reached_runner:
        raise NotMeasured("the project's own tests do not start")
    runs = [_run(lab, placed, lab.watched)]
    while len(runs) < (RUNS_WHEN_RED if any(not test.is_file for test in runs[0].red) else RUNS):
        runs.append(_run(lab, placed, ()))
    tests = [test for test in runs[0].tests.values() if test.file in placed]
    reasons = {test.id: _why_dropped(test, _written(placed, test), runs) for test in tests}
    kept = [test for test in tests if not reasons[test.id]]
    dropped = Counter(filter(None, reasons.values()))
    told = ", ".join(f"{number} {reason}" for reason, number in dropped.items())
    if not kept:
        raise NotMeasured(
            f"none of the second author's tests can be used: {told or 'the runner collected none'}"
        )
    failing = [test for test in kept if test.is_red]
    counts = {"passed": len(kept) - len(failing), "failed": len(failing), "dropped": dropped.total()}
    summary = (
        f"{counts['passed']} of the second author's {count(len(kept), 'test')} passed"
        + f"; dropped: {told}" * bool(told)
    )
    return CheckOutput(list(_findings(lab, placed, failing, runs[0], task, again)), summary, counts)


def _run(lab: Lab, placed: Mapping[str, Version], trace: tuple[Site, ...]) -> Run:
    try:
        return held_out.run_over(lab, lab.change, placed, tuple(placed), "new", trace)
    except RefusedRun as refused:
        return refused.run


def _written(placed: Mapping[str, Version], test: TestResult) -> TestCase | None:
    language = language_of(test.file)
    cases = (language.tests(placed[test.file].data) if language else None) or []
    named = (
        case
        for case in cases
        if case.name == test.function or test.id.partition("[")[0].endswith(case.short_name)
    )
    return next(named, None) or next(
        (each for each in cases if each.line <= test.location.line <= each.end_line), None
    )


def _why_dropped(test: TestResult, written: TestCase | None, runs: Sequence[Run]) -> str | None:
    is_own_slip = test.kind in UNDEFINED and all(frame.path == test.file for frame in test.frames)
    if test.is_file or (test.is_red and (is_own_slip or (test.outcome == "error" and not test.frames))):
        return "that do not load"
    if test.is_red and runs[0].blocked and test.kind not in FAILED_EXPECTATION:
        return "that reach outside the copy"
    if len({(other.outcome if (other := run.tests.get(test.id)) else None) for run in runs}) > 1:
        return "that are flaky"
    checks = not written or any(
        each.strength is not Strength.NONE and not each.swallowed for each in written.assertions
    )
    reaches = not runs[0].is_traced or any(test.id in each.tests for each in runs[0].reach.values())
    # A constant is read with no statement running.
    has_only_constants = all(each.at_import or not each.tests for each in runs[0].reach.values())
    can_fail = test.outcome == "passed" and checks and (reaches or has_only_constants)
    return None if test.is_red or can_fail else "that cannot fail"


def _findings(
    lab: Lab, placed: Mapping[str, Version], failing: Sequence[TestResult], run: Run, task: str, again: str
) -> Iterator[Finding]:
    by_sentence: dict[str, list[tuple[TestResult, list[str]]]] = {}
    for test in failing:
        written, lines = _written(placed, test), decode_leniently(placed[test.file].data).splitlines()
        own = lines[max(written.line - 3, 0) : written.end_line] if written else []
        body = lines[written.line - 1 : written.end_line] if written else []
        by_sentence.setdefault(_sentence(task, body, own, test), []).append((test, body))
    for sentence, ((test, body), *others) in by_sentence.items():
        place = _place(lab, run, test, "\n".join(body))
        code = dedent("\n".join([line for line in body if not _QUOTED.search(line)][:MOST_LINES_SHOWN]))
        yield Finding(
            rule="second-author-disagrees",
            level=Level.WARNING,
            path=place.path,
            line=place.line,
            subject=sentence,
            message=f'a second author reads the task otherwise: "{clip(sentence, 400)}"',
            witness=f"{code}\n{clip(test.failure, 400)}".strip()
            + f"\n(and {count(len(others), 'other test')})" * bool(others),
            help="if the code misreads that sentence, fix it and its tests; if the second author does, reword the task",
            reproduce=again,
        )


def _sentence(task: str, body: list[str], with_lead: list[str], test: TestResult) -> str:
    """The sentence of the task that a test quotes, or else the one that is most like it."""
    quotes = (found[1] for line in (*body, *with_lead) if (found := _QUOTED.search(line)))
    said = next(quotes, " ".join([test.id, *body]).replace("_", " ")).lower()
    sentences = [
        " ".join(each.split())
        for each in re.split(r"(?<=[.!?])\s+|\n\s*(?:\n|[-*#]+ )", task)
        if each.strip()
    ]
    words = re.findall(r"\w+", said)

    def likeness(sentence: str) -> tuple[int, int]:
        own = re.findall(r"\w+", sentence.lower())
        return SequenceMatcher(None, own, words, autojunk=False).find_longest_match().size, len(
            {*own} & {*words}
        )

    return max(sentences, key=likeness)


def _place(lab: Lab, run: Run, test: TestResult, code: str) -> Location:
    """The changed function that the test names or runs."""
    ran = {site for site, reach in run.reach.items() if test.id in reach.tests}
    functions = [(path, each) for path, edits in lab.change.edits.items() for each in edits.functions]
    best = max(
        functions,
        key=lambda each: ((each[0], each[1].entry) in ran, each[1].name.rpartition(".")[2] in code),
        default=None,
    )
    return Location(best[0], best[1].line) if best else Location(next(iter(lab.change.edits), test.file))
