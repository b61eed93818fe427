"""Sorts the suite's failures into new, already red on the base, and flaky."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from couldfail.change.files import Change
from couldfail.checks.base import Inquiry
from couldfail.errors import NotMeasured
from couldfail.lab.experiments import Lab, only
from couldfail.model import Finding, Level, Location
from couldfail.runners.base import Request, Run, TestResult, file_of
from couldfail.words import clip, count

RETRIES = 3
RETRY_SECONDS = 10
UNREACHABLE = re.compile(
    r"(?i)connection ?refused|ECONNREFUSED|ENOTFOUND|EAI_AGAIN|gaierror|no such host|no route to host"
    r"|network is unreachable|could not translate host name|failed to resolve host|name or service not known"
    r"|connection to server (at|on socket) .* failed|could not connect to server|connect call failed"
    r"|can't connect to (local )?(MySQL )?server|ServerSelectionTimeoutError|connection timeout expired"
)


def locations(paths: Iterable[str]) -> list[Location]:
    return [Location(path) for path in paths][:10]


def request_for(tests: Sequence[TestResult], rename: Change | None = None) -> Request:
    """A request for some results' tests; with `rename`, under the names that they had on the base."""
    names = [base_name(rename, test.id) if rename else test.id for test in tests]
    if any(test.id.endswith("conftest.py") or not test.id for test in tests):
        return Request()
    return only(names, tests=None) if any(test.is_file for test in tests) else only(names)


def base_name(change: Change, test: str) -> str:
    file = change.file(file_of(test))
    return file.old.path + test.removeprefix(file_of(test)) if file and file.old else test


def red_on_base(lab: Lab, tests: Sequence[TestResult], rename: Change | None) -> set[str]:
    base = lab.run(request_for(tests, rename), oracle="old", code="old", budgeted=False)
    results = {test.id: base.result(base_name(rename, test.id) if rename else test.id) for test in tests}
    return {name for name, result in results.items() if result and result.is_red}


def steady(
    lab: Lab, tests: Sequence[TestResult], repeat: Callable[[Request, int], Run], whole: Request
) -> list[TestResult]:
    """Those that fail again. A test that passes alone may still fail among the others, in `whole`."""
    failing, spent = [test for test in tests if not test.hung], 0.0
    hung = [test for test in tests if test.hung]
    pass_alone = []
    for attempt in range(1, RETRIES + 1):
        if failing and spent < RETRY_SECONDS:
            run = repeat(request_for(failing), attempt)
            spent += run.seconds
            failing = [test for test in failing if _is_red(run, test)]
            if attempt == 1:
                pass_alone = [test for test in tests if test not in failing and not test.hung]
    if pass_alone:
        lab.pass_alone.update(test.id for test in pass_alone)
        again = repeat(whole, 1)
        failing += [test for test in pass_alone if _is_red(again, test)]
    return failing + hung


def _is_red(run: Run, test: TestResult) -> bool:
    result = run.result(test.id)
    if result is None:  # a file that now loads has no result of its own
        return not (test.is_file and run.finished)
    return result.outcome not in ("passed", "xfailed", "xpassed", "skipped")


def _cut_off(inquiry: Inquiry, run: Run) -> list[TestResult]:
    """Tests that could not reach a service. If one passes on the base, the change is to blame."""
    tests = [test for test in run.red if UNREACHABLE.search(f"{test.failure} {test.cause}")]
    if not tests:
        return []
    base = inquiry.lab.run(request_for(run.red, inquiry.change), oracle="old", code="old", budgeted=False)
    return [] if any(base.passed([base_name(inquiry.change, test.id)]) for test in tests) else tests


def triage(inquiry: Inquiry, run: Run) -> Iterator[Finding]:
    lab = inquiry.lab
    old = red_on_base(lab, run.red, inquiry.change)
    if cut_off := _cut_off(inquiry, run):
        reason = f"a service is unreachable ({clip(cut_off[0].failure)}); start it and check again"
        if all(test in cut_off or test.id in old for test in run.red):
            raise NotMeasured(reason)
        message = f"{count(len(cut_off), 'test')} could not run: {reason}"
        yield Finding(rule="not-measured", level=Level.WARNING, subject="suite", message=message)
        run = replace(run, tests={name: test for name, test in run.tests.items() if test not in cut_off})
    if not run.having("passed") and all(t.id in old and t.error == "ModuleNotFoundError" for t in run.red):
        raise NotMeasured(
            f"no test could load, here or on the base ({clip(run.red[0].message)}); "
            "install the project's dependencies, or pass its interpreter with --python"
        )
    fresh = [test for test in run.red if test.id not in old]
    failing = steady(
        lab,
        fresh,
        lambda request, n: lab.run(request, attempt=n, budgeted=False),
        replace(lab.whole, command="new", as_is=lab.scope.tests is None),
    )
    inquiry.failing = failing
    flaky = [test for test in fresh if test not in failing]
    lab.unreliable.update(test.id for test in flaky)
    masked = ", though the test command exits 0" if run.status == 0 else ""
    for finding in _grouped(
        inquiry, failing, "suite-red", Level.ERROR, f"fails{masked}", "fix the code, not the test"
    ):
        if masked:  # something in the change may be what hides it
            finding.related += locations(file.path for file in inquiry.change.files if file.role.is_oracle)
        yield finding
    already = [test for test in run.red if test.id in old]
    advice = "fix or quarantine it, so that a red suite means something"
    yield from _grouped(
        inquiry, already, "already-red", Level.WARNING, "fails, as it did on the base", advice
    )
    yield from _flaky(inquiry, flaky)


def retried(inquiry: Inquiry, run: Run) -> Iterator[Finding]:
    """Tests that the project's own plugin ran until they passed."""
    flaky = [test for test in run.having("passed") if test.retried]
    inquiry.lab.unreliable.update(test.id for test in flaky)
    return _flaky(inquiry, flaky)


def _flaky(inquiry: Inquiry, tests: Sequence[TestResult]) -> Iterator[Finding]:
    what = "failed, then passed on the same code"
    return _grouped(inquiry, tests, "flaky-test", Level.WARNING, what, "make it deterministic")


def _grouped(
    inquiry: Inquiry, tests: Sequence[TestResult], rule: str, level: Level, what: str, advice: str
) -> Iterator[Finding]:
    """One finding for each test file."""
    by_file: dict[str, list[TestResult]] = {}
    for test in tests:
        by_file.setdefault(test.file, []).append(test)
    for first, *others in by_file.values():
        hook = " (a hook reports it as passed)" if first.rewritten else ""
        hooks = locations(f.path for f in inquiry.change.files if hook and b"def pytest_" in f.data("new"))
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
            reproduce=inquiry.rerun([first.file if first.is_file else first.id] if first.id else []),
        )
