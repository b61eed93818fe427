"""Finds, for each surviving mutant, an input on which it differs from the code."""

import contextlib
from collections.abc import Sequence

from couldfail.core.errors import NotMeasured, NotNeeded
from couldfail.engine.experiments import counterexamples
from couldfail.engine.experiments.counterexamples import Job, Recording, target_of
from couldfail.engine.lab.lab import Lab
from couldfail.engine.mutation.plan import Mutant
from couldfail.engine.runners.counterexamples import Found

MOST_IN_A_CHECK = 12
SHARE_IN_A_CHECK = 0.4  # of the search's time; old against new has the rest
ENOUGH_TRIES = 50  # that all agree, for a mutant to be called likely equivalent


def add_to(lab: Lab, survivors: Sequence[Mutant]) -> None:
    """Give a check's survivors their inputs. A finding stands without one, so a failure here is passed over."""
    with contextlib.suppress(NotMeasured, NotNeeded):
        if survivors and counterexamples.toolkit(lab):
            recording = counterexamples.recorded_calls(lab)
            find(
                lab, recording, survivors[:MOST_IN_A_CHECK], counterexamples.allowance(lab) * SHARE_IN_A_CHECK
            )


def find(
    lab: Lab, recording: Recording, mutants: Sequence[Mutant], seconds: float, *, distinct: bool = False
) -> dict[Mutant, Found]:
    """Search, and set each mutant's `call` or `is_likely_equivalent`."""
    reached = [mutant for mutant in mutants if recording.reaching(target_of(mutant.path, mutant.function))]
    if not reached:
        return {}
    answers = counterexamples.search(lab, recording, list(map(_job, reached)), seconds, distinct=distinct)
    found = {}
    for number, answer in answers.items():
        mutant = reached[number]
        for each in answer.found:
            found[mutant], mutant.call = each, counterexamples.toolkit(lab).call(each)
        mutant.is_likely_equivalent = not answer.found and answer.tries >= ENOUGH_TRIES
    return found


def _job(mutant: Mutant) -> Job:
    function, line = mutant.function, mutant.mutation.line
    lines = range(function.line, function.end_line + 1) if function else range(line, line + 1)
    changed = [(mutant.path, each) for each in {line, mutant.site.spot.line}]
    texts = [(mutant.original.data, range(line, line + 1)), (mutant.original.data, lines)]
    return Job(target_of(mutant.path, function), changed, texts, mutant=mutant.version)
