"""Runs the mutants of the changed lines, and confirms the survivors that are worth reporting."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from couldfail.core.errors import NotMeasured
from couldfail.engine.experiments import new_behaviour, oracles, telling_inputs
from couldfail.engine.experiments.base import experiment
from couldfail.engine.experiments.coverage import Coverage, measure_coverage
from couldfail.engine.experiments.hash_order import unreliable_tests
from couldfail.engine.experiments.old_code import OnOldCode, new_tests_on_old_code
from couldfail.engine.lab.lab import Lab
from couldfail.engine.mutation.engine import MutationEngine
from couldfail.engine.mutation.plan import Mutant, plan
from couldfail.engine.mutation.scoring import by_interest
from couldfail.engine.mutation.selection import Selector
from couldfail.engine.mutation.triage import ALL_UP_TO, Triage, is_small
from couldfail.engine.runners.base import Site
from couldfail.languages.base import Statement

SHOWN = 3  # survivors of each kind, since each costs a fresh process to confirm


@dataclass(frozen=True)
class Survivors:
    """The surviving mutants of one kind."""

    confirmed: list[Mutant] = field(default_factory=list)  # they also survived in a fresh process
    others: list[Mutant] = field(default_factory=list)  # not tried again, as enough were confirmed


@dataclass(frozen=True)
class MutantResults:
    mutants: Sequence[Mutant] = ()
    selector: Selector | None = None  # knows which tests each mutant faced
    emptied: Survivors = field(default_factory=Survivors)  # a function's whole body was removed
    without_effects: Survivors = field(default_factory=Survivors)  # its side effects were removed
    declarations: Survivors = field(
        default_factory=Survivors
    )  # an edit to a guard or a constraint was undone
    small: Sequence[Mutant] = ()  # confirmed survivors that alter one statement
    # How many of that last kind survived and were judged, if too many survived for the green to be evidence.
    too_many: tuple[int, int] | None = None
    sign: new_behaviour.Sign | None = None  # of new behaviour, though all new tests pass on the old code
    is_partial: bool = False  # the budget ran out
    error: NotMeasured | None = None  # what stopped the experiment; the outcomes so far still hold
    conditions: Survivors = field(default_factory=Survivors)  # a component's condition was fixed one way


@experiment
def run_mutants(lab: Lab) -> MutantResults:
    if not (mutants := plan(lab.change, draw=lab.draw)):
        return MutantResults()
    try:
        return _run(lab, mutants)
    except NotMeasured as error:
        return MutantResults(mutants, error=error)


def _run(lab: Lab, mutants: Sequence[Mutant]) -> MutantResults:
    new_tests, coverage = oracles.new_test_ids(lab), measure_coverage(lab)
    before = new_tests_on_old_code.or_else(lab, OnOldCode())
    # If the new tests all pass on the old code, any survivor may be the sign that this is no refactor.
    tries_all = lab.tries_all_mutants or len(mutants) <= ALL_UP_TO or before.all_pass
    triage = None if tries_all else Triage(mutants, lab.config.min_mutation_score)
    engine = MutationEngine(
        lab, mutants, Selector(lab, coverage.sites, new_tests, unreliable_tests(lab)), triage
    )
    engine.run()
    emptied = _confirm(engine, _emptied(mutants))
    engine.catch_up()
    unguarded = {mutant.function for mutant in _emptied(mutants)}
    guarded = [mutant for mutant in mutants if mutant.function not in unguarded]
    without_effects = _confirm(
        engine, (m for m in guarded if m.outcome == "survived" and m.function and effects_run(m, coverage))
    )
    conditions = _confirm(engine, _with_fixed_condition(guarded))
    declarations = _confirm(engine, _undone_declarations(mutants, before))
    small = list(filter(is_small, guarded))
    scored = [*small, *filter(is_a_kill_in_markup, guarded)]
    telling_inputs.add_to(lab, [*emptied.confirmed, *without_effects.confirmed, *_most_telling_first(small)])
    shown: list[Mutant] = []
    for mutant in _most_telling_first(small):
        if len(shown) < SHOWN and engine.confirm(
            mutant, widely=not shown and bool(_too_many(lab, scored, before))
        ):
            shown.append(mutant)
    too_many = _too_many(lab, scored, before) if shown else None
    results = MutantResults(mutants, engine.selector, emptied, without_effects, declarations, shown, too_many)
    if before.all_pass and not (
        emptied.confirmed or without_effects.confirmed or declarations.confirmed or too_many
    ):
        results = replace(results, sign=new_behaviour.untested_sign(lab, engine, coverage, before.passing))
    return replace(results, conditions=conditions, is_partial=engine.is_partial)


def effects_run(mutant: Mutant, coverage: Coverage) -> list[Statement]:
    """The side effects that a mutant removes and that a test runs. The others are a gap in coverage."""
    return [s for s in mutant.mutation.removed if coverage.at(Site(mutant.path, s.spot)).watchers]


def _emptied(mutants: Sequence[Mutant]) -> list[Mutant]:
    return [m for m in mutants if m.outcome == "survived" and m.mutation.operator == "empty"]


def is_a_kill_in_markup(mutant: Mutant) -> bool:
    """A fixed condition or a removed handler stands in for the mutant of its statement, so its kill counts as one."""
    is_a_handler = mutant.mutation.operator == "empty" and mutant.function and mutant.function.is_handler
    return mutant.is_noticed and bool(is_a_handler or mutant.mutation.operator == "guard")


def _with_fixed_condition(mutants: Sequence[Mutant]) -> Iterable[Mutant]:
    """One survivor for each statement."""
    return {m.site: m for m in mutants if m.outcome == "survived" and m.mutation.operator == "guard"}.values()


def _undone_declarations(mutants: Sequence[Mutant], before: OnOldCode) -> list[Mutant]:
    """The old code lacks the migration too, so a test that fails there may be of the constraint."""
    survivors = (m for m in mutants if m.outcome == "survived" and m.mutation.operator == "declaration")
    return [mutant for mutant in survivors if not (mutant.has_migration and before.failing)]


def _confirm(engine: MutationEngine, mutants: Iterable[Mutant]) -> Survivors:
    """Confirm the first few. The first decides the verdict, so it faces the whole suite."""
    survivors = Survivors()
    for mutant in mutants:
        if len(survivors.confirmed) == SHOWN:
            survivors.others.append(mutant)
        elif engine.confirm(mutant, widely=not survivors.confirmed):
            survivors.confirmed.append(mutant)
    return survivors


def _most_telling_first(mutants: Sequence[Mutant]) -> list[Mutant]:
    """The survivors, with one from each function before a second from any. Likely equivalents come last."""
    seen: Counter[object] = Counter()

    def rank(mutant: Mutant) -> tuple[bool, int, int]:
        seen[mutant.function] += 1
        return mutant.is_likely_equivalent, seen[mutant.function], by_interest(mutant.mutation.operator)

    survivors = (mutant for mutant in mutants if mutant.outcome == "survived")
    return sorted(sorted(survivors, key=lambda mutant: by_interest(mutant.mutation.operator)), key=rank)


def _too_many(lab: Lab, mutants: Sequence[Mutant], before: OnOldCode) -> tuple[int, int] | None:
    """The numbers of survivors and of judged mutants, if they show that the green is no evidence."""
    survivors = [mutant for mutant in mutants if mutant.outcome == "survived"]
    noticed = sum(mutant.is_noticed for mutant in mutants)
    judged, floor = noticed + len(survivors), lab.config.min_mutation_score
    if not survivors or not floor:
        return None
    can_be_undone = (
        not noticed and not before.failing and all(m.mutation.operator == "undo" for m in survivors)
    )
    is_enough = len(survivors) >= (3 if before.failing else 2) or floor == 1
    return (len(survivors), judged) if can_be_undone or (is_enough and noticed / judged < floor) else None
