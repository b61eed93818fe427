"""Finds the losses: the base's tests that fail on the new code, and what became of each."""

from collections.abc import Iterator
from dataclasses import replace

from couldfail.change.files import Change
from couldfail.change.lineage import lineage
from couldfail.change.roles import Role
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.checks.original_oracle.fates import Fates
from couldfail.engine.checks.original_oracle.losses import Loss
from couldfail.engine.experiments import oracles
from couldfail.engine.experiments.test_ids import request_for
from couldfail.engine.lab.lab import Lab
from couldfail.engine.runners.base import Run, Site, StatementCoverage
from couldfail.languages.base import Spot
from couldfail.languages.compare import Edits, compare


def find_losses(context: CheckContext, run: Run) -> list[Loss]:
    lab = context.lab
    fates = Fates(context, run)
    failing = run.having("failed", "error", "unfinished")
    losses = [
        Loss(test, lineage(context.change).descent(test.location.path, test.function), fate, run.unbuilt)
        for test in failing
        if (fate := fates.fate_of(test))
    ]
    doubtful = [loss for loss in losses if loss.fate.is_silencing or loss.test.hung]
    if doubtful:
        too_slow = _run_on_base(lab, doubtful)
        losses = [loss for loss in losses if loss not in too_slow]
    return losses


def _run_on_base(lab: Lab, losses: list[Loss]) -> list[Loss]:
    """Record in each loss how its test does on the base. Returns those that were only too slow to finish."""
    removed = _removed_source(lab)
    request = request_for([loss.test for loss in losses])
    base = lab.run(replace(request, trace=tuple(removed), patience=lab.patience), oracle="old", code="old")
    slow = []
    for loss in losses:
        was = base.result(loss.test.id)
        loss.was_red = bool(was and was.is_red and not was.hung)
        ran = (
            what
            for site, what in removed.items()
            if base.is_traced and site in base.reach and loss.test.id in _tests_running(lab, base.reach[site])
        )
        loss.ran_removed = next(ran, "")
        if was and was.hung and loss.test.hung:
            slow.append(loss)
    if not slow:
        return []
    patient = oracles.run_original(lab, request_for([loss.test for loss in slow]))
    return [loss for loss in slow if patient.passed([loss.test.id])]


def _tests_running(lab: Lab, reach: StatementCoverage) -> set[str]:
    return reach.watchers if lab.runner.runs_whole_files else reach.tests


def _removed_source(lab: Lab) -> dict[Site, str]:
    """Public functions that are gone, and statements cut from a function that gained none."""
    removed: dict[Site, str] = {}
    for file in lab.change.with_role(Role.SOURCE):
        before, after = file.outline("old"), file.outline("new")
        if not before or not file.old or not lab.change.measures(file.path) or (file.new and not after):
            continue
        cut = _cut_from(lab.change, file.path, compare(after, before, []))
        removed |= {Site(file.old.path, spot): description for spot, description in cut}
    return removed


def _cut_from(change: Change, path: str, lost: Edits) -> Iterator[tuple[Spot, str]]:
    """`lost` is the code that a file had on the base and has no longer."""
    gained = change.edits.get(path)
    rewritten = {s.function.name for s in gained.statements if s.function} if gained else set()
    kept = {f.name for edits in change.edits.values() for f in edits.predecessors.values()}
    for function in lost.functions:
        name = function.name.rpartition(".")[2]
        if function.name not in kept and (name.endswith("__") or not name.startswith("_")):
            yield function.entry, f"{function.name}()"
    for statement in lost.statements:
        owner = statement.function
        if owner and owner.name in kept and owner.name not in rewritten and statement.kind != "arid":
            yield statement.spot, f"line {statement.line} of {owner.name}()"
