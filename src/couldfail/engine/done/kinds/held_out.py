"""A held-out suite as a criterion's check."""

from couldfail.engine.done import held_out
from couldfail.engine.done.criterion_run import CriterionOutcome, CriterionRun


def run(attempt: CriterionRun) -> CriterionOutcome:
    top = held_out.find(attempt.change.root, attempt.criterion.check.held_out or "", attempt.options)
    score = held_out.score(attempt.change, top, attempt.lab_for, attempt.side)
    outcome = CriterionOutcome(
        "holds", str(score), counts=score.counts, files={"log.txt": f"{score}\n".encode()}
    )
    if score.failing:
        outcome.status, outcome.witness = "fails", score.revealed if attempt.options.reveal else None
    elif score.passed < score.total:
        outcome.status, outcome.detail = "pending", f"{score}; the others were skipped, or are flaky"
    return outcome
