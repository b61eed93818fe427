"""Decides whether a rule may be promoted."""

import re
from collections.abc import Iterable

from couldfail.agents.rules.store import Rule


def _commands(directive: str) -> set[tuple[str, ...]]:
    return {tuple(text.split()[:2]) for text in re.findall(r"`([^`]+)`", directive)} or {
        tuple(directive.lower().split())
    }


def overlaps(one: Rule, other: Rule) -> bool:
    return one.trigger.fires_on(other.trigger.source) or other.trigger.fires_on(one.trigger.source)


def obstacle(rule: Rule, others: Iterable[Rule]) -> str | None:
    if not rule.evidence or rule.evidence.of != rule.digest:
        return "it has not been replayed as it now reads; run `couldfail rules replay`"
    if rule.evidence.verdict != "pass":
        return f"its replay gave `{rule.evidence.verdict}`: {rule.evidence.reason}"
    for other in others:
        is_apart = (
            rule.repositories and other.repositories and not set(rule.repositories) & set(other.repositories)
        )
        if other.status == "promoted" and other.id != rule.id and not is_apart and overlaps(rule, other):
            is_same = _commands(rule.directive) == _commands(other.directive)
            return f"it {'duplicates' if is_same else 'contradicts'} {other.id}; retire that one first"
    return None
