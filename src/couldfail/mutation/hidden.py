"""Finds the survivors that a test could see without running them. Those must face the whole suite."""

from dataclasses import replace

from couldfail.change.files import Version
from couldfail.mutation import patches
from couldfail.mutation.plan import Mutant
from couldfail.mutation.trial import Trial, is_clean


def behind_a_cache(trial: Trial, survivors: list[Mutant], *, warm: bool) -> list[Mutant]:
    """A test that runs a statement the first time and not the second has met a cache."""
    samples = {mutant: trial.selector.samples(mutant) for mutant in survivors}
    tests = trial.selector.in_suite_order({test for tests in samples.values() for test in tests})
    if not tests:
        return []
    twice = [test for test in tests for _ in range(2)]
    sites = tuple(dict.fromkeys(mutant.site for mutant in survivors))
    request = replace(trial.request(twice, 10, warm), stop_at_first=False, trace=sites)
    run = trial.run(trial.lab.worker(0), request, None, warm)
    again = {site: reach.tests for site, reach in run.reach.items() if run.finished}
    return [mutant for mutant, own in samples.items() if not again.get(mutant.site, set()).issuperset(own)]


def seen_by_others(trial: Trial, survivors: list[Mutant]) -> list[Mutant]:
    """A test may only read what an earlier one stored. One run with all the survivors in place looks
    for that. Mutants can mask each other there, so it clears none: it only sends them to be tried again."""
    if not survivors:
        return []
    by_file: dict[Version, list[bytes]] = {}
    for mutant in sorted(survivors, key=lambda mutant: mutant.mutation.operator == "empty"):
        by_file.setdefault(mutant.original, []).append(mutant.mutation.data)
    overlay = {
        file.path: replace(file, data=patches.combine(file.data, edits)) for file, edits in by_file.items()
    }
    trial.lab.check_budget()
    worker = trial.lab.worker(0)
    with worker.slot.overlaid(overlay):
        run = worker.bench.run(trial.request(trial.selector.everything, 5, warm=False))
        worker.slot.tidy()
    return [] if is_clean(run) else survivors
