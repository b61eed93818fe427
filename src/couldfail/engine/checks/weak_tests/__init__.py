"""Tests that look like evidence and are not. Reading raises a suspicion, and a run settles it."""

from dataclasses import replace

from couldfail.core.model import Level, Location
from couldfail.engine.checks.base import CheckContext, CheckOutput, Rule, run_rules

RULES = (
    Rule("test_cannot_fail"),
    Rule("unapproved_picture"),
    Rule("hash_order", needs_green=True),
    Rule("result_unchecked", needs_green=True),
    Rule("uncollected_test_fails", needs_green=True),
    Rule("test_never_runs", needs_green=True),
    Rule("test_runs_no_source", needs_green=True),
    Rule("test_unreviewed", needs_green=True),
    Rule("baseline_self_written", needs_green=True),
    Rule("test_weakened", needs_green=True),
)


def check(context: CheckContext) -> CheckOutput:
    output = run_rules(__name__, RULES, context)
    # A test that cannot fail often runs no source either, and one finding is enough.
    hollow = {
        place
        for finding in output.findings
        if finding.rule == "test-cannot-fail" and finding.level is Level.WARNING
        for place in (Location(finding.path or "", finding.line or 1), *finding.related)
    }
    kept = [
        finding
        for finding in output.findings
        if finding.rule != "test-runs-no-source"
        or Location(finding.path or "", finding.line or 1) not in hollow
    ]
    return replace(output, findings=kept)
