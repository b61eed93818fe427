"""Tests a rule against history: its trigger, and its directive."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache

from couldfail.agents.rules import learning, repairs
from couldfail.agents.rules.failures.matcher import AKIN, Trigger, likeness
from couldfail.agents.rules.failures.signature import Failure
from couldfail.agents.rules.history import PastRun
from couldfail.agents.rules.store import Rule, RuleEvidence, Verdict
from couldfail.core.words import count

COMMON = 0.3  # of all records
FEWEST_RECORDS = 8  # from which that share means something
LEAST_PRECISION = 0.9
_SAMPLE = 3000
DEGENERATE, DIFFERENT, SUCCESS = "degenerate", "a different failure", "a clean success"


class Replayer:
    def __init__(self, runs: Sequence[PastRun]) -> None:
        self.runs = runs
        self.sample = runs[:: len(runs) // _SAMPLE + 1]
        self._by_program: dict[str, list[PastRun]] = {}
        for run in runs:
            for program in run.failure.programs if run.failure else ():
                self._by_program.setdefault(program, []).append(run)

    def replay(self, rule: Rule) -> RuleEvidence:
        trigger = rule.trigger
        assert trigger.source
        source = trigger.source
        near = self._same_programs(source)
        own = self._source_of(rule, near)
        others = [run for run in near if run is not own]

        @cache
        def alike(failure: Failure | None) -> float:
            return likeness(source, failure) if failure else 0.0

        fired = [run for run in others if trigger.fires_on(run.failure)]
        flaw = self._degeneracy(rule, trigger, fired)
        # A phrase that the matcher will not use is judged by where it would have fired.
        if flaw and rule.phrase:
            fired = [run for run in self.runs if run is not own and rule.phrase.lower() in run.record]
        right = [run for run in fired if alike(run.failure) >= AKIN]
        wrong = [run for run in fired if alike(run.failure) < AKIN]
        domain = sum(alike(run.failure) >= AKIN for run in others)
        total = len(self.runs) - (own is not None)
        evidence = RuleEvidence(
            verdict="inconclusive",
            reason="",
            of=rule.digest,
            runs=total,
            successes_disturbed=sum(not run.failure for run in fired),
            no_effect=total - len(fired),
            domain=domain,
            recall=round(len(right) / domain, 3) if domain else None,
            false_positives=_false_positives(wrong, is_degenerate=bool(flaw)),
        )
        _count_repairs(evidence, rule.directive, right, own.session if own else rule.source_session)
        evidence.verdict, evidence.reason = ("fail", flaw) if flaw else _verdict(evidence)
        return evidence

    def _same_programs(self, source: Failure) -> list[PastRun]:
        """Return the failed runs of any program that failed in `source`."""
        runs = {run.key: run for program in source.programs for run in self._by_program.get(program, ())}
        return list(runs.values())

    def _source_of(self, rule: Rule, runs: list[PastRun]) -> PastRun | None:
        """For a rule that a person wrote, the first run that it could have been copied from."""
        if rule.source:
            return next((run for run in runs if run.key == rule.source), None)
        return next(
            (
                run
                for run in runs
                if run.command == rule.command and run.failure and rule.error.strip() in run.failure.text
            ),
            None,
        )

    def _degeneracy(self, rule: Rule, trigger: Trigger, fired: list[PastRun]) -> str | None:
        """Return why the rule's phrase or trigger matches too much to be of use, if it does."""
        assert trigger.source
        if phrase := (rule.phrase or "").lower():
            holders = [run for run in self.sample if phrase in run.record]
            unrelated = [
                run for run in holders if not run.failure or likeness(trigger.source, run.failure) < AKIN
            ]
            if len(self.sample) >= FEWEST_RECORDS and len(unrelated) > COMMON * len(self.sample):
                return f"its phrase is degenerate: {len(holders)} of {len(self.sample)} records hold it"
            if (
                (kinds := len(learning.clusters(unrelated))) > 2
                and len(unrelated) * 2 > len(holders)
                and not trigger.phrase
            ):
                return f"its phrase is degenerate: it spans {kinds} unrelated failures"
            if not trigger.phrase:
                return "its phrase is degenerate: it is no part of what its own failure says"
        groups = learning.clusters(fired[:_SAMPLE])
        if len(groups) > 2 and max(map(len, groups)) * 2 < sum(map(len, groups)):
            return f"its trigger is degenerate: it spans {len(groups)} unrelated failures"
        return None


def _false_positives(wrong: list[PastRun], *, is_degenerate: bool) -> dict[str, int]:
    """Count by cause the runs that a rule should not have fired on."""
    causes = (DEGENERATE if is_degenerate else DIFFERENT if run.failure else SUCCESS for run in wrong)
    return dict(Counter(causes))


def _count_repairs(evidence: RuleEvidence, directive: str, right: list[PastRun], source_session: str) -> None:
    """Fill in how the directive fared, in the runs that the rule rightly fired on."""

    def is_advised(kinds: Iterable[str]) -> bool:
        return any(repairs.is_told_by(directive, kind) for kind in kinds)

    worked = [run for run in right if is_advised(run.repairs or ())]
    evidence.near_misses = sum(run.repairs is not None for run in right)
    evidence.failures_met = len(right) - evidence.near_misses
    evidence.repair_worked = len(worked)
    evidence.repair_failed = sum(is_advised(run.in_vain) for run in right)
    evidence.other_repairs = evidence.near_misses - len(worked)
    evidence.sessions = len({run.session for run in worked} - {source_session})


def _verdict(seen: RuleEvidence) -> tuple[Verdict, str]:
    right, wrong = seen.failures_met + seen.near_misses, sum(seen.false_positives.values())
    if wrong > (1 - LEAST_PRECISION) * (right + wrong):
        causes = ", ".join(f"{number} {cause}" for cause, number in seen.false_positives.items())
        return "fail", f"{wrong} of its {right + wrong} firings are false positives: {causes}"
    if not right:
        return "inconclusive", "its failure happened only in the run that it was made from"
    if seen.repair_failed >= max(seen.repair_worked, 1):
        return (
            "fail",
            "its repair was followed by the same failure "
            f"{count(seen.repair_failed, 'time')}, and by success {seen.repair_worked}",
        )
    if seen.other_repairs > seen.repair_worked and seen.near_misses > 1:
        return (
            "fail",
            f"its directive preceded {seen.repair_worked} of {count(seen.near_misses, 'recovery', 'recoveries')}",
        )
    if not seen.sessions:
        return "inconclusive", "its repair was not seen to work in another session"
    return (
        "pass",
        f"its repair worked {count(seen.repair_worked, 'time')}, in {count(seen.sessions, 'other session')}",
    )
