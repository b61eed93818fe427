"""Finds, for each surviving mutant, an input on which it differs from the code."""

import contextlib
from collections.abc import Sequence

from couldfail.core.errors import NotMeasured, NotNeeded
from couldfail.engine.experiments import counterexamples
from couldfail.engine.experiments.counterexamples import Answer, Job, Recording, target_of
from couldfail.engine.lab.lab import Lab
from couldfail.engine.mutation.plan import Mutant
from couldfail.engine.runners.counterexamples import Found

MOST_IN_A_CHECK = 12
SHARE_IN_A_CHECK = 0.4  # of the search's time; old against new has the rest
ENOUGH_TRIES = 50  # that all agree, for a mutant to be called likely equivalent


def add_to(lab: Lab, survivors: Sequence[Mutant]) -> None:
    """Give a check's survivors their inputs. A finding stands without one, so a failure here is passed over."""
    with contextlib.suppress(NotMeasured, NotNeeded):
        counterexamples.toolkit(lab)
        if not (asked := [mutant for mutant in survivors[:MOST_IN_A_CHECK] if not _recall(lab, mutant)]):
            return
        recording = counterexamples.recorded_calls(lab, {target_of(m.path, m.function) for m in asked})
        answers = _search(lab, recording, asked, counterexamples.allowance(lab, recording) * SHARE_IN_A_CHECK)
        for mutant, answer in answers.items():
            functions = counterexamples.functions_behind(lab, mutant.path, mutant.function, answer)
            if lab.memory:
                lab.memory.remember(_question(mutant), functions, (mutant.call, mutant.is_likely_equivalent))


def _question(mutant: Mutant) -> object:
    """The same when an edit moves its function."""
    function, mutation = mutant.function, mutant.mutation
    if not function:
        return mutant.id
    return mutant.path, function.name, mutation.data.splitlines()[function.line - 1 : function.end_line + 1]


def _recall(lab: Lab, mutant: Mutant) -> bool:
    if known := lab.memory.recall(_question(mutant), tuple[str | None, bool]) if lab.memory else None:
        mutant.call, mutant.is_likely_equivalent = known
    return bool(known)


def find(
    lab: Lab, recording: Recording, mutants: Sequence[Mutant], seconds: float, *, distinct: bool = False
) -> dict[Mutant, Found]:
    answers = _search(lab, recording, mutants, seconds, distinct=distinct)
    return {mutant: found for mutant, answer in answers.items() for found in answer.found}


def _search(
    lab: Lab, recording: Recording, mutants: Sequence[Mutant], seconds: float, *, distinct: bool = False
) -> dict[Mutant, Answer]:
    """Search, and set each mutant's `call` or `is_likely_equivalent`."""
    reached = [mutant for mutant in mutants if recording.reaching(target_of(mutant.path, mutant.function))]
    if not reached:
        return {}
    answers = counterexamples.search(lab, recording, list(map(_job, reached)), seconds, distinct=distinct)
    for number, answer in answers.items():
        mutant = reached[number]
        for each in answer.found:
            mutant.call = counterexamples.toolkit(lab).call(each)
        mutant.is_likely_equivalent = not answer.found and answer.tries >= ENOUGH_TRIES
    return {reached[number]: answer for number, answer in answers.items()}


def _job(mutant: Mutant) -> Job:
    function, line = mutant.function, mutant.mutation.line
    lines = range(function.line, function.end_line + 1) if function else range(line, line + 1)
    changed = [(mutant.path, each) for each in {line, mutant.site.spot.line}]
    texts = [(mutant.original.data, range(line, line + 1)), (mutant.original.data, lines)]
    return Job(target_of(mutant.path, function), changed, texts, mutant=mutant.version)
