"""Would the tests notice a bug in the changed lines?"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from couldfail.core.errors import NotMeasured, NotNeeded
from couldfail.core.model import Finding, Level, Location
from couldfail.core.words import clip, count, try_it
from couldfail.engine.checks.base import CheckContext, CheckOutput
from couldfail.engine.checks.duplicates import Settlement
from couldfail.engine.experiments.mutants import SHOWN, MutantResults, Survivors, effects_run, run_mutants
from couldfail.engine.experiments.new_behaviour import Sign
from couldfail.engine.mutation.plan import Mutant
from couldfail.engine.mutation.triage import ENOUGH_JUDGED, LEFT_OUT


def check(context: CheckContext) -> CheckOutput:
    results = run_mutants(context.lab)
    mutants = results.mutants
    if not mutants:
        raise NotNeeded("no changed statement can be mutated")
    settles = [_no_refactor(results.sign)] if results.sign else []
    if error := results.error or _nothing_judged(results):
        return CheckOutput(mutants=mutants, settles=settles, error=error)
    findings = [
        *_emptied(context, results),
        *_without_effects(context, results),
        *_conditions(context, results),
        *_declarations(context, results),
        *_survivors(context, results),
        *_not_run(context, results),
        *_blocked(context, mutants),
        *_isolation(context),
    ]
    counts = dict(Counter("left_out" if m.reason == LEFT_OUT else str(m.outcome) for m in mutants))
    summary = ", ".join(f"{number} {outcome.replace('_', ' ')}" for outcome, number in sorted(counts.items()))
    summary += "; --all-mutants also tries those that cannot change the verdict" * ("left_out" in counts)
    return CheckOutput(findings, summary, counts, results.is_partial, mutants=mutants, settles=settles)


def _nothing_judged(results: MutantResults) -> NotMeasured | None:
    not_run = [mutant for mutant in results.mutants if mutant.outcome == "not_run"]
    has_verdict = any(mutant.outcome in ("killed", "survived", "timeout") for mutant in results.mutants)
    if has_verdict or results.is_partial or all(mutant.unbuilt for mutant in not_run):
        return None
    return NotMeasured(not_run[0].reason or "no mutant could be judged")


def _no_refactor(sign: Sign) -> Settlement:
    """New tests that pass on the old code are right for a refactor, and worth a warning for anything else."""
    return Settlement(
        rule="passes-before",
        level=Level.WARNING,
        witness=f"{sign.path}:{sign.statement.line} {sign.why}",
        related=[Location(sign.path, sign.statement.line)],
        help="add a test that fails without the change",
        message_suffix=", though the change is no refactor",
    )


def _finding(
    context: CheckContext, results: MutantResults, mutant: Mutant, rule: str, level: Level, message: str
) -> Finding:
    assert results.selector
    tests = results.selector.ordered(mutant)
    return Finding(
        rule=rule,
        level=level,
        path=mutant.path,
        line=mutant.function.line
        if mutant.function and rule in ("function-unguarded", "effects-unguarded")
        else mutant.mutation.line,
        subject=f"{mutant.function.name if mutant.function else ''} {mutant.mutation.description}",
        message=message + try_it(mutant.call, mutant.is_likely_equivalent),
        witness=f"with {mutant.mutation.description}, the {count(len(tests), 'test')} that could see it still passed",
        help="assert on what this code does",
        reproduce=context.rerun([], "--mutant", mutant.id),
    )


def _first_tests(context: CheckContext, results: MutantResults, tests: Iterable[str]) -> list[Location]:
    assert results.selector
    first = results.selector.in_suite_order(tests)[:3]
    return list(dict.fromkeys(context.lab.suite.tests[test].location for test in first))


def _with_others(findings: list[Finding], survivors: Survivors) -> list[Finding]:
    """The last finding also points at the survivors that have none of their own."""
    for mutant in survivors.others:
        is_whole = mutant.function and mutant.mutation.operator != "guard"
        line = mutant.function.line if mutant.function and is_whole else mutant.mutation.line
        findings[-1].related.append(Location(mutant.path, line))
    return findings


def _emptied(context: CheckContext, results: MutantResults) -> list[Finding]:
    findings, coverage = [], context.coverage
    for mutant in results.emptied.confirmed:
        assert mutant.function
        message = f"{mutant.function.name}() can be emptied without any test failing"
        finding = _finding(context, results, mutant, "function-unguarded", Level.WARNING, message)
        finding.related = _first_tests(context, results, coverage.at(mutant.site).tests)
        findings.append(finding)
    return _with_others(findings, results.emptied)


def _without_effects(context: CheckContext, results: MutantResults) -> list[Finding]:
    findings, coverage = [], context.coverage
    for mutant in results.without_effects.confirmed:
        assert mutant.function
        ran = effects_run(mutant, coverage)
        message = f"no test notices when {mutant.function.name}() stops writing, sending or changing state"
        finding = _finding(context, results, mutant, "effects-unguarded", Level.WARNING, message)
        finding.help = f"assert on the effect of `{clip(ran[0].code, 80)}`, and not only on the result"
        finding.related = [Location(mutant.path, statement.line) for statement in ran[:5]]
        finding.related += _first_tests(context, results, coverage.at(mutant.site).watchers)
        findings.append(finding)
    return _with_others(findings, results.without_effects)


def _conditions(context: CheckContext, results: MutantResults) -> list[Finding]:
    findings = []
    for mutant in results.conditions.confirmed:
        message = f"no test notices {mutant.mutation.description}"
        findings.append(_finding(context, results, mutant, "condition-unguarded", Level.WARNING, message))
        findings[-1].help = "test the component with this condition true and with it false"
    return _with_others(findings, results.conditions)


def _declarations(context: CheckContext, results: MutantResults) -> list[Finding]:
    findings = []
    for mutant in results.declarations.confirmed:
        message = f"no test notices {mutant.mutation.description}"
        finding = _finding(context, results, mutant, "declaration-unguarded", Level.WARNING, message)
        finding.help = "add a test with a request or a value that this edit turns away, or now lets through"
        findings.append(finding)
    return _with_others(findings, results.declarations)


def _survivors(context: CheckContext, results: MutantResults) -> Iterator[Finding]:
    for mutant in results.small:
        if mutant is results.small[0] and results.too_many:
            survived, judged = results.too_many
            message = (
                f"the tests do not pin down this change: {survived} of its {count(judged, 'mutant')} survived"
            )
            finding = _finding(context, results, mutant, "change-unguarded", Level.WARNING, message)
            places = (context.lab.suite.tests[test].location for test in sorted(context.passing_on_base))
            finding.related = list(dict.fromkeys(places))[:5]
            yield finding
        else:
            where = f" in {mutant.function.name}()" if mutant.function else ""
            message = f"no test notices {mutant.mutation.description}{where}"
            yield _finding(context, results, mutant, "mutant-survived", Level.NOTE, message)


def _not_run(context: CheckContext, results: MutantResults) -> Iterator[Finding]:
    needed = [mutant for mutant in results.mutants if mutant.reason != LEFT_OUT]
    missed = [
        mutant
        for mutant in needed
        if mutant.outcome == "not_run" and not mutant.blocked and not mutant.unbuilt
    ]
    if not missed:
        # The budget may also end while survivors are being tried against the whole suite.
        if results.is_partial:
            message = "the time budget ran out before the surviving mutants had faced every test"
            yield Finding(rule="budget-spent", level=Level.NOTE, subject="mutants", message=message)
        return
    is_too_few = len(needed) - len(missed) < min(len(missed), ENOUGH_JUDGED)
    is_decisive = is_too_few or any(m.is_decisive for m in missed)
    yield Finding(
        rule="budget-spent" if results.is_partial else "not-measured",
        level=Level.WARNING if is_decisive else Level.NOTE,
        subject="mutants",
        message=f"{len(missed)} of {count(len(results.mutants), 'mutant')} were not judged: {missed[0].reason}",
        help="raise --budget" if results.is_partial else None,
        reproduce=context.command("check"),
    )


def _blocked(context: CheckContext, mutants: Sequence[Mutant]) -> Iterator[Finding]:
    if blocked := [mutant for mutant in mutants if mutant.blocked]:
        first = blocked[0]
        judged = [mutant for mutant in mutants if mutant.is_noticed or mutant.outcome == "survived"]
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
