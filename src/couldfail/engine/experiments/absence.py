"""Runs the tests without something that is here, and that a clone or an install would lack."""

from collections.abc import Iterable
from dataclasses import replace

from couldfail.core.errors import NotMeasured
from couldfail.core.model import Side
from couldfail.core.words import clip, tail
from couldfail.engine.experiments import oracles
from couldfail.engine.experiments.hash_order import unreliable_tests
from couldfail.engine.lab.confined import require_unrefused
from couldfail.engine.lab.lab import Lab, only
from couldfail.engine.runners.base import Request, Run, TestResult


def tests_to_run(lab: Lab) -> Request:
    """The suite, or if that is slow the new tests. It goes through the command, which may generate files."""
    is_quick = lab.suite.seconds < lab.config.budget / 10
    new = [] if is_quick else sorted(oracles.new_test_ids(lab))
    return replace(only(new) if new else lab.whole, command="new")


def newly_red(lab: Lab, run: Run) -> list[TestResult]:
    excused = {*unreliable_tests(lab), *(test.id for test in lab.suite.red)}
    return [test for test in run.red if test.id not in excused]


def failure_without(lab: Lab, paths: Iterable[str], side: Side = "new") -> str | None:
    """Return how one side's tests fail when these files and folders are gone, or None if they do not."""
    lab.check_budget()
    request = tests_to_run(lab) if side == "new" else Request(command="old")
    request = replace(request, stall=lab.config.stall_seconds, deadline=lab.deadline)
    with lab.scratch_copy({**lab.overlay(side, side), **dict.fromkeys(paths)}) as worker:
        run = worker.executor.run(request)
    require_unrefused(run)
    if run.timed_out:
        raise NotMeasured("the tests did not finish")
    if red := newly_red(lab, run):
        return clip(f"{red[0].id} fails: {red[0].failure}", 240)
    if run.status and not run.tests:
        return f"the test command exits {run.status}: {clip(tail(run.output, 3))}"
    return None
