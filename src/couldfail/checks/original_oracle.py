"""What would have failed, had the oracle been left alone?"""

from couldfail.checks import oracles
from couldfail.checks.base import Inquiry, Result
from couldfail.errors import NotMeasured, NotNeeded
from couldfail.model import Finding, Level
from couldfail.runners.base import Request
from couldfail.words import clip, tail


def check(inquiry: Inquiry) -> Result:
    lab = inquiry.lab
    run = oracles.original(lab)
    if run is None:
        raise NotNeeded("no existing test, baseline or runner setting changed")
    if not run.reached_runner:
        raise NotMeasured(f"the base's test command ran no test: {tail(run.output, 2)}")
    findings = [
        Finding(
            rule="expectation-changed",
            level=Level.WARNING,
            path=test.location.path,
            line=test.location.line,
            side="old",
            subject=test.id,
            message=f"{test.id} fails on the new code as the base had it",
            witness=clip(test.failure),
            reproduce=inquiry.rerun([test.id], oracle="old"),
        )
        for test in run.red
    ]
    return Result(findings, f"{len(run.having('passed'))} passed, {len(run.red)} failed")


def run_request(inquiry: Inquiry) -> Request:
    return oracles.original_request(inquiry.lab) or Request()
