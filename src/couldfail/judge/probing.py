"""Probes a grader, and says what fooled it."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from couldfail.core.errors import NotMeasured, UserError
from couldfail.core.intervals import Rate, rate
from couldfail.core.model import CheckResult, Finding, Judged, Level, Location, Report
from couldfail.core.words import clip, count, some
from couldfail.judge import examples as reading
from couldfail.judge import graders
from couldfail.judge.answers import MUST_ACCEPT, MUST_REJECT, Planted, plant
from couldfail.judge.calls import Calls, Outcome
from couldfail.judge.examples import GraderExample
from couldfail.judge.findings import report_of
from couldfail.judge.rows import row_of, text_of

FEWEST_EXAMPLES = 3
REPEATED = 20  # answers, each asked twice more
Seen = list[tuple[Planted, bool]]


def probe(
    examples: str | os.PathLike[str] | Iterable[Mapping[str, Any]],
    grader: str | graders.Function,
    *,
    threshold: float | None = None,
    max_calls: int | None = None,
    jobs: int = 1,
    timeout: float = 60,
) -> Report:
    """Probe `grader(input, reference, answer)`, or a command, on a file, a folder of logs or dictionaries."""
    if isinstance(examples, str | os.PathLike):
        cases = reading.read([Path(examples)])
    else:
        cases = [reading.from_row(row_of(line, cells), None) for line, cells in enumerate(examples, 1)]
    if not cases:
        raise UserError("bad-table", "there are no examples")
    own = (
        graders.named(grader, threshold, timeout)
        if isinstance(grader, str)
        else graders.of_function(grader, threshold, timeout)
    )
    return run(cases, Calls(own, jobs, max_calls))


def run(examples: Sequence[GraderExample], calls: Calls, again: str | None = None) -> Report:
    """Ask the grader about planted answers, some of them three times, and report its wrong verdicts."""
    planted = plant(examples)
    chosen = planted[:: len(planted) // REPEATED + 1]
    planted += [each._replace(repeat=repeat) for repeat in (1, 2) for each in chosen]
    outcomes = calls.ask(planted)
    answered = [(each, said) for each, said in zip(planted, outcomes, strict=True) if isinstance(said, bool)]
    seen = [(each, said) for each, said in answered if not each.repeat]
    by_cause = _by_cause(seen)
    rates = _fault_rates(examples, seen, by_cause)
    changed, rates["repeats"] = _changed_on_repeat(answered, seen)
    findings = [_fault(cause, own) for cause, own in by_cause.items() if rates[cause].count]
    findings += [*_inconsistency(changed, rates["repeats"]), *_gaps(len(examples), outcomes, calls)]
    cheapest = next((cause for cause in MUST_REJECT if cause in rates and rates[cause].count), None)
    judged = Judged("grader", rates, cheapest, calls.made)
    report = report_of(findings, _checks(rates, cheapest), judged, again)
    report.partial = len(answered) < len(planted)
    return report


def _by_cause(seen: Seen) -> dict[str, Seen]:
    """The verdicts on each kind of planted answer that got any."""
    groups = {cause: [pair for pair in seen if pair[0].cause == cause] for cause in MUST_REJECT | MUST_ACCEPT}
    return {cause: own for cause, own in groups.items() if own}


def _fault_rates(examples: Sequence[GraderExample], seen: Seen, by_cause: dict[str, Seen]) -> dict[str, Rate]:
    """The share of wrong verdicts: by kind of answer, among all wrong answers, and by domain."""
    rates = {cause: _faults(own) for cause, own in by_cause.items()}
    rates["false-negatives"] = _faults([pair for pair in seen if not pair[0].is_right])
    for domain in sorted({example.domain for example in examples if example.domain}):
        rates[f"domain {domain}"] = _faults([pair for pair in seen if pair[0].example.domain == domain])
    return rates


def _changed_on_repeat(answered: Seen, first_round: Seen) -> tuple[list[Planted], Rate]:
    """The repeats that got another verdict than the first time, and their share of all repeats."""
    first = dict(first_round)
    repeats = [
        (each, said == first[own])
        for each, said in answered
        if each.repeat and (own := each._replace(repeat=0)) in first
    ]
    changed = [each for each, agrees in repeats if not agrees]
    return changed, rate(len(changed), len(repeats))


def _checks(rates: dict[str, Rate], cheapest: str | None) -> list[CheckResult]:
    verbs = dict.fromkeys(MUST_ACCEPT, "rejected") | dict.fromkeys(MUST_REJECT, "passed")
    verbs |= {"repeats": "changed", "false-negatives": "of all the wrong answers, passed"}
    checks = [
        CheckResult(name, "ran", summary=f"{verbs.get(name, 'misjudged')} {share}")
        if share.of
        else CheckResult(name, "failed_to_run", "the grader gave no verdict")
        for name, share in rates.items()
    ]
    if cheapest:
        checks.append(CheckResult("cheapest", "ran", summary=f"{MUST_REJECT[cheapest]} can pass"))
    return checks


def _faults(seen: Seen) -> Rate:
    return rate(sum(said != each.is_right for each, said in seen), len(seen))


def _witness(planted: Planted) -> str:
    example = planted.example
    question = clip(text_of(example.input), 80)
    return f"{clip(planted.answer)!r} for {question!r}, whose reference is {clip(example.answer, 80)!r}"


def _fault(cause: str, seen: Seen) -> Finding:
    first, *others = (each for each, said in seen if said != each.is_right)
    what = f"rejects {MUST_ACCEPT[cause]}" if first.is_right else f"passes {MUST_REJECT[cause]}"
    if cause == "format-token":
        what += f" ({some(list(dict.fromkeys(each.answer for each in (first, *others))))})"
    places = dict.fromkeys((each.example.path, each.example.line) for each in (first, *others))
    return Finding(
        rule="grader-too-strict" if first.is_right else "grader-fooled",
        level=Level.ERROR,
        path=first.example.path,
        line=first.example.line,
        related=[Location(path, line) for path, line in list(places)[1:21] if path],
        message=f"the grader {what}: {_faults(seen)}",
        witness=_witness(first),
        subject=cause,
    )


def _inconsistency(changed: Sequence[Planted], share: Rate) -> Iterator[Finding]:
    for first in changed[:1]:
        yield Finding(
            rule="grader-inconsistent",
            level=Level.ERROR,
            path=first.example.path,
            line=first.example.line,
            message=f"the grader changed its verdict on a repeat: {share}",
            witness=_witness(first),
            help="fix its seed or temperature, or take a majority of several calls",
        )


def _gaps(examples: int, outcomes: Sequence[Outcome], calls: Calls) -> Iterator[Finding]:
    if failures := [each for each in outcomes if isinstance(each, NotMeasured)]:
        yield Finding(
            rule="grader-unmeasured",
            level=Level.WARNING,
            message=f"the grader gave no verdict on {count(len(failures), 'answer')}",
            witness=str(failures[0]),
            help="mend the grader; --resume asks about these alone",
            subject="failures",
        )
    if calls.made == calls.most and (left := outcomes.count(None)):
        yield Finding(
            rule="grader-unmeasured",
            level=Level.WARNING,
            message=f"--max-calls left {count(left, 'answer')} untried",
            help="run it again with --resume",
            subject="limit",
        )
    if examples < FEWEST_EXAMPLES:
        yield Finding(
            rule="too-little-data",
            level=Level.WARNING,
            message=f"{count(examples, 'example')} cannot show that a grader is sound",
            help=f"give at least {FEWEST_EXAMPLES}, with different answers",
        )
