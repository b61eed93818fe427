"""A person's approval of one snapshot."""

from couldfail.engine.done.criterion_run import CriterionRun, Outcome


def run(trial: CriterionRun) -> Outcome:
    approvals = trial.shelf.approvals(trial.criterion)
    if own := [approval for approval in approvals if approval.snapshot == trial.change.snapshot]:
        return Outcome("holds", f"{own[-1].by} approved this snapshot on {own[-1].time[:10]}")
    stale = f"; the approval by {approvals[-1].by} is stale, as the code changed since" if approvals else ""
    return Outcome("pending", f"a person has yet to approve: {trial.criterion.check.person}{stale}")
