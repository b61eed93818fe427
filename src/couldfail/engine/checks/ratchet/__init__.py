"""Reports, without running anything, how a change weakened the tests. One module per rule."""

from couldfail.change.files import Change
from couldfail.change.lineage import lineage
from couldfail.core.model import Side
from couldfail.core.words import some
from couldfail.engine.checks.base import CheckContext, CheckOutput, Rule, run_rules
from couldfail.engine.checks.ratchet import suppression_added
from couldfail.languages.tests import Strength

RULES = (
    Rule("protected_path"),
    Rule("test_vanished"),
    Rule("skip_added"),
    Rule("assertion_weakened"),
    Rule("suppression_added"),
    Rule("oracle_edited"),
)


def check(context: CheckContext) -> CheckOutput:
    change = context.change
    findings = run_rules(__name__, RULES, context).findings
    before, after = _tally(change, "old"), _tally(change, "new")
    counts = {
        f"{name}_{when}": tally[name]
        for name in before
        for when, tally in (("before", before), ("after", after))
    }
    parts = [f"{name} {before[name]} -> {after[name]}" for name in before if before[name] != after[name]]
    if unreadable := [file.path for file in lineage(change).unreadable]:
        counts["unreadable_files"] = len(unreadable)
        parts.append(f"could not read the tests in {some(unreadable)}")
    return CheckOutput(findings, ", ".join(parts) or None, counts)


def _tally(change: Change, side: Side) -> dict[str, int]:
    family = lineage(change)
    tests = [test for _, test in (family.old if side == "old" else family.new) if test.discoverable]
    return {
        "tests": len(tests),
        "assertions": sum(
            a.strength > Strength.NONE and not a.swallowed for t in tests for a in t.assertions
        ),
        "skips": sum(test.skip is not None for test in tests),
        "suppressions": suppression_added.total(change, side),
    }
