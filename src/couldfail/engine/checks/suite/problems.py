"""The findings about what went wrong in the suite's run."""

from collections.abc import Iterator

from couldfail.core.model import Finding, Level
from couldfail.core.words import count, tail
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.checks.common import locations
from couldfail.engine.checks.suite import red_tests
from couldfail.engine.experiments.suite import SuiteState, base_suite, hung_test_on_base
from couldfail.engine.runners.base import Run


def findings(context: CheckContext, run: Run, state: SuiteState) -> Iterator[Finding]:
    match state.problem:
        case "hang":
            yield _hang(context, run, state.is_new)
        case "no_runner":
            yield _no_runner(context, run)
        case "cut_short":
            yield _cut_short(context, run, is_old=not state.is_new)
        case "red_tests":
            yield from red_tests.findings(context, run, state.triage)
        case "no_tests":
            yield _no_tests(context, run)
        case "command_fails":
            yield _command_fails(context, run, is_old=not state.is_new)
    yield from red_tests.flaky(context, state.retried)
    for gap in run.gaps:
        yield Finding(rule="not-measured", level=Level.NOTE, subject="suite", message=gap)


def _likely_cause(context: CheckContext) -> str | None:
    """The changed file to point at when no test can be named."""
    change = context.change
    read = (f for f in change.files if context.lab.runner.reads(f.path, f.data("old"), f.data("new")))
    oracle = (file for file in change.files if file.role.is_oracle)
    return next(
        (file.path for group in (read, oracle, change.files) for file in group if not file.inert), None
    )


def _hang(context: CheckContext, run: Run, was_quick: bool) -> Finding:
    limit = context.config.stall_seconds
    test = next(iter(run.having("unfinished")), None)
    was = hung_test_on_base(context.lab)
    return Finding(
        rule="suite-hangs",
        level=Level.ERROR if was_quick else Level.WARNING,
        path=test.location.path if test else _likely_cause(context),
        line=test.location.line if test else None,
        subject=test.id if test else "",
        message=f"{test.id if test else 'the test command'} was stopped after {limit:g} s without finishing",
        witness=f"on the base it passes in {was.seconds:.2f} s" if was and was_quick else tail(run.output, 3),
        help="fix the hang; if it is only slow, raise --test-timeout",
        reproduce=context.rerun([test.id] if test else []),
    )


def _no_runner(context: CheckContext, run: Run) -> Finding:
    return Finding(
        rule="no-tests" if run.status == 0 else "suite-red",
        level=Level.ERROR,
        path=_likely_cause(context),
        message=f"the test command exits {run.status} without running a test, which it did not on the base",
        witness=tail(run.output),
        help="make the command run the tests again",
        reproduce=context.rerun([]),
    )


def _cut_short(context: CheckContext, run: Run, is_old: bool) -> Finding:
    test = next(iter(run.having("unfinished")), None)
    missed = run.having("unfinished", "not_run")
    sources = [file.path for file in context.change.files if not file.inert]
    return Finding(
        rule="suite-cut-short",
        level=Level.WARNING if is_old else Level.ERROR,
        path=test.location.path if test else _likely_cause(context),
        line=test.location.line if test else None,
        related=locations(sources),
        message=(
            f"the run ended with exit status {run.status} "
            + (f"during {test.id}" if test else "before it was complete")
            + (f"; {count(len(missed), 'test')} of {len(run.tests)} gave no result" if missed else "")
        ),
        witness="it does so on the base too" if is_old else tail(run.output, 3),
        help="find the exit, crash or option that ends the run early",
        reproduce=context.rerun([]),
    )


def _no_tests(context: CheckContext, run: Run) -> Finding:
    passed_before = len(base_suite(context.lab).having("passed"))
    now = f"no test ran and passed, of {len(run.tests)} collected" if run.tests else "no tests were collected"
    return Finding(
        rule="no-tests",
        level=Level.ERROR if passed_before else Level.WARNING,
        path=_likely_cause(context),
        message=f"{now}, so the run shows nothing",
        witness=f"on the base, {count(passed_before, 'test')} passed"
        if passed_before
        else tail(run.output, 2),
        help="restore the tests"
        if passed_before
        else "add a test, or say how to run them with --test-command",
        reproduce=context.rerun([]),
    )


def _command_fails(context: CheckContext, run: Run, is_old: bool) -> Finding:
    return Finding(
        rule="already-red" if is_old else "suite-red",
        level=Level.WARNING if is_old else Level.ERROR,
        path=_likely_cause(context),
        message=f"every test passes, but the test command exits {run.status}"
        + (", as on the base" if is_old else ""),
        witness=tail(run.output),
        help="fix the step that fails: often a coverage floor or a linter",
        reproduce=context.rerun([]),
    )
