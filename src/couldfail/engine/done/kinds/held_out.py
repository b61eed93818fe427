"""A held-out suite as a criterion's check."""

from couldfail.engine.done import held_out
from couldfail.engine.done.criterion_run import CriterionRun, Outcome


def run(trial: CriterionRun) -> Outcome:
    top = held_out.folder(trial.change.root, trial.criterion.check.held_out or "")
    score = held_out.score(trial.change, top, trial.lab_for, trial.side)
    outcome = Outcome("holds", str(score), counts=score.counts, files={"log.txt": f"{score}\n".encode()})
    if score.failing:
        outcome.status, outcome.witness = "fails", score.revealed if trial.reveal else None
    elif score.passed < score.total:
        outcome.status, outcome.detail = "pending", f"{score}; the others were skipped, or are flaky"
    return outcome
