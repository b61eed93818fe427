"""Makes the report that `check` makes, from a judge's findings."""

from couldfail.core.model import CheckResult, Finding, Judged, Report, fingerprint, verdict_of


def report_of(
    findings: list[Finding], checks: list[CheckResult], judged: Judged, again: str | None
) -> Report:
    findings = sorted(findings, key=lambda finding: finding.level.rank)
    for finding in findings:
        finding.fingerprint, finding.reproduce = fingerprint(finding), again
    return Report(verdict=verdict_of(findings), findings=findings, checks=checks, judged=judged)
