"""The process that runs the tests to settle a claim. It reads a JSON request, and prints each result as a line."""

import json
import re
import sys
from pathlib import Path
from typing import Any

import msgspec

from couldfail.agents.hooks.settling import CheckError, Settled, touches_tests
from couldfail.core import redaction
from couldfail.core.errors import NotMeasured, UserError
from couldfail.core.model import Finding, Level, Report, Verdict
from couldfail.core.options import CheckOptions, Suite
from couldfail.engine.experiments import failures
from couldfail.engine.pipeline.check import CRITERIA, HELD_OUT, examine
from couldfail.engine.pipeline.checker import Checker, open_checker

TESTS = ("syntax", "suite")
TAMPERING = (*TESTS, "can-go-red", "original-oracle", "gates", "ratchet")
_REFUSED = re.compile(
    r"(?i)read-only file system|readonly database|network is unreachable|operation not permitted"
    r"|permission denied|\b(EROFS|ENETUNREACH|EACCES|EPERM)\b"
)


def main() -> None:
    request = json.load(sys.stdin)
    try:
        _settle(request)
    except (UserError, NotMeasured):
        _print_result(Settled("unknown", "environment"))


def _print_result(settled: Settled) -> None:
    print(json.dumps(redaction.in_data(msgspec.to_builtins(settled))), flush=True)


def _settle(request: dict[str, Any]) -> None:
    options = CheckOptions(
        start=Path(request["root"]),
        base=request["base"] or "HEAD",
        data=request["data"],
        suites=[Suite(**suite) for suite in request["suites"]],
        budget=request["seconds"] / 2,
        test_timeout=request["seconds"],
        confine=False if request["is_confined"] else None,
    )
    with open_checker(options) as checker:
        settled = _result_of(examine(checker, only=TESTS), checker)
        has_test_edits = touches_tests([file.path for file in checker.change.files])
        goes_on = settled.outcome != "red" and (
            request["is_whole"] or has_test_edits or checker.held_out or checker.definition
        )
        _print_result(Settled("unknown", "time") if goes_on else settled)
        if goes_on:
            only = (*(TAMPERING if has_test_edits else TESTS), HELD_OUT, CRITERIA)
            _print_result(_result_of(examine(checker, only=None if request["is_whole"] else only), checker))


def _is_refusal(text: str) -> bool:
    """Whether a failure looks caused by the sandbox or an unreachable service, and not by the code."""
    return bool(_REFUSED.search(text) or failures.UNREACHABLE.search(text))


def _check_error(finding: Finding) -> CheckError:
    detail = "; ".join(filter(None, [finding.message, finding.witness, finding.help]))
    return CheckError(finding.rule, f"{finding.path}:{finding.line}" if finding.path else "", detail)


def _result_of(report: Report, checker: Checker) -> Settled:
    if report.verdict is Verdict.NO_CODE:
        return Settled("green")
    suites = [check for check in report.checks if check.id == "suite"]
    settled = Settled("green", passed=sum(suite.counts.get("passed", 0) for suite in suites))
    is_refused = _add_failures(settled, report, checker)
    is_refused |= any(_is_refusal(suite.reason or "") for suite in suites)
    if settled.failing or settled.faults:
        settled.outcome = "red"
    elif is_refused:
        settled.outcome, settled.cause = "unknown", "confinement"
    elif cause := _why_not_measured(report):
        settled.outcome, settled.cause = "unknown", cause
    elif _is_excused(report):
        settled.outcome = "excused"
    return settled


def _add_failures(settled: Settled, report: Report, checker: Checker) -> bool:
    """Add the failing tests and the errors. Return whether any was left out, as caused by the sandbox."""
    is_refused = False
    failing = [test for context in checker.contexts for test in context.failing]
    for test in failing:
        if _is_refusal(f"{test.failure} {test.cause}"):
            is_refused = True
        else:
            settled.failing.append(test.id)
            settled.details.append(f"{test.id}: {test.failure[:300]}")
    for finding in report.findings:
        if finding.level is not Level.NOTE and _is_refusal(finding.witness or ""):
            is_refused = True
        elif finding.level is Level.ERROR and not (finding.rule == "suite-red" and failing):
            settled.faults.append(_check_error(finding))
    return is_refused


def _rules_found(report: Report) -> set[str]:
    return {finding.rule for finding in report.findings if finding.level is not Level.NOTE}


def _why_not_measured(report: Report) -> str | None:
    """Return the cause, if the suite gave no complete result."""
    rules = _rules_found(report)
    if "suite-hangs" in rules:
        return "time"
    has_no_result = (
        any(check.id == "suite" and check.status == "failed_to_run" for check in report.checks)
        or rules & {"suite-cut-short", "no-tests"}
        or any((finding.rule, finding.subject) == ("not-measured", "suite") for finding in report.findings)
    )
    return "environment" if has_no_result else None


def _is_excused(report: Report) -> bool:
    """Whether something falls short of green that is not the agent's fault."""
    is_unproven = any(criterion.status not in ("holds", "deferred") for criterion in report.criteria)
    return is_unproven or bool(_rules_found(report) & {"already-red", "flaky-test"})


if __name__ == "__main__":
    main()
