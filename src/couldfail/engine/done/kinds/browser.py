"""Steps in a browser, by role, accessible name and state."""

from couldfail.engine.done import app
from couldfail.engine.done.criterion_run import CriterionRun, Outcome


def run(trial: CriterionRun) -> Outcome:
    return app.visit(trial, trial.criterion.check.browser or ())
