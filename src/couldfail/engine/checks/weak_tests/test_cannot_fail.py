"""A new or edited test that would pass whatever the code did."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from couldfail.change.lineage import LocatedTest, lineage
from couldfail.core.model import Finding, Level, Location
from couldfail.core.words import count
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.checks.weak_tests.own_mocks import is_called_by_the_test
from couldfail.engine.experiments import oracles
from couldfail.engine.experiments.subjects import sources_defining
from couldfail.engine.lab.lab import only
from couldfail.engine.runners.base import Site
from couldfail.engine.runners.failure_kinds import FAILED_EXPECTATION
from couldfail.languages import language_of
from couldfail.languages.base import Measurable, Spot
from couldfail.languages.tampering import tampering_of
from couldfail.languages.tests import Assertion, Strength, TestCase

MOST_TRIED = 12

# Names by which a test says that running without an error, or repeatably, is its whole point.
_SMOKE = re.compile(
    r"(?i)(not?|never|without|doesn.?t)_?(raise|crash|error|fail|throw|warn|exception|hang|leak)|smoke|accept|allow"
    r"|(?<!in)valid(_|$)|import|bench|tolerat|ignor|no_?op|pass(es)?(_|$)|succe|_ok(_|$)|silent|harmless|safe"
)
_REPEATABLE = re.compile(
    r"(?i)determin|stable|same|repeat|idempot|consistent|cach|reproduc|equal|hash|eq(_|$)|reflex"
)
_CHECKS_ELSEWHERE = re.compile(
    r"(?i)assert|check|verify|expect|compare|snapshot|regression|benchmark|raises|fail"
)


class Suspicion(NamedTuple):
    what: str
    assertions: tuple[Assertion, ...] = ()  # to confirm it, make these false; with none, break the code
    is_excused: bool = False
    needs_a_run: bool = False  # the text alone is too little for a warning


def find(context: CheckContext) -> Iterator[Finding]:
    if context.laboratory and not context.is_green:
        return
    found: dict[tuple[str, str, Level], list[Finding]] = {}
    tried = 0
    for placed in _candidates(context):
        path, test = placed
        suspicion = _suspect(context, placed)
        if not suspicion:
            continue
        witness, ids = None, []
        if context.laboratory:
            ids = _passing_ids(context, placed)
            tried += bool(ids)
            if not ids or tried > MOST_TRIED or not (witness := _confirm(context, placed, suspicion, ids)):
                continue
        is_guess = not context.laboratory and (suspicion.needs_a_run or not test.assertions)
        level = Level.NOTE if suspicion.is_excused or is_guess else Level.WARNING
        found.setdefault((path, suspicion.what, level), []).append(
            Finding(
                rule="test-cannot-fail",
                level=level,
                path=path,
                line=test.line,
                subject=f"{test.name} {test.body}",
                message=f"{test.name} {suspicion.what}",
                witness=witness,
                help="assert on the real code's result, against a value that you worked out apart from it",
                reproduce=context.command("check", *([] if ids else ["--static"])),
            )
        )
    for first, *others in found.values():
        first.related = [Location(other.path or "", other.line or 1) for other in others]
        first.message += f" (as with {count(len(others), 'other test')})" if others else ""
        yield first


def _candidates(context: CheckContext) -> Iterator[LocatedTest]:
    """The new and edited tests that run, and that have no warning or error yet."""
    family, faulted = lineage(context.change), context.explained.faulted_test_lines
    # A test that was as weak on the base is not this change's doing.
    inherited = {new for d in family.descents if not d.old.test.assertions for new in d.successors[:1]}
    for placed in family.edited:
        path, test = placed
        if not test.discoverable or test.skip or placed in inherited or not tampering_of(path):
            continue
        if not any((path, line) in faulted for line in range(test.line, test.end_line + 1)):
            yield placed


def _passing_ids(context: CheckContext, placed: LocatedTest) -> list[str]:
    results = oracles.by_definition(context.lab.suite).get((placed.path, placed.test.name), [])
    return [result.id for result in results if result.outcome == "passed"]


def _suspect(context: CheckContext, placed: LocatedTest) -> Suspicion | None:
    """Why, from its text and its coverage, a test may be unable to fail."""
    path, test = placed
    if not test.assertions:
        if any(_CHECKS_ELSEWHERE.search(name) for name in test.names) and not context.laboratory:
            return None
        return Suspicion("asserts nothing", is_excused=bool(_SMOKE.search(test.short_name)))
    reached = [assertion for assertion in test.assertions if _is_reached(context, path, assertion)]
    return _suspect_unreached(test, reached) or _suspect_reached(context, placed, reached)


def _suspect_unreached(test: TestCase, reached: list[Assertion]) -> Suspicion | None:
    must_run = [a for a in test.assertions if a.expected or a.strength is Strength.NONE]  # not `fail()`
    if must_run and not reached:
        return Suspicion("never reaches an assertion", tuple(must_run))
    cut_off = [a for a in must_run if a not in reached and any(a.line in r.encloses for r in reached)]
    if cut_off:
        return Suspicion(
            "has an assertion after the call that raises, which is never reached", tuple(cut_off)
        )
    return None


def _suspect_reached(
    context: CheckContext, placed: LocatedTest, reached: list[Assertion]
) -> Suspicion | None:
    test = placed.test
    real = [a for a in reached if a.strength is not Strength.NONE]
    if reached and not real:
        return Suspicion("asserts only what is always true", is_excused=bool(_SMOKE.search(test.short_name)))
    if real and all(assertion.swallowed for assertion in real):
        return Suspicion("swallows its own assertions", tuple(real))
    if real and all(_compares_with_itself(assertion) for assertion in real):
        what = "takes its expected value from the code under test"
        is_meant = _REPEATABLE.search(test.short_name) or all(_spans_a_call(test, a) for a in real)
        return Suspicion(what, is_excused=bool(is_meant))
    return _suspect_mocks(context, placed, real) if real else None


def _suspect_mocks(context: CheckContext, placed: LocatedTest, real: list[Assertion]) -> Suspicion | None:
    path, test = placed
    tampering, data = tampering_of(path), context.change.read("new", path) or b""
    assert tampering
    mocked = tampering.mocked(data, test)
    if any(f"{name}(" in assertion.subject for name in mocked for assertion in real):
        return Suspicion(
            f"replaces {min(mocked)} with a mock, then tests the mock", is_excused="autospec" in test.name
        )
    if all(is_called_by_the_test(assertion, test) for assertion in real):
        return Suspicion("calls a mock itself, then asserts that it was called", needs_a_run=True)
    if tampering.is_self_contained(data, test):
        return Suspicion("checks only its own mocks and values", needs_a_run=True)
    return None


def _compares_with_itself(assertion: Assertion) -> bool:
    return assertion.subject == assertion.expected and "(" in assertion.subject


def _spans_a_call(test: TestCase, assertion: Assertion) -> bool:
    """Whether a value is read before and after some other call, to show that the call leaves it alone."""
    between = (
        "".join(test.body.split(assertion.subject)[1:2]) if test.body.count(assertion.subject) > 1 else ""
    )
    return any(not _CHECKS_ELSEWHERE.search(name) for name in re.findall(r"(?<![\w.])([\w.]+)\(", between))


def _is_reached(context: CheckContext, path: str, assertion: Assertion) -> bool:
    site = Site(path, Spot(assertion.line, assertion.column or 0))
    return not context.laboratory or site not in context.lab.watched or site in context.lab.suite.reach


def _confirm(context: CheckContext, placed: LocatedTest, suspicion: Suspicion, ids: list[str]) -> str | None:
    """Try to make the test fail. Returns what the run showed, or None if the test did fail."""
    lab = context.lab
    request = only(ids, patience=lab.patience)
    file, tampering = context.change.file(placed.path), tampering_of(placed.path)
    assert file and file.new and tampering
    wrong = tampering.falsified(file.new.data, suspicion.assertions) if suspicion.assertions else None
    if wrong is None:
        has_noticed = context.failing_on_base.intersection(ids) and not placed.test.assertions
        return None if has_noticed else _try_emptying(context, placed.test, ids)
    run = lab.run(request, edits=[replace(file.new, data=wrong)])
    return "with its assertions made false, it still passes" if run.passed(ids) else None


def _try_emptying(context: CheckContext, test: TestCase, ids: list[str]) -> str | None:
    """Empty each function that the test names, and see whether an assertion notices."""
    lab = context.lab
    unnoticed: list[str] = []
    crashes = 0
    for version, outline in sources_defining(context.change, test.names):
        language = language_of(version.path)
        assert isinstance(language, Measurable)
        for function in outline.functions:
            if function.name.rpartition(".")[2] not in test.names or len(unnoticed) + crashes >= 4:
                continue
            if not test.assertions and function.is_guard:
                return None  # raising is all that it does, and the test would see that
            if mutation := language.empty(version.data, function):
                run = lab.run(only(ids, patience=lab.patience), edits=[replace(version, data=mutation.data)])
                if run.unbuilt:
                    return None
                if any(result.kind in FAILED_EXPECTATION for result in run.red):
                    return None
                crashes += not run.passed(ids)
                unnoticed += [f"{function.name}()"] if run.passed(ids) else []
    if unnoticed:
        return f"with {unnoticed[-1]} emptied, it still passes"
    if crashes:
        return "only a crash makes it fail" if test.assertions else None
    return "it calls none of the project's functions" if test.assertions else None
