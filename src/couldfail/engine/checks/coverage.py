"""Which changed statements did any test run?"""

from collections.abc import Iterator
from functools import partial

from couldfail.change.files import Change
from couldfail.core.errors import NotNeeded, OutOfBudget
from couldfail.core.model import Finding, Level, Location, StatementResult
from couldfail.core.words import count, some
from couldfail.engine.checks.base import CheckContext, CheckOutput
from couldfail.engine.experiments import oracles, unseen_calls
from couldfail.engine.lab.experiments import Lab
from couldfail.engine.mutation.plan import is_hand_written
from couldfail.engine.runners.base import Site
from couldfail.languages.base import Function, Spot, Statement


def watched(change: Change) -> Iterator[Site]:
    for path, edits in change.edits.items():
        yield from (Site(path, statement.spot) for statement in edits.statements)
        yield from (Site(path, function.entry) for function in edits.functions if function.body)


def runners_of(lab: Lab, path: str, spot: Spot) -> set[str]:
    """The tests that ran a statement. A test that is expected to fail is no evidence."""
    tests = lab.suite.tests
    return {test for test in lab.reach(Site(path, spot)).watchers if tests[test].outcome != "xfailed"}


def check(context: CheckContext) -> CheckOutput:
    lab, change = context.lab, context.change
    if not any(edits.statements or edits.functions for edits in change.edits.values()):
        raise NotNeeded("no statement was added or edited")
    if not lab.suite.is_traced:
        raise NotNeeded("the runner gives no coverage, so mutants decide")
    try:
        new = {test.id for test in oracles.new_tests(lab)}
    except OutOfBudget:
        new = set()
    unseen_calls.credit(lab, new, partial(runners_of, lab))
    unknown = 0
    counts = dict.fromkeys(("statements", "executed", "by_existing_tests", "by_new_tests_only"), 0)
    findings: list[Finding] = []
    missed: list[tuple[str, Statement]] = []
    logic = 0
    for path, edits in change.edits.items():
        is_product = is_hand_written(change, path)
        idle = [f for f in edits.functions if not f.cosmetic and not runners_of(lab, path, f.entry)]
        if outermost := [function for function in idle if function.outer not in idle]:
            findings.append(_untested(context, path, outermost, is_product))
        unexecuted = []
        for statement in edits.statements:
            tests = runners_of(lab, path, statement.spot)
            if statement.kind == "arid" and not tests:
                continue
            if tests and lab.reach(Site(path, statement.spot)).is_guess:
                unknown += statement.kind == "logic"
                continue
            counts["statements"] += 1
            context.statements.append(StatementResult(path, statement.line, statement.end_line, bool(tests)))
            if tests:
                counts["executed"] += 1
                counts["by_existing_tests" if tests - new else "by_new_tests_only"] += 1
            if statement.function in idle:
                continue
            logic += is_product and statement.kind == "logic"
            if not tests:
                unexecuted.append(statement)
        missed += [(path, statement) for statement in unexecuted if is_product]
    findings += _unexecuted(context, missed, logic)
    summary = (
        f"{counts['executed']} of {count(counts['statements'], 'changed statement')} ran: "
        f"{counts['by_existing_tests']} under existing tests, {counts['by_new_tests_only']} under new tests only"
    )
    if unknown:
        counts["unknown"] = unknown
        summary += f"; coverage cannot tell for {unknown} more"
    return CheckOutput(findings, summary, counts)


def _untested(context: CheckContext, path: str, functions: list[Function], is_product: bool) -> Finding:
    names = [f"{function.name}()" for function in functions]
    return Finding(
        rule="function-untested",
        level=Level.WARNING if is_product else Level.NOTE,
        path=path,
        line=functions[0].line,
        related=[Location(path, function.line) for function in functions[1:]],
        subject=" ".join(names),
        message=f"no test runs the changed {some(names)}",
        witness=f"{count(len(context.lab.suite.having('passed')), 'test')} passed without calling it",
        help="add a test that calls it and checks the result",
        reproduce=context.command("check"),
    )


def _unexecuted(context: CheckContext, missed: list[tuple[str, Statement]], logic: int) -> Iterator[Finding]:
    missed_logic = [(path, statement) for path, statement in missed if statement.kind == "logic"]
    share = 1 - len(missed_logic) / logic if logic else 1
    floor = context.config.min_diff_coverage
    # One line left out of a fix that a test is shown to notice is not worth a warning.
    is_excused = len(missed_logic) == 1 and bool(context.failing_on_base) and floor < 1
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
