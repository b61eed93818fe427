"""A person's approval of one snapshot."""

from couldfail.engine.done.criterion_run import CriterionOutcome, CriterionRun


def run(attempt: CriterionRun) -> CriterionOutcome:
    if attempt.approved_by:
        return CriterionOutcome("holds", f"{', '.join(attempt.approved_by)} approved this commit")
    approvals = attempt.store.approvals(attempt.criterion)
    if own := [approval for approval in approvals if approval.snapshot == attempt.change.snapshot]:
        return CriterionOutcome("holds", f"{own[-1].by} approved this snapshot on {own[-1].time[:10]}")
    stale = f"; the approval by {approvals[-1].by} is stale, as the code changed since" if approvals else ""
    return CriterionOutcome(
        "pending", f"a person has yet to approve: {attempt.criterion.check.person}{stale}"
    )
