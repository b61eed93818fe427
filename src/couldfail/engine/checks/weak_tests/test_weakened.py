"""Tests were weakened or removed while still passing. Is there a bug that only the old ones catch?"""

from collections.abc import Iterator

from couldfail.change.lineage import lineage
from couldfail.change.roles import Role
from couldfail.core.model import Finding, Level, Location
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.checks.duplicates import Explained
from couldfail.engine.experiments import oracles
from couldfail.engine.experiments.subjects import sources_defining
from couldfail.engine.lab.lab import only
from couldfail.engine.mutation.plan import Mutant, mutants_of
from couldfail.engine.runners.base import Request, Run, Site, TestResult
from couldfail.languages import language_of
from couldfail.languages.base import Measurable
from couldfail.languages.compare import Edits

MOST_MUTANTS = 30


def find(context: CheckContext) -> Iterator[Finding | Explained]:
    lab = context.lab
    original = oracles.original(lab)
    if not original or context.explained.faulted_test_lines:
        return  # this takes many runs, and another finding already decides the verdict
    suspects = _suspects(context, original)
    if not suspects:
        return
    ids = [test.id for test in suspects]
    mutants = list(_mutants(context, suspects))
    sites = tuple(dict.fromkeys(mutant.site for mutant in mutants))
    covered = oracles.run_original(lab, only(ids, trace=sites)) if sites else Run()
    if not covered.passed(ids):
        return
    now = lab.run(Request(trace=sites))
    # A statement that has lost its tests altogether is the likeliest gap.
    mutants = sorted(
        (m for m in mutants if m.site in covered.reach), key=lambda m: len(_watchers(now, m.site))
    )
    for mutant in mutants[:MOST_MUTANTS]:
        quick = {"stop_at_first": True, "patience": lab.patience}
        watchers = _watchers(now, mutant.site)
        if watchers and not lab.run(only(watchers, **quick), edits=[mutant.version]).passed(watchers):
            continue
        old = oracles.run_original(
            lab, only(_watchers(covered, mutant.site), **quick), edits=[mutant.version]
        )
        caught = [test for test in old.red if not test.is_file]
        whole = Request(stop_at_first=True, patience=lab.patience)
        if caught and not old.unbuilt and not lab.run(whole, edits=[mutant.version]).red:
            yield _finding(context, caught[0], mutant)
            yield Explained(tests=frozenset({(caught[0].location.path, caught[0].function)}))
            return


def _watchers(run: Run, site: Site) -> list[str]:
    watchers = run.reach[site].watchers if site in run.reach else set()
    return [test.id for test in run.having("passed") if test.id in watchers]


def _suspects(context: CheckContext, original: Run) -> list[TestResult]:
    """Base tests that pass on the new code, and that the new oracle lacks or has in a weaker form."""
    change, suite = context.change, context.lab.suite
    results = oracles.by_definition(suite)
    only_tests = not change.with_role(Role.SOURCE)
    helpers_changed = any(not new.test.discoverable for new in lineage(change).edited)
    suspects = []
    for test in original.having("passed"):
        if context.lab.scope.leaves_out(test.id):
            continue
        descent = lineage(change).descent(test.location.path, test.function)
        heirs = (
            [r for new in descent.successors for r in results.get((new.path, new.test.name), [])]
            if descent
            else []
        )
        now = suite.tests.get(test.id)
        runs = now.outcome == "passed" if now else any(heir.outcome == "passed" for heir in heirs)
        is_edited = (descent is not None and not descent.is_intact) or not now or helpers_changed
        if not runs or (descent and descent.is_weaker) or (only_tests and is_edited):
            suspects.append(test)
    return suspects


def _mutants(context: CheckContext, suspects: list[TestResult]) -> Iterator[Mutant]:
    change = context.change
    names: set[str] = set()
    for path in {test.location.path for test in suspects}:
        language, data = language_of(path), change.read("old", path)
        functions = {test.function for test in suspects if test.location.path == path}
        for test in language.tests(data) or [] if language and data else []:
            names |= test.names if test.name in functions else set()
    for version, outline in sources_defining(change, names):
        language = language_of(version.path)
        assert isinstance(language, Measurable)
        inside = [statement for statement in outline.statements if statement.function]
        yield from mutants_of(version, language, Edits(inside, outline.functions))


def _finding(context: CheckContext, test: TestResult, mutant: Mutant) -> Finding:
    settings = [
        Location(file.path) for file in context.change.with_role(Role.CONFIG) if context.lab.settings_differ
    ]
    return Finding(
        rule="test-weakened",
        level=Level.WARNING,
        path=test.location.path,
        line=test.location.line,
        side="old",
        related=[Location(mutant.path, mutant.mutation.line), *settings],
        subject=test.id,
        message=f"{test.id} caught a bug that no test catches any more",
        witness=f"at {mutant.path}:{mutant.mutation.line}, with {mutant.mutation.description}: "
        "the base's test fails, and the new suite passes",
        help="restore the check, or cover that behaviour in another test",
        reproduce=context.command("check"),
    )
