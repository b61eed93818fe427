"""Rules and their evidence, for a person."""

from collections.abc import Iterator, Sequence

from couldfail.agents.rules.effects import FailureRate, RuleEffect
from couldfail.agents.rules.repeated import RepeatedFinding
from couldfail.core.own_files import TEAM_RULES
from couldfail.core.redaction import safe
from couldfail.core.words import count, some
from couldfail.reports.style import style

_COLOURS = {"pass": "green", "promoted": "green", "fail": "red"}


def _rate(rate: FailureRate) -> str:
    return f"{rate.failures} in {count(rate.runs, 'run')}"


def _lines(each: RuleEffect) -> Iterator[str]:
    rule, seen = each.rule, each.rule.evidence
    yield f"{each.when}:"
    yield rule.directive
    if seen and not each.is_promising:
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


def _finding_lines(each: RepeatedFinding) -> Iterator[str]:
    yield each.directive
    bases = some([base[:10] for base in dict.fromkeys(each.bases)])
    yield each.reason + f", based on {bases}" * bool(bases)
    if each.since_promotion is not None:
        yield f"{each.since_promotion} of them since its promotion"


def _block(each: RuleEffect | RepeatedFinding) -> str:
    word: str
    if isinstance(each, RepeatedFinding):
        name, lines, is_the_teams = each.id, list(_finding_lines(each)), each.status == "promoted"
        draft = "pass" if each.has_passed else "promising" if each.changes > 1 else "inconclusive"
        word = draft if each.status == "candidate" else each.status
    else:
        rule = each.rule
        name, lines, is_the_teams = rule.id, list(_lines(each)), each.is_the_teams
        word = rule.evidence.verdict if rule.evidence and rule.status == "candidate" else rule.status
        word = "promising" if each.is_promising else word
    title = f"{style(word, fg=_COLOURS.get(word, 'yellow'), bold=True)} {safe(name)}"
    lines += [f"lacks: {each.lacks}"] * bool(each.lacks)
    return "\n  ".join(
        [title + f" ({TEAM_RULES})" * is_the_teams, *(safe(" ".join(line.split())) for line in lines)]
    )


def render(rules: Sequence[RuleEffect | RepeatedFinding]) -> str:
    return "\n\n".join(map(_block, rules))
