"""Rules and their evidence, for a person."""

from collections.abc import Iterator, Sequence

from couldfail.agents.rules.effects import FailureRate, RuleEffect
from couldfail.core.redaction import safe
from couldfail.core.words import count
from couldfail.reports.style import style

_COLOURS = {"pass": "green", "promoted": "green", "fail": "red"}


def _rate(rate: FailureRate) -> str:
    return f"{rate.failures} in {count(rate.runs, 'run')}"


def _lines(each: RuleEffect) -> Iterator[str]:
    rule, seen = each.rule, each.rule.evidence
    yield f"{each.when}:"
    yield rule.directive
    if seen:
        recall = f"{seen.failures_met + seen.near_misses} of {seen.domain} in its domain"
        yield (
            f"replay: {count(seen.failures_met, 'failure')} met, {count(seen.near_misses, 'near miss', 'near misses')}, "
            f"{count(seen.successes_disturbed, 'success', 'successes')} disturbed, "
            f"{seen.no_effect} no effect; recall {recall}"
        )
        if seen.false_positives:
            yield "false positives: " + ", ".join(
                f"{number} {cause}" for cause, number in seen.false_positives.items()
            )
        yield seen.reason
    if rule.promoted_at:
        since = (
            f"; its failure: {_rate(each.before)} before, {_rate(each.after)} since"
            if each.before and each.after
            else ""
        )
        yield f"fired {count(each.fired, 'time')} since {rule.promoted_at[:10]}{since}"


def render(rules: Sequence[RuleEffect]) -> str:
    blocks = []
    for each in rules:
        rule = each.rule
        word = rule.evidence.verdict if rule.evidence and rule.status == "candidate" else rule.status
        title = f"{style(word, fg=_COLOURS.get(word, 'yellow'), bold=True)} {safe(rule.id)}"
        blocks.append("\n  ".join([title, *(safe(" ".join(line.split())) for line in _lines(each))]))
    return "\n\n".join(blocks)
