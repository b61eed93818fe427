"""Runs the base's tests on the new code. For those that fail, finds out what the change did to them."""

from couldfail.core.errors import NotMeasured, NotNeeded
from couldfail.core.words import count, tail
from couldfail.engine.checks.base import CheckContext, CheckOutput
from couldfail.engine.checks.duplicates import Explained
from couldfail.engine.checks.original_oracle import expectation_changed, test_retired, test_silenced
from couldfail.engine.checks.original_oracle.search import find_losses
from couldfail.engine.experiments import oracles
from couldfail.engine.lab.confined import require_unrefused


def check(context: CheckContext) -> CheckOutput:
    run = oracles.original(context.lab)
    if run is None:
        raise NotNeeded("no existing test, baseline or runner setting changed")
    require_unrefused(run)
    if not run.reached_runner and oracles.base_has_tests(context.change):
        raise NotMeasured(f"the base's test command ran no test: {tail(run.output, 2)}")
    losses = find_losses(context, run)
    retired = [loss for loss in losses if test_retired.applies(context, loss)]
    silenced = [loss for loss in losses if loss not in retired and loss.fate.is_silencing]
    edited = [loss for loss in losses if loss not in retired and loss not in silenced]
    findings = [
        *test_silenced.findings(context, silenced),
        *expectation_changed.findings(context, edited, run),
        *test_retired.findings(context, retired),
        *test_retired.followed_renames(context),
    ]
    if run.reached_runner and not run.finished and not losses:
        raise NotMeasured(f"the base's tests did not run to their end on the new code: {tail(run.output, 2)}")
    counts = {"passed": len(run.having("passed")), "failed": len(losses)}
    return CheckOutput(
        findings,
        f"{count(counts['passed'], 'base test')} passed on the new code, {len(losses)} failed",
        counts,
        explains=Explained(tests=frozenset((loss.test.location.path, loss.test.function) for loss in losses)),
    )
