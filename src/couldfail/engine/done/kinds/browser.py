"""Steps in a browser, by role, accessible name and state."""

from couldfail.engine.done import app
from couldfail.engine.done.trial import Outcome, Trial


def run(trial: Trial) -> Outcome:
    return app.visit(trial, trial.criterion.check.browser or ())
