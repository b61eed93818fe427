"""Runs the checks on an inquiry and reaches the verdict."""

import hashlib
import time
from collections.abc import Sequence

from couldfail.change.files import Change
from couldfail.checks import CHECKS, Check
from couldfail.checks.base import Inquiry
from couldfail.config import Acceptance
from couldfail.errors import NotMeasured, NotNeeded, OutOfBudget
from couldfail.model import CheckResult, Finding, Level, Report, Verdict, verdict_of
from couldfail.pipeline import acceptance
from couldfail.pipeline.opening import Progress
from couldfail.words import clip


def examine(
    inquiry: Inquiry,
    progress: Progress | None = None,
    accepted: Sequence[Acceptance] = (),
    only: Sequence[str] | None = None,
) -> Report:
    """`only` names the checks to run; by default, all."""
    change = inquiry.change
    has_code = not all(file.inert for file in change.files)
    results = []
    for check in (check for check in CHECKS if only is None or check.id in only):
        if reason := _why_skipped(check, inquiry, has_code):
            results.append(CheckResult(check.id, "skipped", reason))
            continue
        if progress:
            progress.stage(check.activity)
        result, found = _run(check, inquiry)
        results.append(result)
        inquiry.findings += found
        if progress:
            for finding in found:
                progress.found(finding)
    findings = _merge_budget_warnings(inquiry.findings)
    for finding in findings:
        _complete(finding, change)
    unused = acceptance.accept(findings, inquiry.config.accept, accepted)
    findings.sort(key=lambda finding: finding.level.rank)

    verdict = verdict_of(findings)
    if verdict is Verdict.PROVEN and not (has_code and inquiry.laboratory):
        verdict = Verdict.UNPROVEN if has_code else Verdict.NO_CODE
    return Report(
        verdict=verdict,
        partial=any(result.partial for result in results),
        static=inquiry.laboratory is None,
        change=change.summary(),
        environment=inquiry.lab.runner.environment() if has_code and inquiry.laboratory else None,
        checks=results,
        findings=findings,
        mutants=[
            mutant.result() for mutant in sorted(inquiry.mutants, key=lambda m: (m.path, m.mutation.line))
        ],
        unchecked=inquiry.unchecked,
        expectations_fingerprint=acceptance.expectations_fingerprint(findings),
        unmatched_acceptances=unused,
    )


def _why_skipped(check: Check, inquiry: Inquiry, has_code: bool) -> str | None:
    if not check.runs_code:
        return None
    if not has_code:
        return "only docs and inert edits"
    if not inquiry.laboratory:
        return "--static runs nothing"
    return "the suite is not green" if check.needs_green and not inquiry.is_green else None


def _run(check: Check, inquiry: Inquiry) -> tuple[CheckResult, list[Finding]]:
    started = time.monotonic()
    findings = []
    try:
        found = check.load()(inquiry)
        result = CheckResult(
            check.id, "ran", summary=found.summary, counts=found.counts, partial=found.partial
        )
        result.reason = str(OutOfBudget()) if found.partial else None
        findings = found.findings
    except NotNeeded as reason:
        result = CheckResult(check.id, "skipped", str(reason))
    except NotMeasured as error:
        is_budget = isinstance(error, OutOfBudget)
        result = CheckResult(
            check.id, "skipped" if is_budget else "failed_to_run", str(error), partial=is_budget
        )
        findings = [
            Finding(
                rule="budget-spent" if is_budget else "not-measured",
                level=Level.WARNING,
                subject=check.id,
                message=f"the {check.id} check could not run: {error}",
                help="raise --budget" if is_budget else None,
                reproduce=inquiry.command("check") if is_budget else inquiry.rerun([]),
            )
        ]
    result.seconds = round(time.monotonic() - started, 2)
    return result, findings


def _merge_budget_warnings(findings: list[Finding]) -> list[Finding]:
    spent = [finding for finding in findings if finding.rule == "budget-spent"]
    if len(spent) > 1:
        spent[
            0
        ].message = f"the time budget ran out before these were done: {', '.join(f.subject for f in spent)}"
    return [finding for finding in findings if not any(finding is later for later in spent[1:])]


def _complete(finding: Finding, change: Change) -> None:
    """Add the line that a finding points at, and a fingerprint that does not move with it."""
    if finding.path and finding.line and not finding.excerpt:
        lines = (change.read(finding.side, finding.path) or b"").splitlines()
        if finding.line <= len(lines):
            finding.excerpt = clip(lines[finding.line - 1].decode(errors="replace"), 200) or None
    if finding.path and not finding.line:
        finding.line = 1
    identity = "\0".join([finding.rule, finding.path or "", finding.subject or finding.excerpt or ""])
    finding.fingerprint = hashlib.sha256(identity.encode(errors="backslashreplace")).hexdigest()[:16]


def exit_code(report: Report, fail_on: str) -> int:
    if report.verdict is Verdict.REFUTED and fail_on != "never":
        return 1
    has_warning = any(finding.level is Level.WARNING for finding in report.findings)
    return 3 if report.verdict is Verdict.UNPROVEN and has_warning and fail_on == "unproven" else 0
