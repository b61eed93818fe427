"""The base's tests that fail on the new code, each with what is known about it."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace

from couldfail.change.lineage import Descent, lineage
from couldfail.change.roles import Role
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.checks.original_oracle.fate import Fate
from couldfail.engine.checks.original_oracle.fates import Fates
from couldfail.engine.experiments import oracles
from couldfail.engine.experiments.test_ids import request_for
from couldfail.engine.lab.experiments import Lab
from couldfail.engine.runners.base import Run, Site, StatementCoverage, TestResult
from couldfail.languages.compare import compare


@dataclass(eq=False)
class Loss:
    test: TestResult  # the base's test, on the new code
    descent: Descent | None  # None when its file did not change
    fate: Fate
    is_unbuilt: bool = False  # the base's tests do not compile with the new code
    was_red: bool = False
    ran_removed: str = ""  # the source that it ran on the base and that the change took away

    @property
    def words(self) -> frozenset[str]:
        """The names and literals that the test uses, where they are known."""
        return self.descent.old.test.names | self.descent.old.test.literals if self.descent else frozenset()


def find_losses(context: CheckContext, run: Run) -> list[Loss]:
    lab = context.lab
    fates = Fates(context, run)
    failing = run.having("failed", "error", "unfinished")
    losses = [
        Loss(test, lineage(context.change).descent(test.location.path, test.function), fate, run.unbuilt)
        for test in failing
        if (fate := fates.of(test))
    ]
    doubtful = [loss for loss in losses if loss.fate.is_silencing or loss.test.hung]
    if doubtful:
        too_slow = _ask_the_base(lab, doubtful)
        losses = [loss for loss in losses if loss not in too_slow]
    return losses


def _ask_the_base(lab: Lab, losses: list[Loss]) -> list[Loss]:
    """Note how each test did on the base. Returns those that were merely too slow for the experiment."""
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
            if base.is_traced and site in base.reach and loss.test.id in _runners(lab, base.reach[site])
        )
        loss.ran_removed = next(ran, "")
        if was and was.hung and loss.test.hung:
            slow.append(loss)
    if not slow:
        return []
    patient = oracles.run_original(lab, request_for([loss.test for loss in slow]))
    return [loss for loss in slow if patient.passed([loss.test.id])]


def _runners(lab: Lab, reach: StatementCoverage) -> set[str]:
    return reach.watchers if lab.runner.runs_whole_files else reach.tests


def _removed_source(lab: Lab) -> dict[Site, str]:
    """Public functions that are gone, and statements cut from a function that gained none."""
    removed = {}
    for file in lab.change.with_role(Role.SOURCE):
        before, after = file.outline("old"), file.outline("new")
        if not before or not file.old or not lab.change.measures(file.path) or (file.new and not after):
            continue
        lost = compare(after, before, [])
        gained = lab.change.edits.get(file.path)
        rewritten = {s.function.name for s in gained.statements if s.function} if gained else set()
        survivors = {f.name for edits in lab.change.edits.values() for f in edits.predecessors.values()}
        for function in lost.functions:
            name = function.name.rpartition(".")[2]
            if function.name not in survivors and (name.endswith("__") or not name.startswith("_")):
                removed[Site(file.old.path, function.entry)] = f"{function.name}()"
        for statement in lost.statements:
            owner = statement.function
            if owner and owner.name in survivors and owner.name not in rewritten and statement.kind != "arid":
                removed[Site(file.old.path, statement.spot)] = f"line {statement.line} of {owner.name}()"
    return removed


def grouped(losses: Iterable[Loss], key: Callable[[Loss], Hashable]) -> list[list[Loss]]:
    """One finding speaks for the losses of one file that share a key."""
    groups: dict[Hashable, list[Loss]] = {}
    for loss in losses:
        groups.setdefault((loss.test.location.path, key(loss)), []).append(loss)
    return list(groups.values())
