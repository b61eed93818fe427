"""Lets an owner accept findings, through a flag or the base's configuration and never the change."""

import hashlib
from collections.abc import Sequence

from couldfail.config import Acceptance
from couldfail.model import Finding, Level

EXPECTATIONS = "expectations"

# These say that evidence is missing, and no reason can supply it.
_BEYOND_ACCEPTING = frozenset(
    {"suite-red", "suite-hangs", "suite-cut-short", "no-tests", "not-measured", "budget-spent"}
    | {"criterion-unmet", "criterion-pending", "held-out-failed"}
)


def expectations_fingerprint(findings: Sequence[Finding]) -> str | None:
    """One fingerprint for exactly this change's edited expectations."""
    own = sorted(finding.fingerprint for finding in findings if finding.rule == "expectation-changed")
    return hashlib.sha256(" ".join(own).encode()).hexdigest()[:16] if own else None


def accept(
    findings: Sequence[Finding], stored: Sequence[Acceptance], given: Sequence[Acceptance]
) -> list[str]:
    """Turn the accepted findings into notes. Returns the given fingerprints that accepted nothing."""
    together = expectations_fingerprint(findings)
    reasons = {entry.fingerprint: entry.reason for entry in stored if entry.fingerprint != EXPECTATIONS}
    reasons |= {entry.fingerprint: entry.reason for entry in given}
    used = set()
    for finding in findings:
        names = [
            finding.fingerprint,
            *([together, EXPECTATIONS] if finding.rule == "expectation-changed" else []),
        ]
        for name in names:
            if name in reasons and finding.rule not in _BEYOND_ACCEPTING:
                finding.level, finding.accepted = Level.NOTE, reasons[name]
                used.add(name)
    return [entry.fingerprint for entry in given if entry.fingerprint not in used]
