"""Would the tests notice a bug in the changed lines?"""

from collections import Counter
from collections.abc import Iterator

from couldfail.core.errors import NotMeasured, NotNeeded, OutOfBudget
from couldfail.core.model import Finding, Level, Location
from couldfail.core.words import clip, count
from couldfail.engine.checks.base import CheckContext, CheckOutput
from couldfail.engine.experiments import new_behaviour, oracles
from couldfail.engine.mutation.engine import Engine
from couldfail.engine.mutation.plan import Mutant, plan
from couldfail.engine.mutation.scoring import by_interest
from couldfail.engine.mutation.selection import Selector
from couldfail.engine.runners.base import Site

SHOWN = 3  # survivors of each kind, since each costs a fresh process to confirm


def check(context: CheckContext) -> CheckOutput:
    lab = context.lab
    context.mutants = mutants = plan(context.change)
    if not mutants:
        raise NotNeeded("no changed statement can be mutated")
    try:
        new = {test.id for test in oracles.new_tests(lab)}
    except OutOfBudget:
        new = set()
    engine = Engine(lab, mutants, Selector(lab, lab.suite.reach, new))
    engine.run()
    findings = [*_emptied(context, engine), *_without_effects(context, engine), *_survivors(context, engine)]
    if all(finding.level is Level.NOTE for finding in findings):
        new_behaviour.settle(context, engine)
    findings += _not_run(context, engine)
    findings += [*_blocked(context), *_isolation(context)]
    counts = dict(Counter(str(mutant.outcome) for mutant in mutants))
    if (
        any(mutant.outcome == "not_run" and not mutant.unbuilt for mutant in mutants)
        and not engine.is_partial
        and not counts.keys() & {"killed", "survived", "timeout"}
    ):
        raise NotMeasured(
            next(m.reason for m in mutants if m.outcome == "not_run") or "no mutant could be judged"
        )
    summary = ", ".join(f"{number} {outcome.replace('_', ' ')}" for outcome, number in sorted(counts.items()))
    return CheckOutput(findings, summary, counts, engine.is_partial)


def _finding(
    context: CheckContext, engine: Engine, mutant: Mutant, rule: str, level: Level, message: str
) -> Finding:
    tests = engine.selector.ordered(mutant)
    return Finding(
        rule=rule,
        level=level,
        path=mutant.path,
        line=mutant.function.line
        if mutant.function and rule in ("function-unguarded", "effects-unguarded")
        else mutant.mutation.line,
        subject=f"{mutant.function.name if mutant.function else ''} {mutant.mutation.description}",
        message=message,
        witness=f"with {mutant.mutation.description}, the {count(len(tests), 'test')} that could see it still passed",
        help="assert on what this code does",
        reproduce=context.rerun([], "--mutant", mutant.id),
    )


def _emptied(context: CheckContext, engine: Engine) -> Iterator[Finding]:
    survivors = [m for m in context.mutants if m.outcome == "survived" and m.mutation.operator == "empty"]
    shown: list[Finding] = []
    for mutant in survivors:
        assert mutant.function
        if len(shown) == SHOWN:
            shown[-1].related.append(Location(mutant.path, mutant.function.line))
        elif engine.confirm(mutant, widely=not shown):  # the first decides the verdict
            message = f"{mutant.function.name}() can be emptied without any test failing"
            shown.append(_finding(context, engine, mutant, "function-unguarded", Level.WARNING, message))
            tests = engine.selector.in_suite_order(engine.selector.reach(mutant).tests)
            shown[-1].related += dict.fromkeys(context.lab.suite.tests[test].location for test in tests[:3])
    yield from shown


def _unguarded_functions(context: CheckContext) -> set[object]:
    return {m.function for m in context.mutants if m.outcome == "survived" and m.mutation.operator == "empty"}


def _without_effects(context: CheckContext, engine: Engine) -> Iterator[Finding]:
    unguarded = _unguarded_functions(context)
    shown: list[Finding] = []
    for mutant in context.mutants:
        if mutant.outcome != "survived" or not mutant.function or mutant.function in unguarded:
            continue
        # Effects that no test runs are a gap in coverage, and are reported as that.
        ran = [s for s in mutant.mutation.removed if context.lab.reach(Site(mutant.path, s.spot)).watchers]
        if not ran:
            continue
        if len(shown) == SHOWN:
            shown[-1].related.append(Location(mutant.path, mutant.function.line))
        elif engine.confirm(mutant, widely=not shown):
            message = (
                f"no test notices when {mutant.function.name}() stops writing, sending or changing state"
            )
            finding = _finding(context, engine, mutant, "effects-unguarded", Level.WARNING, message)
            finding.help = f"assert on the effect of `{clip(ran[0].code, 80)}`, and not only on the result"
            tests = engine.selector.in_suite_order(engine.selector.reach(mutant).watchers)
            finding.related = [Location(mutant.path, statement.line) for statement in ran[:5]]
            finding.related += dict.fromkeys(context.lab.suite.tests[test].location for test in tests[:3])
            shown.append(finding)
    yield from shown


def _survivors(context: CheckContext, engine: Engine) -> Iterator[Finding]:
    unguarded = _unguarded_functions(context)
    own = [
        m
        for m in context.mutants
        if m.mutation.operator not in ("empty", "effects") and m.function not in unguarded
    ]
    seen: Counter[object] = Counter()

    def telling(mutant: Mutant) -> tuple[int, int]:
        seen[mutant.function] += 1  # one from each function comes before a second from any
        return seen[mutant.function], by_interest(mutant.mutation.operator)

    candidates = sorted(
        (m for m in own if m.outcome == "survived"), key=lambda m: by_interest(m.mutation.operator)
    )
    shown: list[Mutant] = []
    for mutant in sorted(candidates, key=telling):
        if len(shown) < SHOWN and engine.confirm(mutant, widely=not shown and _is_unguarded(context, own)):
            shown.append(mutant)
    for mutant in shown:
        where = f" in {mutant.function.name}()" if mutant.function else ""
        if mutant is shown[0] and _is_unguarded(context, own):
            judged = [m for m in own if m.is_noticed or m.outcome == "survived"]
            lost = sum(m.outcome == "survived" for m in judged)
            message = f"the tests do not pin down this change: {lost} of its {count(len(judged), 'mutant')} survived"
            finding = _finding(context, engine, mutant, "change-unguarded", Level.WARNING, message)
            tests = context.lab.suite.tests
            finding.related += list(
                dict.fromkeys(tests[test].location for test in sorted(context.passing_before))
            )[:5]
            yield finding
        else:
            message = f"no test notices {mutant.mutation.description}{where}"
            yield _finding(context, engine, mutant, "mutant-survived", Level.NOTE, message)


def _is_unguarded(context: CheckContext, mutants: list[Mutant]) -> bool:
    """Whether the survivors are enough to say that the green is no evidence."""
    survivors = [mutant for mutant in mutants if mutant.outcome == "survived"]
    noticed = [mutant for mutant in mutants if mutant.is_noticed]
    floor = context.config.min_mutation_score
    if not survivors or not floor:
        return False
    # All that the change did can be taken back unnoticed.
    if not noticed and not context.failing_on_base and all(m.mutation.operator == "undo" for m in survivors):
        return True
    is_enough = len(survivors) >= (3 if context.failing_on_base else 2) or floor == 1
    return is_enough and len(noticed) / (len(noticed) + len(survivors)) < floor


def _not_run(context: CheckContext, engine: Engine) -> Iterator[Finding]:
    missed = [
        mutant
        for mutant in context.mutants
        if mutant.outcome == "not_run" and not mutant.blocked and not mutant.unbuilt
    ]
    if not missed:
        # The budget may also end while survivors are being tried against the whole suite.
        if engine.is_partial:
            message = "the time budget ran out before the surviving mutants had faced every test"
            yield Finding(rule="budget-spent", level=Level.NOTE, subject="mutants", message=message)
        return
    is_decisive = len(missed) * 2 > len(context.mutants) or any(m.is_decisive for m in missed)
    yield Finding(
        rule="budget-spent" if engine.is_partial else "not-measured",
        level=Level.WARNING if is_decisive else Level.NOTE,
        subject="mutants",
        message=f"{len(missed)} of {count(len(context.mutants), 'mutant')} were not judged: {missed[0].reason}",
        help="raise --budget" if engine.is_partial else None,
        reproduce=context.command("check"),
    )


def _blocked(context: CheckContext) -> Iterator[Finding]:
    if blocked := [mutant for mutant in context.mutants if mutant.blocked]:
        first = blocked[0]
        judged = [mutant for mutant in context.mutants if mutant.is_noticed or mutant.outcome == "survived"]
        yield Finding(
            rule="mutant-blocked",
            level=Level.WARNING if len(blocked) > max(len(judged), SHOWN) else Level.NOTE,
            path=first.path,
            line=first.mutation.line,
            related=[Location(mutant.path, mutant.mutation.line) for mutant in blocked[1:10]],
            message=f"{count(len(blocked), 'mutant')} tried what your own tests were not seen to do, and got no outcome",
            witness=f"with {first.mutation.description}, this was blocked: {first.blocked}",
            help="if that is harmless, allow it with `writable` or `hosts`",
            reproduce=context.rerun([], "--mutant", first.id),
        )


def _isolation(context: CheckContext) -> Iterator[Finding]:
    isolation = context.lab.isolation
    if isolation.why_serial and context.config.jobs != 1 and not context.lab.runner.is_compiled:
        yield Finding(
            rule="ran-serially",
            level=Level.NOTE,
            message=f"mutants ran one at a time, as {isolation.why_serial}",
            help="give each worker its own with `setup` or `env`, or set `isolated = true`",
        )
