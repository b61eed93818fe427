"""Looks in an evaluation's results for signs that it measures something other than the models."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from couldfail.core.intervals import Rate, rate
from couldfail.core.model import CheckResult, Finding, Judged, Level, Report
from couldfail.core.words import count, some
from couldfail.judge.findings import report_of
from couldfail.judge.results import Result, Results

FEWEST_CASES = 20
FEWEST_MATCHES = 10
LEAST_AGREEMENT = 0.6  # Fleiss' kappa. Cases that differ widely in difficulty give up to about 0.5.


def _share(values: Iterable[bool]) -> Rate:
    all_of = list(values)
    return rate(sum(all_of), len(all_of))


def _grouped(results: Iterable[Result], key: Callable[[Result], str]) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(key(result), []).append(result)
    return groups


def _tally(names: Iterable[str]) -> str:
    return some([f"{number} {name}" for name, number in Counter(filter(None, names)).most_common()], 5)


class _Diagnosis:
    def __init__(self, results: Sequence[Result]) -> None:
        self.results = results
        self.models = _grouped(results, lambda result: result.model)
        self.cases = _grouped(results, lambda result: result.case)
        self.rates = {f"model {name}": _share(r.passed for r in own) for name, own in self.models.items()}
        self.compared = [own for own in self.cases.values() if len({result.model for result in own}) > 1]

    def _finding(
        self,
        rule: str,
        about: Result,
        message: str,
        look: str,
        subject: str = "",
        level: Level = Level.WARNING,
    ) -> Finding:
        return Finding(
            rule=rule,
            level=level,
            path=about.path,
            line=about.line,
            message=message,
            help=look,
            subject=subject,
        )

    def rubber_stamp(self) -> Iterator[Finding]:
        wrong = [result for result in self.results if result.expected is False]
        fooled, passed = _share(r.passed for r in wrong), _share(r.passed for r in self.results)
        look = "run `couldfail judge probe` on the grader, and read some of the answers that it passed"
        if fooled.low > 0.6:
            message = f"the judge passes {fooled} of what should fail"
            yield self._finding("rubber-stamp", wrong[0], message, look, level=Level.ERROR)
        elif passed.low > 0.9 and passed.count >= 0.98 * passed.of and fooled.count == fooled.of:
            message = f"the judge passes nearly everything: {passed}"
            yield self._finding("rubber-stamp", self.results[0], message, look)

    def shared_failures(self) -> Iterator[Finding]:
        lost = [own for own in self.compared if not any(result.is_good for result in own)]
        troubled = [own for own in self.compared if not all(result.is_good for result in own)]
        causes = _tally(result.cause for own in lost for result in own)
        look = "read those cases' raw answers, then the code that parses and classifies them"
        if (
            len(lost) >= FEWEST_MATCHES
            and len(lost) >= 0.7 * len(troubled)
            and self._kappa() >= LEAST_AGREEMENT
        ):
            message = (
                f"{count(len(self.models), 'model')} fail the same cases: all fail {len(lost)} of the "
                f"{len(troubled)} that any fails, which points at the evaluation"
            )
            yield self._finding("shared-failures", lost[0][0], message + f" ({causes})" * bool(causes), look)
        elif cause := self._common_ceiling():
            message = f"{len(self.models)} models score alike, and nearly all their failures have one cause: {cause}"
            about = next(result for result in self.results if result.cause == cause)
            yield self._finding("shared-failures", about, message, look)

    def _kappa(self) -> float:
        """How far models agree on a case beyond chance."""
        tallies = [_share(result.is_good for result in own) for own in self.compared]
        mean = sum(tally.count for tally in tallies) / sum(tally.of for tally in tallies)
        split = sum(t.count * (t.of - t.count) / (t.of * (t.of - 1)) for t in tallies) / len(tallies)
        return 1 - split / (mean * (1 - mean)) if 0 < mean < 1 else 1.0

    def _common_ceiling(self) -> str | None:
        scores = [sum(result.is_good for result in own) / len(own) for own in self.models.values()]
        causes = Counter(result.cause for result in self.results if not result.is_good)
        if len(scores) < 3 or len(self.compared) < FEWEST_CASES or max(scores) > min(0.5, min(scores) + 0.04):
            return None
        cause, number = causes.most_common(1)[0]
        return cause if number >= 0.8 * causes.total() else None

    def unpassed_cases(self) -> Iterator[Finding]:
        wanted = [own for own in self.compared if all(result.expected is not False for result in own)]
        lost = [own for own in wanted if not any(result.passed for result in own)]
        self.rates["no model passes"] = share = rate(len(lost), len(wanted))
        by_chance = math.prod(1 - sum(r.is_good for r in own) / len(own) for own in self.models.values())
        if len(lost) >= 3 and share.low > by_chance:
            message = f"no model passes {count(len(lost), 'case')}: {some([own[0].case for own in lost], 5)}"
            look = "solve one by hand, and see whether the grader passes your answer"
            yield self._finding("unpassed-cases", lost[0][0], message, look, level=Level.NOTE)

    def denominators(self) -> Iterator[Finding]:
        for model, own in self.models.items():
            wanted = [result for result in own if result.expected is not False]
            if len(domains := _grouped(wanted, lambda result: result.domain)) < 2:
                continue
            self.rates[f"recall of {model}"] = pool = _share(result.passed for result in wanted)
            for domain, inside in domains.items():
                self.rates[f"recall of {model} in {domain or 'no domain'}"] = part = _share(
                    r.passed for r in inside
                )
                if part.count >= max(3, 0.9 * pool.count) and part.of * 3 <= pool.of and part.low > pool.high:
                    message = (
                        f"the recall of {model} is {pool} over the whole pool, but {part} within {domain}"
                    )
                    look = f"if it is meant for {domain} alone, divide by that domain's cases"
                    yield self._finding("wrong-denominator", inside[0], message, look, f"{model} {domain}")

    def precision(self) -> Iterator[Finding]:
        for model, own in self.models.items():
            if not (matches := [result for result in own if result.passed and result.expected is not None]):
                continue
            self.rates[f"precision of {model}"] = share = _share(bool(result.expected) for result in matches)
            if share.of < FEWEST_MATCHES and share.count >= 0.85 * share.of:
                message = f"the precision of {model} rests on very few matches: {share}"
                look = "report the interval and the recall beside it, and add cases that it should match"
                yield self._finding("thin-precision", matches[0], message, look, model)

    def false_positives(self) -> Iterator[Finding]:
        wrong = [result for result in self.results if result.passed and result.expected is False]
        if groups := _tally(result.trigger or result.cause for result in wrong):
            matches = _share(bool(r.expected) for r in self.results if r.passed and r.expected is not None)
            message = f"{count(len(wrong), 'false positive')}, by trigger: {groups}"
            look = "see whether the first trigger is something that most records hold"
            level = Level.WARNING if matches.high < 0.8 else Level.NOTE
            yield self._finding("false-positives", wrong[0], message, look, level=level)


def diagnose(read: Results, again: str | None = None) -> Report:
    results, undecided, remarks = read
    seen = _Diagnosis(results)
    findings = [
        *seen.rubber_stamp(),
        *seen.shared_failures(),
        *seen.denominators(),
        *seen.precision(),
        *seen.false_positives(),
        *seen.unpassed_cases(),
    ]
    if len(seen.cases) < FEWEST_CASES or undecided > len(results):
        findings.append(
            Finding(
                rule="too-little-data",
                level=Level.WARNING,
                message=f"too little to diagnose: {count(len(seen.cases), 'case')} with a verdict, "
                f"and {count(undecided, 'row')} without",
                help=f"give verdicts for at least {FEWEST_CASES} cases",
            )
        )
    rates = {name: share for name, share in seen.rates.items() if share.of}
    checks = [CheckResult(name, "ran", summary=str(share)) for name, share in rates.items()]
    if undecided:
        checks.append(CheckResult("left out", "ran", summary=f"{count(undecided, 'row')} with no verdict"))
    if not seen.compared:
        checks.append(CheckResult("shared-failures", "skipped", "no case has two models", partial=True))
    return report_of(findings, [*checks, *remarks], Judged("evaluation", rates), again)
