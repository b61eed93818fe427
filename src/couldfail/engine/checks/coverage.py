"""Which changed statements did any test run?"""

from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from couldfail.change.files import Change
from couldfail.core.errors import NotNeeded
from couldfail.core.model import Finding, Level, Location, StatementResult
from couldfail.core.words import count, some
from couldfail.engine.checks.base import CheckContext, CheckOutput
from couldfail.engine.experiments import oracles, refusals, ways_in
from couldfail.engine.experiments.coverage import Coverage, measure_coverage
from couldfail.engine.mutation.plan import is_hand_written
from couldfail.engine.runners.base import Site
from couldfail.languages.base import Function, Statement


class _Traced(NamedTuple):
    """A changed statement, and the tests that ran it."""

    path: str
    statement: Statement
    tests: set[str]
    is_guess: bool  # coverage cannot tell whether they did


def check(context: CheckContext) -> CheckOutput:
    lab, change = context.lab, context.change
    if not any(edits.statements or edits.functions for edits in change.edits.values()):
        raise NotNeeded("no statement was added or edited")
    if not lab.suite.is_traced:
        raise NotNeeded("the runner gives no coverage, so mutants decide")
    new_tests, coverage = oracles.new_test_ids(lab), measure_coverage(lab)
    traced = list(_statements(change, coverage))
    known = [each for each in traced if not each.is_guess]
    findings = []
    judged: list[_Traced] = []  # less those in functions that no test calls, which have their own finding
    for path, edits in change.edits.items():
        is_product = is_hand_written(change, path)
        idle = [f for f in edits.functions if not f.cosmetic and not coverage.tests_running(path, f.entry)]
        if outermost := [function for function in idle if function.outer not in idle]:
            findings.append(_untested(context, path, outermost, is_product))
        own = [each for each in known if is_product and each.path == path]
        # The test that an untested function lacks would also load its file.
        is_unloaded = bool(idle) and not any(each.tests for each in own)
        reported: list[Function | None] = [*idle, None] if is_unloaded else [*idle]
        judged += [each for each in own if each.statement.function not in reported]
    has_run = {each.statement: bool(each.tests) for each in judged}
    findings += [*_unrefused(context, has_run), *_untaken(context, has_run), *_unexecuted(context, judged)]
    counts = _counts(traced, new_tests)
    statements = [StatementResult(path, s.line, s.end_line, bool(tests)) for path, s, tests, _ in known]
    return CheckOutput(findings, _summary(counts), counts, statements=statements)


def _statements(change: Change, coverage: Coverage) -> Iterator[_Traced]:
    for path, edits in change.edits.items():
        for statement in edits.statements:
            tests = coverage.tests_running(path, statement.spot)
            if tests or statement.kind != "arid":
                is_guess = bool(tests) and coverage.at(Site(path, statement.spot)).is_guess
                yield _Traced(path, statement, tests, is_guess)


def _counts(traced: list[_Traced], new_tests: set[str]) -> dict[str, int]:
    known = [each for each in traced if not each.is_guess]
    executed = [each for each in known if each.tests]
    by_existing = sum(bool(each.tests - new_tests) for each in executed)
    counts = {
        "statements": len(known),
        "executed": len(executed),
        "by_existing_tests": by_existing,
        "by_new_tests_only": len(executed) - by_existing,
    }
    if unknown := sum(each.is_guess and each.statement.kind == "logic" for each in traced):
        counts["unknown"] = unknown
    return counts


def _summary(counts: dict[str, int]) -> str:
    return (
        f"{counts['executed']} of {count(counts['statements'], 'changed statement')} ran: "
        f"{counts['by_existing_tests']} under existing tests, {counts['by_new_tests_only']} under new tests only"
    ) + (f"; coverage cannot tell for {counts['unknown']} more" if "unknown" in counts else "")


def _untested(context: CheckContext, path: str, functions: list[Function], is_product: bool) -> Finding:
    names = list(dict.fromkeys(f"{function.name}()" for function in functions))
    is_markup = names == ["template()"] and path.endswith((".vue", ".svelte"))
    return Finding(
        rule="function-untested",
        level=Level.WARNING if is_product else Level.NOTE,
        path=path,
        line=functions[0].line,
        related=[Location(path, function.line) for function in functions[1:]],
        subject=" ".join(names),
        message=f"no test {'renders this component' if is_markup else f'runs the changed {some(names)}'}",
        witness=f"{count(len(context.lab.suite.having('passed')), 'test')} passed without calling it",
        help=f"add a test that {'renders' if is_markup else 'calls'} it and checks the result",
        reproduce=context.command("check"),
    )


def _unrefused(context: CheckContext, has_run: dict[Statement, bool]) -> Iterator[Finding]:
    if found := list(refusals.unseen(context.change, has_run)):
        first, *others = found
        yield Finding(
            rule="guard-untested",
            level=Level.WARNING,
            path=first.path,
            line=first.condition.line,
            related=[Location(each.path, each.condition.line) for each in others],
            subject=" ".join(each.condition.code for each in found),
            message="no test is turned away by this check of access"
            + (f", nor by {count(len(others), 'other check')}" if others else ""),
            witness=f"no test runs the refusal on line {first.statement.line}",
            help="add a test that this check refuses, and assert on the refusal",
            reproduce=context.command("check"),
        )


def _untaken(context: CheckContext, has_run: dict[Statement, bool]) -> Iterator[Finding]:
    by_path = attrgetter("path")
    for _, group in groupby(sorted(ways_in.untaken(context.change, has_run), key=by_path), by_path):
        first, *others = ways = list(group)
        yield Finding(
            rule="option-untested",
            level=Level.WARNING,
            path=first.path,
            line=first.statement.line,
            related=[Location(way.path, way.statement.line) for way in others],
            subject=" ".join(way.leads_to for way in ways),
            message=f"no test takes the only way into {first.leads_to}"
            + (f", nor into {some([way.leads_to for way in others])}" if others else ""),
            witness=f"{count(len(context.lab.suite.having('passed')), 'test')} passed without running this line",
            help="add a test that takes this branch, as a user would",
            reproduce=context.command("check"),
        )


def _unexecuted(context: CheckContext, judged: list[_Traced]) -> Iterator[Finding]:
    logic = sum(each.statement.kind == "logic" for each in judged)
    missed = [(each.path, each.statement) for each in judged if not each.tests]
    missed_logic = [(path, statement) for path, statement in missed if statement.kind == "logic"]
    share = 1 - len(missed_logic) / logic if logic else 1
    floor = context.config.min_diff_coverage
    # One line left out of a fix that a test is shown to notice is not worth a warning.
    is_excused = len(missed_logic) == 1 and floor < 1 and bool(context.failing_on_base)
    is_low = share < floor and not is_excused
    ordered = missed_logic + [item for item in missed if item not in missed_logic]
    if ordered:
        path, first = ordered[0]
        yield Finding(
            rule="code-unexecuted",
            level=Level.WARNING if is_low else Level.NOTE,
            path=path,
            line=first.line,
            related=[Location(other, statement.line) for other, statement in ordered[1:]],
            message=f"no test runs {count(len(missed), 'changed statement')}",
            witness=f"{share:.0%} of the changed logic ran, and the floor is {floor:.0%}" if is_low else None,
            help="add a test that takes this branch",
            reproduce=context.command("check"),
        )
