"""The kinds of evidence. Each is a module with `run(trial)`, which gives an outcome."""

from importlib import import_module

from couldfail.engine.done.criterion_run import CriterionRun, Outcome


def run(trial: CriterionRun) -> Outcome:
    outcome: Outcome = import_module(f"{__name__}.{trial.criterion.check.kind}").run(trial)
    return outcome
