"""The kinds of evidence. Each is a module with `run(attempt)`, which gives an outcome."""

from importlib import import_module

from couldfail.engine.done.criterion_run import CriterionOutcome, CriterionRun


def run(attempt: CriterionRun) -> CriterionOutcome:
    outcome: CriterionOutcome = import_module(f"{__name__}.{attempt.criterion.check.kind}").run(attempt)
    return outcome
