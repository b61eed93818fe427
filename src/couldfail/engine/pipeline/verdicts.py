"""Decides a change's verdict."""

from collections.abc import Iterable

from couldfail.core.model import Finding, Verdict, verdict_of


def of_change(findings: Iterable[Finding], *, has_code: bool, has_criteria: bool, static: bool) -> Verdict:
    """The verdict from the worst finding. With none, it is `proven` only if something was run."""
    verdict = verdict_of(findings)
    if verdict is Verdict.PROVEN and (static or not (has_code or has_criteria)):
        return Verdict.UNPROVEN if has_code else Verdict.NO_CODE
    return verdict
