"""Sorts the suite's failures into new, already red on the base, and flaky."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from couldfail.change import submodules
from couldfail.change.files import Change
from couldfail.change.lineage import Placed, lineage
from couldfail.core.errors import NotMeasured, Refused, Unconfinable
from couldfail.core.model import Finding, Level, Location
from couldfail.core.words import clip, count
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.experiments import own_causes
from couldfail.engine.lab.confined import RefusedRun
from couldfail.engine.lab.experiments import Lab, only
from couldfail.engine.runners.base import Request, Run, TestResult
from couldfail.engine.runners.failure_kinds import MISSING

RETRIES = 3
RETRY_SECONDS = 10
UNREACHABLE = re.compile(
    r"(?i)connection ?refused|\b(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|gaierror)\b|no such host|no route to host"
    r"|network is unreachable|could not translate host name|failed to resolve host|name or service not known"
    r"|connection to server (at|on socket) .* failed|could not connect to server|connect call failed"
    r"|can't connect to (local )?(MySQL )?server|ServerSelectionTimeoutError|connection timeout expired"
)
# These may quote such words, as a file's name or an error that was expected, with no service at fault.
_NO_SERVICE = re.compile(r"FileNotFoundError:|.*(DID NOT RAISE|not raised)")


class Retried(NamedTuple):
    steady: list[TestResult]  # these fail every time, by themselves or among the others
    once: list[TestResult]  # these never failed again


def locations(paths: Iterable[str]) -> list[Location]:
    return [Location(path) for path in paths][:10]


def request_for(tests: Sequence[TestResult], rename: Change | None = None) -> Request:
    """A request for some results' tests; with `rename`, under the names that they had on the base."""
    names = [base_name(rename, test.id) if rename else test.id for test in tests]
    if any(test.id.endswith("conftest.py") or not test.id for test in tests):
        return Request()
    return only(names, tests=None) if any(test.is_file for test in tests) else only(names)


def base_name(change: Change, test: str) -> str:
    """A test's id on the base, where it or its file had another name."""
    path, _, rest = test.partition("::")
    for written in (rest, rest.partition("[")[0]):  # a title may hold brackets; else they hold a row
        if old := _origins(change).get((path, written.replace("::", "."))):
            name = old.test.name.replace(".", "::") if path.endswith(".py") else old.test.name
            return f"{old.path}::{name}{rest.removeprefix(written)}"
    file = change.file(path)
    return file.old.path + test.removeprefix(path) if file and file.old else test


@lru_cache(maxsize=1)
def _origins(change: Change) -> dict[tuple[str, str], Placed]:
    """For each test that was renamed or moved, by its new file and name, the base's test."""
    family = lineage(change)
    kept = {(old.path, old.test.name) for old in family.old}
    heirs = ((descent.successors[0], descent.old) for descent in family.descents if descent.successors)
    return {(new.path, new.test.name): old for new, old in heirs if (new.path, new.test.name) not in kept}


class _Base:
    """How the suite's failing tests did on the base."""

    def __init__(self, lab: Lab, tests: Sequence[TestResult]) -> None:
        lost = submodules.lost(lab.change)
        # Why a failure there shows nothing. A pass still counts.
        self.doubt = f"its commit of {lost[0]} is not in this clone" if lost else None
        try:
            run = lab.run(request_for(tests, lab.change), oracle="old", code="old", budgeted=False)
        except NotMeasured as error:
            run, self.doubt = error.run if isinstance(error, RefusedRun) else Run(), str(error)
        results = [(test.id, run.result(base_name(lab.change, test.id))) for test in tests]
        self.passed = {name for name, result in results if result and result.outcome == "passed"}
        self.red = {name for name, result in results if result and result.is_red and not self.doubt}


def _is_added(change: Change, test: TestResult) -> bool:
    """Whether the change itself wrote a test, which therefore was not red before."""
    file = change.file(test.file)
    if not file or base_name(change, test.id) != test.id:
        return False
    family, place = lineage(change), (test.location.path, test.function)
    is_written = any((new.path, new.test.name) == place for new in family.new)
    return not file.old or (is_written and not family.descent(*place))


def steady(
    lab: Lab, tests: Sequence[TestResult], repeat: Callable[[Request, int], Run], whole: Request
) -> list[TestResult]:
    """Those that fail on every retry."""
    return _retry(lab, tests, repeat, whole).steady


def _retry(
    lab: Lab, tests: Sequence[TestResult], repeat: Callable[[Request, int], Run], whole: Request
) -> Retried:
    """A test that both passes and fails under the same conditions is flaky. One that always passes alone may
    be broken by an earlier test, so it is steady if it always fails among the others, in `whole`."""
    failing, passing = _retry_alone([test for test in tests if not test.hung], repeat)
    lab.pass_alone.update(test.id for test in passing)
    among, once, spent = passing, [], 0.0
    for attempt in range(1, RETRIES + 1):
        if among and (attempt < RETRIES or spent < RETRY_SECONDS):
            run = repeat(whole, attempt)
            spent += run.seconds
            once += [test for test in among if attempt == 1 and not _is_red(run, test)]
            among = [test for test in among if _is_red(run, test)]
    return Retried(failing + among + [test for test in tests if test.hung], once)


def _retry_alone(
    tests: list[TestResult], repeat: Callable[[Request, int], Run]
) -> tuple[list[TestResult], list[TestResult]]:
    """The tests that fail each time without the rest of the suite, and those that pass each time."""
    failing, passing, spent = tests, tests, 0.0
    for attempt in range(1, RETRIES + 1):
        left = list({test.id: test for test in failing + passing}.values())
        if left and spent < RETRY_SECONDS:
            try:
                run = repeat(request_for(left), attempt)
            except (Refused, Unconfinable):  # the user's own command can still be repeated
                return [], left
            spent += run.seconds
            failing = [test for test in failing if _is_red(run, test)]
            passing = [test for test in passing if not _is_red(run, test)]
    return failing, passing


def _is_red(run: Run, test: TestResult) -> bool:
    result = run.result(test.id)
    if result is None:  # a file that now loads has no result of its own
        return not (test.is_file and run.finished)
    return result.outcome not in ("passed", "xfailed", "xpassed", "skipped")


def is_cut_off(test: TestResult) -> bool:
    """Whether a test failed to reach a service."""
    is_named = (
        UNREACHABLE.search(test.failure) and test.kind not in MISSING and not _NO_SERVICE.match(test.failure)
    )
    return bool(is_named or UNREACHABLE.search(test.cause))


def triage(context: CheckContext, run: Run) -> Iterator[Finding]:
    base = _Base(context.lab, run.red)
    cut_off = [test for test in run.red if is_cut_off(test)]
    if any(test.id in base.passed for test in cut_off):
        cut_off = []  # the service is there, so the change is to blame
    red = _without(run.red, {test.id for test in cut_off})
    if cut_off:
        reason = f"a service is unreachable ({clip(cut_off[0].failure)}); start it and check again"
        if not _without(red, base.red):
            raise NotMeasured(reason)
        message = f"{count(len(cut_off), 'test')} could not run: {reason}"
        yield Finding(rule="not-measured", level=Level.WARNING, subject="suite", message=message)
    if not run.having("passed") and all(t.id in base.red and t.kind == "missing_module" for t in red):
        raise NotMeasured(
            f"no test could load, here or on the base ({clip(red[0].message)}); "
            "install the project's dependencies, or pass its interpreter with --python"
        )
    yield from _sort_out(context, run, red, base)


def _without(tests: Iterable[TestResult], names: Container[str]) -> list[TestResult]:
    return [test for test in tests if test.id not in names]


def _sort_out(context: CheckContext, run: Run, red: list[TestResult], base: _Base) -> Iterator[Finding]:
    lab = context.lab
    fresh, already = _without(red, base.red), [test for test in red if test.id in base.red]
    failing, once = _retry(
        lab,
        fresh,
        lambda request, n: lab.run(request, attempt=n, budgeted=False),
        replace(lab.whole, command="new", as_is=lab.scope.tests is None),
    )
    flaky = _without(fresh, {test.id for test in failing})
    unsure = _our_doing(lab, failing, already, once)
    for test in _without(failing, base.passed) if base.doubt else ():
        if not _is_added(context.change, test):
            unsure.setdefault(test.id, f"fails, and the base could not be compared: {base.doubt}")
    lab.unreliable.update(unsure, (test.id for test in flaky))
    context.failing = _without(failing, unsure)
    yield from _red(context, run)
    what, advice = "fails, as it did on the base", "fix or quarantine it, so that a red suite means something"
    yield from _grouped(context, _without(already, unsure), "already-red", Level.WARNING, what, advice)
    yield from _flaky(context, _without(flaky, unsure))
    yield from _unmeasured(context, red, unsure)


def _our_doing(
    lab: Lab, failing: list[TestResult], already: list[TestResult], once: list[TestResult]
) -> dict[str, str]:
    """What to say of each test whose failure the scratch copy or the probe caused."""
    reasons = {test.id: own_causes.of_the_copy(lab, test) for test in (*failing, *already)}
    found = {name: f"fails in the scratch copy, but {reason}" for name, reason in reasons.items() if reason}
    if left := [test.id for test in _without(failing, found) or _without(already, found)]:
        by_themselves = left if lab.pass_alone.isdisjoint(left) else []
        if own_causes.passes_without_probe(lab, by_themselves):
            found |= dict.fromkeys(left, "fails with couldfail's probe, and passed without it")
    if once:
        traced = own_causes.fail_when_traced(lab, request_for(once))
        found |= {test.id: "fails only while couldfail traces it" for test in once if test.id in traced}
    return found


def _red(context: CheckContext, run: Run) -> Iterator[Finding]:
    masked = ", though the test command exits 0" if run.status == 0 else ""
    for finding in _grouped(
        context, context.failing, "suite-red", Level.ERROR, f"fails{masked}", "fix the code, not the test"
    ):
        if masked:  # something in the change may be what hides it
            finding.related += locations(file.path for file in context.change.files if file.role.is_oracle)
        yield finding


def _unmeasured(context: CheckContext, red: list[TestResult], reasons: dict[str, str]) -> Iterator[Finding]:
    for reason in dict.fromkeys(reasons.values()):
        tests = [test for test in red if reasons.get(test.id) == reason]
        advice = "run it yourself to see whether it passes"
        for finding in _grouped(context, tests, "not-measured", Level.WARNING, reason, advice):
            finding.subject = "suite"  # the check, as in every finding of this rule
            yield finding


def retried(context: CheckContext, run: Run) -> Iterator[Finding]:
    """Tests that the project's own plugin ran until they passed."""
    flaky = [test for test in run.having("passed") if test.retried]
    context.lab.unreliable.update(test.id for test in flaky)
    return _flaky(context, flaky)


def _flaky(context: CheckContext, tests: Sequence[TestResult]) -> Iterator[Finding]:
    what = "failed, then passed on the same code"
    return _grouped(context, tests, "flaky-test", Level.WARNING, what, "make it deterministic")


def _grouped(
    context: CheckContext, tests: Sequence[TestResult], rule: str, level: Level, what: str, advice: str
) -> Iterator[Finding]:
    """One finding for each test file."""
    by_file: dict[str, list[TestResult]] = {}
    for test in tests:
        by_file.setdefault(test.file, []).append(test)
    for first, *others in by_file.values():
        hook = " (a hook reports it as passed)" if first.rewritten else ""
        hooks = locations(f.path for f in context.change.files if hook and b"def pytest_" in f.data("new"))
        yield Finding(
            rule=rule,
            level=level,
            path=first.location.path or None,
            line=first.location.line,
            related=[*hooks, *dict.fromkeys(test.location for test in others)][:10],
            subject=first.id,
            message=f"{first.id or 'loading the tests'} {what}{hook}"
            + (f" (and {count(len(others), 'other')} in that file)" if others else ""),
            witness=clip(first.failure, 240),
            help=advice,
            reproduce=context.rerun([first.file if first.is_file else first.id] if first.id else []),
        )
