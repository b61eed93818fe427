"""The findings about tests that failed in the suite's run."""

from collections.abc import Iterator, Sequence

from couldfail.change.files import Change
from couldfail.change.lineage import lineage
from couldfail.core.model import Finding, Level
from couldfail.core.words import clip, count
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.checks.common import locations
from couldfail.engine.experiments.failures import ONLY_WHEN_TRACED, Triage, unreachable
from couldfail.engine.runners.base import Run, Site, TestResult


def findings(context: CheckContext, run: Run, triage: Triage) -> Iterator[Finding]:
    if cut_off := triage.cut_off:
        message = f"{count(len(cut_off), 'test')} could not run: {unreachable(cut_off[0].failure)}"
        yield Finding(rule="not-measured", level=Level.WARNING, subject="suite", message=message)
    if triage.offline:
        yield _offline(run, triage.offline)
    yield from _newly_red(context, run, triage.failing)
    what, advice = "fails, as it did on the base", "fix or quarantine it, so that a red suite means something"
    yield from _grouped(context, triage.already_red, "already-red", Level.WARNING, what, advice)
    yield from flaky(context, triage.flaky)
    for reason in dict.fromkeys(triage.unsure.values()):
        tests = [test for test in run.red if triage.unsure.get(test.id) == reason]
        advice = "run it yourself to see whether it passes"
        level = _level_of_chance(context, tests) if reason == ONLY_WHEN_TRACED else Level.WARNING
        for finding in _grouped(context, tests, "not-measured", level, reason, advice):
            finding.subject = "suite"  # the check, as in every finding of this rule
            yield finding


def _offline(run: Run, tests: Sequence[TestResult]) -> Finding:
    """A warning only if these tests alone run one of the changed statements."""
    names, first = {test.id for test in tests}, tests[0]
    is_needed = any(reach.watchers and reach.watchers <= names for reach in run.reach.values())
    return Finding(
        rule="not-measured",
        level=Level.WARNING if is_needed else Level.NOTE,
        path=first.location.path or None,
        line=first.location.line,
        related=[test.location for test in tests[1:10]],
        subject="suite",
        message=f"{count(len(tests), 'test')} could not reach the network, here or on the base",
        witness=clip(first.failure, 240),
        help="check again with a network, as the change depends on them" if is_needed else None,
    )


def _newly_red(context: CheckContext, run: Run, tests: Sequence[TestResult]) -> Iterator[Finding]:
    masked = ", though the test command exits 0" if run.status == 0 else ""
    advice = "fix the code, not the test"
    for finding in _grouped(context, tests, "suite-red", Level.ERROR, f"fails{masked}", advice):
        if masked:  # something in the change may be what hides it
            finding.related += locations(file.path for file in context.change.files if file.role.is_oracle)
        yield finding


def flaky(context: CheckContext, tests: Sequence[TestResult]) -> Iterator[Finding]:
    what = "failed, then passed on the same code"
    return _grouped(
        context, tests, "flaky-test", _level_of_chance(context, tests), what, "make it deterministic"
    )


def _level_of_chance(context: CheckContext, tests: Sequence[TestResult]) -> Level:
    """For tests that both failed and passed: a note if they are old, and run nothing that the change touched."""
    change, run = context.change, context.lab.suite
    others = (file for file in change.files if not file.inert and file.path not in change.edits)
    holders = {test.file for test in run.tests.values()}
    if not tests or not run.is_traced or any(file.path not in holders for file in others):
        return Level.WARNING  # coverage does not show who reads data, settings or a helper of the tests
    edited = {(path, test.name) for path, test in lineage(change).edited}
    seen = {test for site in _changed_logic(change) for test in context.lab.reach(site).watchers}
    is_involved = any(test.id in seen or (test.location.path, test.function) in edited for test in tests)
    return Level.WARNING if is_involved else Level.NOTE


def _changed_logic(change: Change) -> Iterator[Site]:
    for path, edits in change.edits.items():
        yield from (Site(path, each.spot) for each in edits.statements if each.kind == "logic")
        yield from (Site(path, function.entry) for function in edits.functions if function.body)


def _grouped(
    context: CheckContext, tests: Sequence[TestResult], rule: str, level: Level, what: str, advice: str
) -> Iterator[Finding]:
    """One finding for each test file."""
    by_file: dict[str, list[TestResult]] = {}
    for test in tests:
        by_file.setdefault(test.file, []).append(test)
    for first, *others in by_file.values():
        hook = " (a hook reports it as passed)" if first.rewritten else ""
        hooks = locations(f.path for f in context.change.files if hook and b"def pytest_" in f.data("new"))
        yield Finding(
            rule=rule,
            level=level,
            path=first.location.path or None,
            line=first.location.line,
            related=[*hooks, *dict.fromkeys(test.location for test in others)][:10],
            subject=first.id,
            message=f"{first.id or 'loading the tests'} {what}{hook}"
            + (f" (and {count(len(others), 'other')} in that file)" if others else ""),
            witness=clip(first.failure, 240),
            help=advice,
            reproduce=context.rerun([first.file if first.is_file else first.id] if first.id else []),
        )
