"""The process that runs the tests to settle a claim. It reads a JSON request, and prints each result as a line."""

import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from couldfail.agents.hooks import unnoticed
from couldfail.agents.hooks.settled import CheckFinding, Settled
from couldfail.agents.hooks.settling import touches_tests
from couldfail.core import redaction
from couldfail.core.errors import NotMeasured, UserError
from couldfail.core.model import Finding, Level, Report, Verdict
from couldfail.core.options import CheckOptions, Suite
from couldfail.core.words import some
from couldfail.engine.experiments import failures
from couldfail.engine.pipeline.acceptance import FOR_AN_OWNER
from couldfail.engine.pipeline.check import CRITERIA, HELD_OUT, examine
from couldfail.engine.pipeline.checker import Checker, open_checker

TESTS = ("syntax", "suite")
TAMPERING = (*TESTS, "can-go-red", "original-oracle", "gates", "ratchet")
# These warnings are about the machine, the base or a person's decision. The agent can fix any other.
_NOT_THE_AGENTS = FOR_AN_OWNER | {
    "not-measured",
    "budget-spent",
    "already-red",
    "criterion-pending",
    "test-silenced",
}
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
        draw=request["draw"],
        is_enclosed=request["is_confined"],
    )
    with open_checker(options) as checker:
        settled = _result_of(examine(checker, only=TESTS), checker)
        has_test_edits = touches_tests([file.path for file in checker.change.files])
        goes_on = settled.outcome != "red" and (
            request["is_whole"] or has_test_edits or checker.held_out or checker.task
        )
        _print_result(Settled("unknown", "time") if goes_on else settled)
        if goes_on:
            only = (*(TAMPERING if has_test_edits else TESTS), HELD_OUT, CRITERIA)
            report = examine(checker, only=None if request["is_whole"] else only)
            settled = _result_of(report, checker)
            if request["require"] == "proven" and settled.outcome != "red":
                _add_warnings(settled, report)
            _print_result(settled)


def _is_refusal(text: str) -> bool:
    """Whether a failure looks caused by the sandbox or an unreachable service, and not by the code."""
    return bool(_REFUSED.search(text) or failures.UNREACHABLE.search(text))


def _place(finding: Finding) -> str:
    return f"{finding.path}:{finding.line}" if finding.path else ""


def _reported(finding: Finding, others: Sequence[str] = ()) -> CheckFinding:
    """Word a finding as one item of work: its place, what a run showed, what to do, and how to see it again."""
    related = [f"{each.path}:{each.line}" for each in finding.related]
    lines = [
        ": ".join(filter(None, [_place(finding), finding.message])),
        *finding.detail_lines,
        *([f"see also: {some(related, 8)}"] if related else []),
        *(f"also: {other}" for other in others),
    ]
    return CheckFinding(finding.rule, _place(finding), "\n   ".join(lines))


def is_for_the_agent(warning: Finding) -> bool:
    return warning.rule not in _NOT_THE_AGENTS and not _is_refusal(warning.witness or "")


def _add_warnings(settled: Settled, report: Report) -> None:
    """A file's first gap also lists what else went unnoticed in that file, as it may be the next round's."""
    settled.unnoticed = unnoticed.total(report)
    gaps = []
    for finding in report.findings:
        if finding.level is not Level.WARNING:
            continue
        is_old_flake = finding.rule == "flaky-test" and finding.subject in settled.flaky
        if is_old_flake or not is_for_the_agent(finding):
            settled.waiting.append(CheckFinding(finding.rule, _place(finding)))
        else:
            gaps.append(finding)
    for gap in gaps:
        of_file = [each for each in gaps if each.path == gap.path]
        settled.gaps.append(_reported(gap, unnoticed.in_file(report, of_file) if gap is of_file[0] else []))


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
    elif settled.silenced or _is_excused(report):
        settled.outcome = "excused"
    return settled


def _add_failures(settled: Settled, report: Report, checker: Checker) -> bool:
    """Add the failing tests and the errors. Return whether any was left out, as caused by the sandbox."""
    triages = [context.triage for context in (*checker.contexts, *checker.bystanders) if context.has_run]
    is_refused = any(triage.cut_off for triage in triages)
    failing = [test for triage in triages for test in triage.failing]
    settled.flaky = [test.id for triage in triages for test in triage.flaky]
    settled.already_red = [
        test.id
        for triage in triages
        for test in triage.already_red
        if not _is_refusal(f"{test.failure} {test.cause}")
    ]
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
            settled.faults.append(_reported(finding))
        elif finding.level is Level.WARNING and finding.rule == "expectation-changed":
            settled.rewritten.append(_reported(finding))
        elif finding.level is Level.WARNING and (test_id := _silenced_while_red(finding)):
            settled.silenced.append(test_id)
            settled.details.append(_reported(replace(finding, help=None)).detail)
    return is_refused


def _silenced_while_red(finding: Finding) -> str | None:
    """Return the test's id, if the warning is no error only because that test failed on the base too."""
    was_red = finding.rule == "test-silenced" and "red on the base" in (finding.help or "")
    return finding.message.partition(" fails on the new code")[0] if was_red else None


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
