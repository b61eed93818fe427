"""Finds the survivors that a test could see without running them. Those must face the whole suite."""

from collections import Counter
from dataclasses import replace

from couldfail.change.versions import Version
from couldfail.engine.lab.lab import Worker
from couldfail.engine.mutation import patches
from couldfail.engine.mutation.plan import Mutant
from couldfail.engine.mutation.runner import MutantRunner, is_clean
from couldfail.engine.mutation.workers import share


def behind_a_cache(runner: MutantRunner, survivors: list[Mutant], *, warm: bool) -> list[Mutant]:
    """Return the survivors whose result may be cached: a test that runs twice reaches them only once."""
    samples = {mutant: runner.selector.samples(mutant) for mutant in survivors}
    tests = runner.selector.in_suite_order({test for tests in samples.values() for test in tests})
    if not tests:
        return []
    twice = [test for test in tests for _ in range(2)]
    sites = tuple(dict.fromkeys(mutant.site for mutant in survivors))
    request = replace(runner.request(twice, 10, warm), stop_at_first=False, trace=sites)
    run = runner.run(runner.lab.worker(0), request, None, warm)
    again = {site: reach.tests for site, reach in run.reach.items() if run.finished}
    return [mutant for mutant, own in samples.items() if not again.get(mutant.site, set()).issuperset(own)]


def seen_by_others(runner: MutantRunner, survivors: list[Mutant]) -> list[Mutant]:
    """Return the survivors that a test may notice by reading what an earlier test stored.

    The whole suite runs with many survivors in place, and a group that fails it is halved. Mutants can mask
    each other there, so a pass confirms none of several.
    """
    suspects: list[Mutant] = []
    failed: list[list[Mutant]] = []

    def note(worker: Worker, group: list[Mutant]) -> None:
        if not _pass_together(runner, worker, group):
            failed.append(group)

    groups = _compatible_groups(survivors)
    while groups:
        share(runner, groups, len(groups) * runner.lab.suite.seconds, note)
        suspects += [mutant for group in failed if len(group) <= 2 for mutant in group]
        groups = [group[half::2] for group in failed if len(group) > 2 for half in (0, 1)]
        failed.clear()
    return suspects


def _compatible_groups(mutants: list[Mutant]) -> list[list[Mutant]]:
    """Groups in which no two edit one statement, and none that edits a whole function hides another."""
    groups: dict[int, list[Mutant]] = {}
    turns: Counter[object] = Counter()
    wide: dict[object, list[Mutant]] = {}
    for mutant in mutants:
        if mutant.mutation.operator in ("empty", "effects"):
            wide.setdefault(mutant.function, []).append(mutant)
    for mutant in mutants:
        own = wide.get(mutant.function, [])
        if mutant in own:
            groups.setdefault(own.index(mutant), []).append(mutant)
        else:
            groups.setdefault(len(own) + turns[mutant.site], []).append(mutant)
            turns[mutant.site] += 1
    return list(groups.values())


def _pass_together(runner: MutantRunner, worker: Worker, mutants: list[Mutant]) -> bool:
    by_file: dict[Version, list[Mutant]] = {}
    for mutant in mutants:
        by_file.setdefault(mutant.original, []).append(mutant)
    overlay = {
        file.path: replace(file, data=patches.combine(file.data, (mutant.mutation.data for mutant in own)))
        for file, own in by_file.items()
    }
    runner.lab.check_budget()
    with worker.workspace.overlaid(overlay):
        request = runner.request(runner.selector.everything, 5, warm=False)
        run = worker.executor.run(replace(request, is_fresh=len(mutants) == 1))
        worker.workspace.tidy()
    if len(mutants) == 1 and is_clean(run) and not run.blocked and not run.foreign:
        mutants[0].confirmed = mutants[0].needs_whole_suite = True  # alone, on disk and in a fresh process
    return is_clean(run)
