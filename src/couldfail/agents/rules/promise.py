"""Picks the drafts that are worth watching although they did not pass, and says what each lacks."""

import re

from couldfail.agents.rules.store import Rule
from couldfail.core.words import count


def lacks(rule: Rule) -> str | None:
    """What replay would have to see for an inconclusive draft to pass."""
    seen = rule.evidence
    if rule.status != "candidate" or not seen or seen.verdict != "inconclusive":
        return None
    if seen.repair_worked:
        return "a second session in which its repair works; so far it has worked in only one"
    if again := seen.failures_met + seen.near_misses:
        return f"a second session in which its repair works (the failure came back {count(again, 'time')})"
    return "a second session with this failure, in which its repair works"


def _is_named_by_the_error(rule: Rule) -> bool:
    """Whether the error holds a word that the repair adds or drops, as in "unknown flag: --short"."""

    def words(text: str) -> set[str]:
        return set(re.findall(r"(?<![\w/.-])-*[a-z][a-z-]{3,}(?![\w/-])", text.lower()))

    repair = words(" ".join(re.findall(r"`([^`]+)`", rule.directive)).replace("<name>", ""))
    changed = repair if " without `" in rule.directive else repair - words(rule.command)
    return bool(changed & words(rule.error))


def promise(rule: Rule) -> int:
    """0 for a draft with nothing but one coincidence behind it. Of several steps, most are beside the point."""
    seen = rule.evidence
    is_one_step = "`" in rule.directive and ", then " not in rule.directive
    if not seen or not lacks(rule) or not is_one_step or seen.repair_failed or seen.false_positives:
        return 0
    came_back = seen.failures_met + seen.near_misses > 0
    return 4 * bool(seen.repair_worked) + 2 * _is_named_by_the_error(rule) + came_back
