"""Says which criteria hold, and on what evidence."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from couldfail.change.files import Change
from couldfail.core.errors import NotMeasured, NotNeeded, Refused, Unconfinable
from couldfail.core.model import CriterionResult, Finding, Side
from couldfail.core.options import CheckOptions
from couldfail.core.words import count
from couldfail.engine.checks.base import CheckOutput
from couldfail.engine.done import evidence, held_out, history, kinds, lint
from couldfail.engine.done.approvals import ApprovalStore
from couldfail.engine.done.criteria import Criterion, Definition
from couldfail.engine.done.criterion_run import CriterionOutcome, CriterionRun
from couldfail.engine.done.findings import Findings
from couldfail.engine.done.implements import Implementation, may_change
from couldfail.engine.done.task import Task, approvers
from couldfail.engine.lab.lab import Lab

_BY_A_PERSON = ("pixels", "person")  # these kinds are never run on the base
_ORIGINS = {
    "pin": "as pinned",
    "base": "as on the base",
    "branch": "as committed before the work",
    "approved": "as its owner approved",
    "change": "the author's own",
}


@dataclass
class Verifier:
    change: Change
    lab_for: Callable[[str | None], Lab]
    store: ApprovalStore
    options: CheckOptions
    results: list[CriterionResult] = field(default_factory=list)
    _before: dict[tuple[str, Criterion], CriterionOutcome | None] = field(default_factory=dict)

    @property
    def evidence_folder(self) -> Path:
        return self.options.evidence or self.store.folder / "evidence"

    @property
    def _findings(self) -> Findings:
        return Findings(self.change, self.options)

    def held_out(self, given: str) -> CheckOutput:
        top = held_out.find(self.change.root, given, self.options)
        score = held_out.score(self.change, top, self.lab_for)
        return CheckOutput(list(self._findings.of_held_out(top, score)), str(score), score.counts)

    def attempt(self, definition: Definition, criterion: Criterion, side: Side = "new") -> CriterionRun:
        trusted = Implementation(self.change, definition, criterion).overlay
        agreed = approvers(self.change, self.options.approved_by, definition, criterion)
        return CriterionRun(
            self.change, criterion, side, trusted, self.lab_for, self.store, self.options, agreed
        )

    def released_by(self, task: Task, test: str) -> str | None:
        """The id of the criterion that lets the work change this test, if there is one.

        The author's own word releases nothing, nor does a criterion that earlier work has met.
        """
        for definition, criterion in task.criteria:
            if definition.origin in ("branch", "change") or not may_change(criterion, test):
                continue
            with contextlib.suppress(NotMeasured, NotNeeded):
                if not criterion.guard and self._held_before(definition, criterion):
                    continue
            return criterion.id
        return None

    def criteria(self, task: Task) -> CheckOutput:
        findings = [*self._findings.of_new_files(task), *self._of_edits(task)]
        for definition in task.definitions:
            findings += self._findings.of_authorship(definition)
        for definition, criterion in task.criteria:
            result, outcome = self._judge(definition, criterion)
            self._keep(criterion, result, outcome)
            findings += self._findings.of_result(definition, criterion, result, outcome)
        held, total = sum(result.status == "holds" for result in self.results), len(self.results)
        files = "; ".join(f"{each.path}, {_ORIGINS[each.origin]}" for each in task.definitions)
        said = [f"{held} of {count(total, 'criterion', 'criteria')} hold ({files})"] if total else []
        if any(not file.inert for file in self.change.files) and task.others:
            findings += self._of_guards(task.others)
            said.append(f"ran the guards of {count(len(task.others), 'other ticket')}")
        return CheckOutput(findings, "; ".join(said) or None, {"hold": held, "total": total})

    def _keep(self, criterion: Criterion, result: CriterionResult, outcome: CriterionOutcome) -> None:
        self.results.append(result)
        if result.status == "deferred":
            return
        try:
            evidence.keep(
                self.evidence_folder,
                criterion,
                result,
                self.change.snapshot,
                self.change.base.commit,
                outcome.files,
            )
        except OSError:  # as in a confined run; a folder that the user named must work
            if self.options.evidence:
                raise

    def _of_edits(self, task: Task) -> Iterator[Finding]:
        """A ticket's criteria may be taken away unasked once they are met, but not its guards."""
        for edit in task.edits:
            definition = edit.definition
            may_retire = edit.is_removal and definition.ticket and definition.origin == "base"
            if not may_retire or not all(
                not c.guard and self._holds(definition, c) for c in definition.criteria
            ):
                yield self._findings.of_edit(edit)

    def _holds(self, definition: Definition, criterion: Criterion) -> bool:
        with contextlib.suppress(NotMeasured, NotNeeded):
            return kinds.run(self.attempt(definition, criterion)).status == "holds"
        return False

    def _of_guards(self, others: list[Definition]) -> Iterator[Finding]:
        """Another ticket's guard counts against a change only if the base met that whole ticket."""
        for definition in others:
            for criterion in definition.criteria:
                if not criterion.guard or criterion.check.kind == "person":
                    continue
                result, outcome = self._judge(definition, criterion)
                if result.status == "fails" and self._is_merged(definition, criterion):
                    result.detail += f", and it has held since {definition.ticket} was merged"
                    self._keep(criterion, result, outcome)
                    yield from self._findings.of_result(definition, criterion, result, outcome)

    def _is_merged(self, definition: Definition, guard: Criterion) -> bool:
        work = [
            each for each in definition.criteria if not each.guard and each.check.kind not in _BY_A_PERSON
        ]
        with contextlib.suppress(NotMeasured, NotNeeded):
            outcomes = (self._on_the_base(definition, criterion) for criterion in (guard, *work))
            return all(outcome and outcome.status == "holds" for outcome in outcomes)
        return False

    def _judge(
        self, definition: Definition, criterion: Criterion
    ) -> tuple[CriterionResult, CriterionOutcome]:
        kind, outcome = criterion.check.kind, CriterionOutcome("pending", "")
        result = CriterionResult(criterion.id, criterion.claim, kind, "pending", "")
        result.ticket, result.origin = definition.ticket, definition.origin
        result.owner = self._findings.owner(definition, criterion)
        try:
            if kind == "pixels" and self.options.stage != "merge":
                raise NotNeeded("pixels are compared at --stage merge")
            outcome = kinds.run(self.attempt(definition, criterion))
            result.detail, result.command, result.counts = outcome.detail, outcome.command, outcome.counts
            result.exit_status, result.masked_status = outcome.exit_status, outcome.masked_status
            self._weigh(definition, criterion, outcome, result)
        except (NotMeasured, NotNeeded) as why:
            result.status, result.detail = (
                "deferred" if isinstance(why, NotNeeded) else "not_measured",
                str(why),
            )
        return result, outcome

    def _weigh(
        self, definition: Definition, criterion: Criterion, outcome: CriterionOutcome, result: CriterionResult
    ) -> None:
        """Set the result's status, by what the check does without the work."""
        if outcome.status == "no_answer":
            before = self._on_the_base(definition, criterion)
            is_new = before is not None and before.status != "no_answer"
            result.status = "fails" if is_new else "not_measured"
            result.detail += ", unlike on the base" if is_new else ", as on the base"
            return
        result.status = outcome.status
        if outcome.status != "holds":
            return
        doubt = next(lint.cannot_fail(criterion.check, lambda path: self.change.read("old", path)), None)
        if not criterion.guard and not doubt:
            doubt = outcome.doubt
            if not doubt and self._held_before(definition, criterion):
                result.guard = self._was_met_by_merged_work(definition, criterion)
                doubt = None if result.guard else "it held before the work too"
                result.detail += "; a merged change met it, so it is a guard now" * result.guard
        result.guard |= criterion.guard
        if doubt:
            result.status, result.detail = "vacuous", f"{result.detail}, but {doubt}"

    def _held_before(self, definition: Definition, criterion: Criterion) -> bool:
        before = None if criterion.check.kind in _BY_A_PERSON else self._on_the_base(definition, criterion)
        return bool(before and before.status == "holds")

    def _was_met_by_merged_work(self, definition: Definition, criterion: Criterion) -> bool:
        """Whether a criterion that holds on the base did not hold when it was written."""
        if definition.origin != "base" or definition.path.startswith("/"):
            return False
        implementation = Implementation(self.change, definition, criterion)
        for past in history.when_written(self.change, definition.path, criterion):
            attempt = self.attempt(definition, criterion, "old")
            then = self._on_old_code(dataclasses.replace(attempt, change=past, trusted=implementation.whole))
            if not then or then.status != "holds":
                return True
        return False

    def _on_the_base(self, definition: Definition, criterion: Criterion) -> CriterionOutcome | None:
        if (key := (definition.path, criterion)) not in self._before:
            self._before[key] = self._on_old_code(self.attempt(definition, criterion, "old"))
        return self._before[key]

    def _on_old_code(self, attempt: CriterionRun) -> CriterionOutcome | None:
        try:
            with contextlib.suppress(Refused):
                return kinds.run(attempt)
            kinds.run(dataclasses.replace(attempt, side="new", is_watched=True))
            return kinds.run(attempt)
        except (Refused, Unconfinable) as error:
            raise NotMeasured(f"it is not known whether it held before the work: {error}") from None
        except NotMeasured:
            return None
