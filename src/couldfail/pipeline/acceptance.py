"""Lets an owner accept findings, through a flag or the base's configuration and never the change."""

import hashlib
from collections.abc import Callable, Sequence

from couldfail.config import Acceptance
from couldfail.done import owners
from couldfail.model import Finding, Level

EXPECTATIONS = "expectations"

# These say that evidence is missing, and no reason can supply it.
_BEYOND_ACCEPTING = frozenset(
    {"suite-red", "suite-hangs", "suite-cut-short", "no-tests", "not-measured", "budget-spent"}
    | {"criterion-unmet", "criterion-pending", "held-out-failed"}
)

# These wait for a person's word on the oracle, and for nothing else.
_FOR_AN_OWNER = frozenset(
    {"expectation-changed", "check-touched", "test-vanished", "oracle-edited", "policy-edited"}
    | {"protected-path", "floor-lowered", "gate-removed"}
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


def approve(
    findings: Sequence[Finding], approvers: Sequence[str], read: Callable[[str], bytes | None]
) -> None:
    """Accept each warning that waits for an owner, if every file that it names has an owner who approved."""
    given = {name.lower() if "@" in name else f"@{name.lower()}" for name in approvers}
    for finding in findings if given else ():
        if finding.level is Level.WARNING and finding.rule in _FOR_AN_OWNER and finding.path:
            paths = {finding.path, *(place.path for place in finding.related)}
            agreed = [given & {name.lower() for name in owners.of(path, read)} for path in paths]
            if all(agreed):
                names = ", ".join(sorted({name for names in agreed for name in names}))
                finding.level, finding.accepted = Level.NOTE, f"approved by {names}"
