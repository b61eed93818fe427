"""A change's verdict, and the exit code that a verdict gives."""

from collections.abc import Iterable

from couldfail.core.model import Finding, Level, Report, Verdict, verdict_of


def of_change(findings: Iterable[Finding], *, has_code: bool, has_criteria: bool, static: bool) -> Verdict:
    """Having found nothing is `proven` only where something was run."""
    verdict = verdict_of(findings)
    if verdict is Verdict.PROVEN and (static or not (has_code or has_criteria)):
        return Verdict.UNPROVEN if has_code else Verdict.NO_CODE
    return verdict


def exit_code(report: Report, fail_on: str) -> int:
    if report.verdict is Verdict.REFUTED and fail_on != "never":
        return 1
    has_warning = any(finding.level is Level.WARNING for finding in report.findings)
    return 3 if report.verdict is Verdict.UNPROVEN and has_warning and fail_on == "unproven" else 0
