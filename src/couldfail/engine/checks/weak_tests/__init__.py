"""Tests that look like evidence and are not. Reading raises a suspicion, and a run settles it."""

from couldfail.engine.checks.base import CheckContext, CheckOutput, Rule, run_rules

RULES = (
    Rule("test_cannot_fail"),
    Rule("unapproved_picture"),
    Rule("hash_order", needs_green=True),
    Rule("result_unchecked", needs_green=True),
    Rule("test_never_runs", needs_green=True),
    Rule("baseline_self_written", needs_green=True),
    Rule("test_weakened", needs_green=True),
)


def check(context: CheckContext) -> CheckOutput:
    return run_rules(__name__, RULES, context)
