"""Is the suite green, by the runner's own results and whatever the command's exit status?"""

from collections import Counter
from collections.abc import Iterator

from couldfail.change import submodules
from couldfail.core.errors import NotMeasured
from couldfail.core.model import Finding, Level
from couldfail.core.words import clip, count, tail
from couldfail.engine.checks.base import CheckContext, CheckOutput
from couldfail.engine.experiments import failures, own_causes
from couldfail.engine.lab.experiments import only, require_own_code
from couldfail.engine.runners.base import Request, Run

_WHOLE_BASE = Request(command="old", as_is=True)


def check(context: CheckContext) -> CheckOutput:
    run = context.lab.suite
    require_own_code(run)
    findings = list(_findings(context, run))
    context.is_green = (
        run.finished and bool(run.having("passed")) and all(f.level is not Level.ERROR for f in findings)
    )
    counts = dict(Counter(str(test.outcome) for test in run.tests.values()))
    summary = ", ".join(f"{number} {outcome.replace('_', ' ')}" for outcome, number in counts.items())
    scope = context.lab.scope
    counts |= {"selected": len(run.tests), "total": scope.total(run)}
    return CheckOutput(
        findings, "; ".join(filter(None, [summary or "no tests ran", scope.describe(run)])), counts
    )


def _findings(context: CheckContext, run: Run) -> Iterator[Finding]:
    if run.timed_out:
        yield _hang(context, run)
    elif not run.reached_runner:
        yield _no_runner(context, run)
    elif not run.finished or (run.having("not_run") and not run.red):
        yield _cut_short(context, run)
    elif run.red:
        yield from failures.triage(context, run)
    elif not run.having("passed"):
        yield _no_tests(context, run)
    elif run.status != 0:
        yield _command_fails(context, run)
    if run.finished:
        yield from failures.retried(context, run)


def _base(context: CheckContext) -> Run:
    base = context.lab.run(_WHOLE_BASE, oracle="old", code="old", budgeted=False)
    if base.status != 0 and (lost := submodules.lost(context.change)):
        raise NotMeasured(f"the test command fails, and the base's commit of {lost[0]} is not in this clone")
    return base


def _rule_out_own_causes(context: CheckContext, run: Run) -> None:
    """For a command that fails with no test to blame."""
    if run.status and (reason := own_causes.left_out(context.lab, tail(run.output))):
        raise NotMeasured(f"the test command exits {run.status}, but {reason}")
    if own_causes.passes_without_probe(context.lab):
        raise NotMeasured(f"the test command exits {run.status} with couldfail's probe, and 0 without it")


def _culprit(context: CheckContext) -> str | None:
    """Where to look when no test can be named."""
    change = context.change
    read = (f for f in change.files if context.lab.runner.reads(f.path, f.data("old"), f.data("new")))
    oracle = (file for file in change.files if file.role.is_oracle)
    return next(
        (file.path for group in (read, oracle, change.files) for file in group if not file.inert), None
    )


def _hang(context: CheckContext, run: Run) -> Finding:
    limit = context.config.stall_seconds
    test = next(iter(run.having("unfinished")), None)
    was = None
    if test:
        was = context.lab.run(only([test.id]), oracle="old", code="old", budgeted=False).tests.get(test.id)
    was_quick = was is not None and was.outcome == "passed" and was.seconds * 10 < limit
    return Finding(
        rule="suite-hangs",
        level=Level.ERROR if was_quick else Level.WARNING,
        path=test.location.path if test else _culprit(context),
        line=test.location.line if test else None,
        subject=test.id if test else "",
        message=f"{test.id if test else 'the test command'} was stopped after {limit:g} s without finishing",
        witness=f"on the base it passes in {was.seconds:.2f} s" if was and was_quick else tail(run.output, 3),
        help="fix the hang; if it is only slow, raise --test-timeout",
        reproduce=context.rerun([test.id] if test else []),
    )


def _no_runner(context: CheckContext, run: Run) -> Finding:
    base = _base(context)
    if base.having("passed") or (run.status != 0 and base.status == 0):
        _rule_out_own_causes(context, run)
        return Finding(
            rule="no-tests" if run.status == 0 else "suite-red",
            level=Level.ERROR,
            path=_culprit(context),
            message=f"the test command exits {run.status} without running a test, which it did not on the base",
            witness=tail(run.output),
            help="make the command run the tests again",
            reproduce=context.rerun([]),
        )
    if lines := [line for line in run.output.splitlines() if failures.UNREACHABLE.search(line)]:
        raise NotMeasured(f"a service is unreachable ({clip(lines[-1])}); start it and check again")
    output = f"; it printed: {tail(run.output, 3)}" if run.output.strip() else ""
    raise NotMeasured(f"the test command exited {run.status} without {context.lab.runner.expects}{output}")


def _cut_short(context: CheckContext, run: Run) -> Finding:
    test = next(iter(run.having("unfinished")), None)
    missed = run.having("unfinished", "not_run")
    _rule_out_own_causes(context, run)
    base = _base(context)
    is_old = not base.finished or bool(base.having("not_run"))
    sources = [file.path for file in context.change.files if not file.inert]
    return Finding(
        rule="suite-cut-short",
        level=Level.WARNING if is_old else Level.ERROR,
        path=test.location.path if test else _culprit(context),
        line=test.location.line if test else None,
        related=failures.locations(sources),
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
    passed_before = len(_base(context).having("passed"))
    now = f"no test ran and passed, of {len(run.tests)} collected" if run.tests else "no tests were collected"
    return Finding(
        rule="no-tests",
        level=Level.ERROR if passed_before else Level.WARNING,
        path=_culprit(context),
        message=f"{now}, so the run shows nothing",
        witness=f"on the base, {count(passed_before, 'test')} passed"
        if passed_before
        else tail(run.output, 2),
        help="restore the tests"
        if passed_before
        else "add a test, or say how to run them with --test-command",
        reproduce=context.rerun([]),
    )


def _command_fails(context: CheckContext, run: Run) -> Finding:
    _rule_out_own_causes(context, run)
    is_old = _base(context).status != 0
    return Finding(
        rule="already-red" if is_old else "suite-red",
        level=Level.WARNING if is_old else Level.ERROR,
        path=_culprit(context),
        message=f"every test passes, but the test command exits {run.status}"
        + (", as on the base" if is_old else ""),
        witness=tail(run.output),
        help="fix the step that fails: often a coverage floor or a linter",
        reproduce=context.rerun([]),
    )
