"""Is the suite green, by the runner's own results and whatever the command's exit status?"""

from collections import Counter

from couldfail.core.errors import NO_TOOLCHAIN, NotMeasured, NotNeeded, PastLimit, UserError
from couldfail.engine.checks.base import CheckContext, CheckOutput
from couldfail.engine.checks.suite import problems
from couldfail.engine.experiments import failures
from couldfail.engine.experiments.suite import suite_run, suite_state
from couldfail.engine.runners.base import Run


def check(context: CheckContext) -> CheckOutput:
    return _check_if_it_can_run(context) if context.is_suite_optional else _check(context)


def _check(context: CheckContext) -> CheckOutput:
    state, run, scope = suite_state(context.lab), context.lab.suite, context.lab.scope
    counts = dict(Counter(str(test.outcome) for test in run.tests.values()))
    summary = ", ".join(f"{number} {outcome.replace('_', ' ')}" for outcome, number in counts.items())
    counts |= {"selected": len(run.tests), "total": scope.total(run)}
    summary = "; ".join(filter(None, [summary or "no tests ran", scope.describe(run)]))
    return CheckOutput(list(problems.findings(context, run, state)), summary, counts)


def _check_if_it_can_run(context: CheckContext) -> CheckOutput:
    """For a package in which no code changed. Its tests may still read a doc, a comment or a shared file, so
    they run. Only the lack of a suite that can run is excused."""
    try:
        run = suite_run(context.lab)
    except (UserError, NotMeasured) as error:
        if isinstance(error, PastLimit) or (isinstance(error, UserError) and error.slug not in NO_TOOLCHAIN):
            raise
        raise NotNeeded(f"no suite can run: {error}") from None
    try:
        result = _check(context)
    except NotMeasured as error:
        if _cannot_run(run):
            raise NotNeeded(f"no suite can run: {error}") from None
        raise
    if _cannot_run(run) and not suite_state(context.lab).is_new:
        raise NotNeeded("no suite can run: no test ran, here or on the base")
    return result


def _cannot_run(run: Run) -> bool:
    """Whether there are no tests, or they lack a tool, a package or a service. A step that fails is red."""
    if run.having("passed") or run.timed_out or run.foreign:
        return False
    if run.red:
        return all(
            test.kind == "missing_module" or failures.UNREACHABLE.search(f"{test.failure} {test.cause}")
            for test in run.red
        )
    if run.reached_runner:
        return run.finished
    return run.status == 0 or bool(
        failures.NOT_INSTALLED.search(run.output) or failures.UNREACHABLE.search(run.output)
    )
