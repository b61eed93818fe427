"""Can the project's test command go red at all? One test is made to fail, and the rest are skipped."""

import contextlib
from dataclasses import replace

from couldfail.change.roles import Role
from couldfail.core.errors import NotMeasured, NotNeeded
from couldfail.core.model import Finding, Level, Side
from couldfail.engine.checks.base import CheckContext, CheckOutput
from couldfail.engine.checks.common import locations
from couldfail.engine.checks.duplicates import Explained
from couldfail.engine.experiments.test_ids import base_name
from couldfail.engine.lab.lab import Lab, only
from couldfail.engine.runners.base import Request, Run, TestResult


def _plant_request(lab: Lab, test: str, side: Side = "new") -> Request:
    # A wrapper may start several runners, and each must find something to collect.
    return only(
        [test],
        command=side,
        plant=test,
        **({"files": None} if lab.suite.is_wrapped and not lab.runner.runs_whole_files else {}),
    )


def check(context: CheckContext) -> CheckOutput:
    lab = context.lab
    suite = lab.suite
    if suite.status != 0:
        raise NotNeeded("the command is red already")
    if not any(test.can_be_planted for test in suite.having("passed")):
        raise NotNeeded("no failure can be planted in these tests")
    for test in _tests_to_plant_in(context):
        if (status := _status_with_failing(lab, test)) == 0:
            finding = _masked(context, test)
            suspects = filter(None, [finding.path, *(place.path for place in finding.related)])
            explains = Explained(masked_files=frozenset(suspects))
            return CheckOutput([finding], "a planted failure leaves the command green", explains=explains)
    return CheckOutput(summary=f"a planted failure makes the command exit {status}")


def _tests_to_plant_in(context: CheckContext) -> list[str]:
    """A quick test from each of a few runner processes, since a script can lose the status of any:
    the first, the last, and the first that runs a changed test file."""
    by_launch: dict[int, TestResult] = {}

    def is_new(test: TestResult) -> bool:
        return context.lab.runner.runs_whole_files and bool(
            (file := context.change.file(test.file)) and not file.old
        )

    passed = [test for test in context.lab.suite.having("passed") if test.can_be_planted]
    for test in sorted(passed, key=lambda test: (test.is_doctest, test.seconds > 0.05, is_new(test))):
        by_launch.setdefault(test.launch, test)
    changed = [test.launch for test in passed if context.change.file(test.file)]
    return [by_launch[launch].id for launch in sorted({min(by_launch), max(by_launch), *changed[:1]})]


def _status_with_failing(lab: Lab, test: str) -> int | None:
    request = _plant_request(lab, test)
    run = _planted(lab, request)
    if (
        run.status != 0
        and lab.suite.is_wrapped
        and run.may_fail_otherwise
        and lab.run(replace(request, plant_fails=False)).status != 0
    ):
        # With the other tests skipped, a later step such as a coverage floor fails anyway.
        run = _planted(lab, replace(request, tests=None, as_is=True))
    return run.status


def _planted(lab: Lab, request: Request) -> Run:
    """Run with a planted failure. Raises NotMeasured unless the test is seen to fail by it."""
    assert request.plant
    run = lab.run(request)
    if request.plant not in run.tests and request.files and not run.red:
        run = lab.run(replace(request, files=None))
    result = run.tests.get(request.plant) or run.tests.get(
        request.plant.partition("[")[0]
    )  # it may stop before its rows
    if run.timed_out or not result or result.kind != "assertion":
        raise NotMeasured(f"a failure planted in {request.plant} was not seen")
    return run


def _masked(context: CheckContext, test: str) -> Finding:
    lab, change = context.lab, context.change
    environment = lab.runner.environment()
    old_name = base_name(change, test)
    was_masked = False
    with contextlib.suppress(NotMeasured):
        was_masked = lab.run(_plant_request(lab, old_name, "old"), oracle="old", code="old").status == 0
    suspects = [
        f.path
        for f in change.with_role(Role.CONFIG)
        if lab.runner.reads(f.path, f.data("old"), f.data("new"))
    ]
    suspects += [] if was_masked else [file.path for file in change.with_role(Role.SOURCE, Role.TEST)]
    # A fault that the project had before is not this change's doing, unless this is the command
    # that somebody offered as evidence.
    is_inherited = was_masked and environment.test_command_reason != "--test-command"
    return Finding(
        rule="cannot-go-red",
        level=Level.WARNING if is_inherited else Level.ERROR,
        path=suspects[0] if suspects else None,
        related=locations(suspects[1:]),
        message=f"`{environment.test_command}` exits 0 even when a test fails"
        + (", as it did on the base" if is_inherited else ""),
        witness=f"{test} was made to fail, and the command still exited 0",
        help="let the runner's status through: drop `|| true`, add `set -o pipefail`, or remove the hook that resets it",
        reproduce=context.rerun([test], "--plant"),
    )
