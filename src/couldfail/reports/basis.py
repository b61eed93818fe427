"""Says in a few words what stood behind a verdict, and what was not looked at."""

from collections import Counter
from collections.abc import Iterator

from couldfail.core.model import Report
from couldfail.core.words import clip, count, some

_CHECKS = {
    "can-go-red": "a planted failure",
    "fails-before": "the new tests on the old code",
    "original-oracle": "the old tests",
    "linters": "types and lint",
    "migrations": "the migrations",
    "wiring": "the wiring",
    "runner-warnings": "the runner's warnings",
    "mocks": "the code without its mocks",
    "clone": "a fresh clone",
    "dependencies": "declared dependencies",
    "package": "the built package",
    "starts": "imports and entry points",
    "references": "names and calls",
    "differences": "old against new",
    "challenge": "the second author's tests",
    "weak-tests": "weak tests",
    "held-out": "the held-out tests",
}


def _counts(report: Report, check: str) -> Counter[str]:
    """One check's counts, added up over all the packages."""
    return sum((Counter(each.counts) for each in report.checks if each.id == check), Counter())


def evidence(report: Report) -> Iterator[str]:
    if passed := _counts(report, "suite")["passed"]:
        yield f"{count(passed, 'test')} passed"
    if failed_before := _counts(report, "fails-before")["assertion"]:
        yield f"{failed_before} failed on the old code"
    if judged := [mutant.outcome for mutant in report.mutants if mutant.outcome != "not_run"]:
        killed = sum(outcome in ("killed", "timeout") for outcome in judged)
        yield f"{killed} of {count(len(judged), 'mutant')} killed"
    if held_out := _counts(report, "held-out")["held_out_passed"]:
        yield f"{count(held_out, 'held-out test')} passed"
    if agreeing := _counts(report, "challenge")["passed"]:
        yield f"{count(agreeing, 'test')} by a second author passed"
    if report.criteria:
        held = sum(criterion.status == "holds" for criterion in report.criteria)
        yield f"{held} of {count(len(report.criteria), 'criterion', 'criteria')} met"


def gaps(report: Report) -> Iterator[str]:
    if report.unchecked:
        yield some([clip(path, 40) for path in report.unchecked], 1 + (len(report.unchecked) == 2))
    if missed := sum(not statement.executed for statement in report.statements):
        yield count(missed, "changed statement")
    spared = _counts(report, "mutants")["left_out"]
    if unjudged := sum(mutant.outcome == "not_run" for mutant in report.mutants) - spared:
        yield count(unjudged, "mutant")
    if spared:
        yield f"{count(spared, 'mutant')} that cannot change the verdict"
    if mocked := [finding.subject for finding in report.findings if finding.rule == "service-mocked"]:
        yield f"{clip(', '.join(mocked), 60)} against the real service"
    suite = _counts(report, "suite")
    if suite["skipped"]:
        yield count(suite["skipped"], "skipped test")
    if (left_out := suite["total"] - suite["selected"]) > 0:
        yield count(left_out, "unaffected test")
    ran = {check.id for check in report.checks if check.status == "ran"}
    absent = (
        check.id
        for check in report.checks
        if check.status == "failed_to_run"
        or (check.partial and not (check.id == "mutants" and unjudged))
        or (check.id in ("mutants", "linters") and check.id not in ran and report.statements)
    )
    yield from dict.fromkeys(_CHECKS.get(name, name) for name in absent)
