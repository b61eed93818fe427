"""What a command that gives a verdict returns."""

from collections.abc import Sequence
from dataclasses import dataclass

from couldfail.change.versions import ChangedFile
from couldfail.core.config import FailOn
from couldfail.core.model import Level, Report, Verdict


@dataclass(frozen=True)
class Outcome:
    report: Report  # not yet redacted
    fail_on: FailOn = "unproven"  # the project's setting
    files: Sequence[ChangedFile] = ()  # for a report that shows the diff


def exit_code(report: Report, fail_on: str) -> int:
    if report.verdict is Verdict.REFUTED and fail_on != "never":
        return 1
    has_warning = any(finding.level is Level.WARNING for finding in report.findings)
    return 3 if report.verdict is Verdict.UNPROVEN and has_warning and fail_on == "unproven" else 0
