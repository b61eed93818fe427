"""Lets an owner accept findings, through a flag or the base's configuration and never the change."""

import hashlib
import re
from collections.abc import Iterator, Sequence

from couldfail.change.files import Change
from couldfail.core.config import Acceptance
from couldfail.core.model import Finding, Level
from couldfail.core.options import CheckOptions
from couldfail.engine.done import owners
from couldfail.engine.pipeline import expectations

EXPECTATIONS = "expectations"
_CONFIGURATION = "couldfail.toml"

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
    reasons = {entry.fingerprint: entry.reason for entry in stored if entry.fingerprint != EXPECTATIONS}
    reasons |= {entry.fingerprint: entry.reason for entry in given}
    used = set()
    for finding, names in _with_ids(findings):
        for name in names:
            if name in reasons:
                finding.level, finding.accepted = Level.NOTE, reasons[name]
                used.add(name)
    return [entry.fingerprint for entry in given if entry.fingerprint not in used]


def can_be_accepted(finding: Finding) -> bool:
    return finding.rule not in _BEYOND_ACCEPTING


def _with_ids(findings: Sequence[Finding]) -> Iterator[tuple[Finding, list[str | None]]]:
    """Each finding that can be accepted, with every id that accepts it."""
    together, by_cause = (
        expectations.joint_fingerprint(findings),
        expectations.fingerprints_by_cause(findings),
    )
    for finding in filter(can_be_accepted, findings):
        shared = (
            [by_cause[finding.cause], together, EXPECTATIONS] if finding.rule == expectations.RULE else []
        )
        yield finding, [finding.fingerprint, *shared]


def apply_owners_word(findings: Sequence[Finding], options: CheckOptions, read: owners.Read) -> None:
    """Accept what code owners accepted in comments, and the warnings that their approval settles.

    Each file that a finding names needs an owner. Whoever owns the configuration could accept any finding
    there, and so may do it in a comment.
    """
    for finding, names in _with_ids(findings):
        paths = {*filter(None, [finding.path]), *(place.path for place in finding.related)}
        for said in (said for said in options.accepted_by if said.fingerprint in names):
            if owners.agreeing(paths, read, said.by) or owners.agreeing([_CONFIGURATION], read, said.by):
                finding.level, finding.accepted = Level.NOTE, f"by {said.by[0]}: {said.reason}"
            elif finding.level is not Level.NOTE:
                owned = " or ".join(filter(None, [finding.path, _CONFIGURATION]))
                refusal = f"{said.by[0]} cannot accept this, as CODEOWNERS does not give them {owned}"
                finding.help = "\n".join(filter(None, [refusal, finding.help]))
        waits = finding.level is Level.WARNING and finding.rule in FOR_AN_OWNER and finding.path
        if waits and (agreed := owners.agreeing(paths, read, options.approved_by)):
            finding.level, finding.accepted = Level.NOTE, f"approved by {', '.join(sorted(agreed))}"
