"""Steps in a browser, by role, accessible name and state."""

from couldfail.engine.done import app
from couldfail.engine.done.criterion_run import CriterionOutcome, CriterionRun


def run(attempt: CriterionRun) -> CriterionOutcome:
    return app.visit(attempt, attempt.criterion.check.browser or ())
