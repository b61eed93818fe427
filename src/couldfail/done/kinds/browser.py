"""Steps in a browser, by role, accessible name and state."""

from couldfail.done import app
from couldfail.done.trial import Outcome, Trial


def run(trial: Trial) -> Outcome:
    return app.visit(trial, trial.criterion.check.browser or ())
