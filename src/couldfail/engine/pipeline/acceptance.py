"""Lets an owner accept findings, through a flag or the base's configuration and never the change."""

import hashlib
import re
from collections.abc import Callable, Sequence

from couldfail.change.files import Change
from couldfail.core.config import Acceptance
from couldfail.core.model import Finding, Level
from couldfail.engine.done import owners
from couldfail.engine.pipeline import expectations

EXPECTATIONS = "expectations"

# These rules say that evidence is missing, so they cannot be accepted.
_BEYOND_ACCEPTING = frozenset(
    {"suite-red", "suite-hangs", "suite-cut-short", "no-tests", "not-measured", "budget-spent"}
    | {"criterion-unmet", "criterion-pending", "held-out-failed"}
)

# These rules' ids already change with the edit that they report, or they report no edit.
_BOUND = frozenset(
    {"expectation-changed", "test-silenced", "test-retired", "test-vanished", "test-cannot-fail"}
    | {"assertion-weakened", "skip-added", "suppression-added", "suppression-hides"}
    | {"oracle-edited", "protected-path", "check-touched", "criterion-vacuous", "held-out-exposed"}
    | {"always-equal", "constant-stub", "sniffs-tests", "special-cased"}
)

_CUT_SHORT = re.compile(r"(?s)^.{157,}\.\.\.( |$)")  # by `clip`, so a later edit past the cut would not show

# These warnings need only a code owner's approval.
FOR_AN_OWNER = frozenset(
    {"expectation-changed", "check-touched", "test-vanished", "oracle-edited", "policy-edited"}
    | {"protected-path", "floor-lowered", "gate-removed"}
)


def bind_to_content(findings: Sequence[Finding], change: Change, acceptances: Sequence[Acceptance]) -> None:
    """Make each id depend on the files that its finding is about, so that it accepts no later edit to them."""
    accepted = {entry.fingerprint for entry in acceptances}
    for finding in findings:
        if finding.level is Level.NOTE or finding.rule in _BEYOND_ACCEPTING or _is_bound(finding):
            continue
        paths = {place.path for place in finding.related if change.file(place.path)}
        paths |= {finding.path} if finding.path else {file.path for file in change.files}
        entries = [(path, (entry := change.paths("new").get(path)) and entry.oid) for path in sorted(paths)]
        unbound = finding.fingerprint
        finding.fingerprint = hashlib.sha256(ascii((unbound, entries)).encode()).hexdigest()[:16]
        if unbound in accepted and finding.fingerprint not in accepted:
            lapsed = (
                f"the acceptance {unbound} has lapsed, as it would cover any later edit; "
                f"review this change, and accept {finding.fingerprint} in its place"
            )
            finding.help = "\n".join(filter(None, [lapsed, finding.help]))


def _is_bound(finding: Finding) -> bool:
    """Whether its subject already holds what is being accepted. A few rules give only a name in some cases."""
    if _CUT_SHORT.search(finding.subject):
        return False
    match finding.rule:
        case "floor-lowered":
            return bool(re.search(r" [\d.]+$", finding.subject))  # the new floor
        case "rule-disabled":
            return " " in finding.subject  # the rules, after the tool
        case "policy-edited":
            return finding.subject != "invalid"
        case "already-red" | "flaky-test":  # about a test as it was before the change
            return bool(finding.subject)
    return finding.rule in _BOUND


def accept(
    findings: Sequence[Finding], stored: Sequence[Acceptance], given: Sequence[Acceptance]
) -> list[str]:
    """Turn the accepted findings into notes. Returns the given fingerprints that accepted nothing."""
    together, by_cause = (
        expectations.joint_fingerprint(findings),
        expectations.fingerprints_by_cause(findings),
    )
    reasons = {entry.fingerprint: entry.reason for entry in stored if entry.fingerprint != EXPECTATIONS}
    reasons |= {entry.fingerprint: entry.reason for entry in given}
    used = set()
    for finding in findings:
        names = [
            finding.fingerprint,
            *([by_cause[finding.cause], together, EXPECTATIONS] if finding.rule == expectations.RULE else []),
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
        if finding.level is Level.WARNING and finding.rule in FOR_AN_OWNER and finding.path:
            paths = {finding.path, *(place.path for place in finding.related)}
            agreed = [given & {name.lower() for name in owners.of(path, read)} for path in paths]
            if all(agreed):
                names = ", ".join(sorted({name for names in agreed for name in names}))
                finding.level, finding.accepted = Level.NOTE, f"approved by {names}"
