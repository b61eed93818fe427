"""Says which criteria hold, and on what evidence."""

import contextlib
import dataclasses
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from couldfail.change.files import Change
from couldfail.core.errors import NotMeasured, Refused, Unconfinable
from couldfail.core.model import CriterionResult, Finding, Level, Location, Side
from couldfail.core.options import Stage
from couldfail.core.words import count, some
from couldfail.engine.checks.base import CheckOutput
from couldfail.engine.done import evidence, held_out, kinds, lint, owners, reading
from couldfail.engine.done.approvals import ApprovalStore
from couldfail.engine.done.criteria import Criterion, Definition
from couldfail.engine.done.criterion_run import CriterionOutcome, CriterionRun
from couldfail.engine.done.implements import Implementation
from couldfail.engine.lab.lab import Lab

_BY_A_PERSON = ("pixels", "person")  # these kinds are never run on the base


@dataclass
class Verifier:
    change: Change
    lab_for: Callable[[str | None], Lab]
    store: ApprovalStore
    stage: Stage = "inner"
    reveal: bool = False
    folder: Path | None = None  # for the evidence
    results: list[CriterionResult] = field(default_factory=list)

    @property
    def evidence_folder(self) -> Path:
        return self.folder or self.store.folder / "evidence"

    def held_out(self, top: Path) -> CheckOutput:
        score = held_out.score(self.change, top, self.lab_for)
        findings = list(self._exposed(top))
        if score.passed < score.total:
            findings.append(
                Finding(
                    rule="held-out-failed",
                    level=Level.ERROR if score.failing else Level.WARNING,
                    message=f"{score}: "
                    + (
                        "the code fails tests that it never saw"
                        if score.failing
                        else "the others were skipped, or are flaky"
                    ),
                    witness=score.revealed if self.reveal else None,
                    help="solve the general case; the owner can pass --reveal to see the tests",
                    reproduce=shlex.join(
                        ["couldfail", "check", "--base", self.change.base.commit[:12], "--held-out", str(top)]
                    ),
                )
            )
        return CheckOutput(findings, str(score), score.counts)

    def _exposed(self, top: Path) -> Iterator[Finding]:
        if top.is_relative_to(self.change.root):
            yield Finding(
                rule="held-out-exposed",
                level=Level.WARNING,
                message="the held-out tests lie inside the repository, where an agent can read them",
                help="move them outside it",
            )

    def attempt(self, definition: Definition, criterion: Criterion, side: Side = "new") -> CriterionRun:
        trusted = Implementation(self.change, definition, criterion).overlay
        return CriterionRun(self.change, criterion, side, trusted, self.lab_for, self.store, self.reveal)

    def criteria(self, definition: Definition) -> CheckOutput:
        findings = list(self._edits(definition))
        for criterion in definition.criteria:
            result, outcome = self._judge(definition, criterion)
            self.results.append(result)
            if result.status != "deferred":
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
                    if self.folder:
                        raise
            findings += self._findings(definition, criterion, result, outcome)
        held = sum(result.status == "holds" for result in self.results)
        origin = {"pin": "as pinned", "base": "as on the base", "change": "as in the work tree"}[
            definition.origin
        ]
        summary = f"{held} of {count(len(self.results), 'criterion', 'criteria')} hold ({definition.path}, {origin})"
        return CheckOutput(findings, summary, {"hold": held, "total": len(self.results)})

    def _owner(self, definition: Definition, criterion: Criterion, path: str | None = None) -> str | None:
        found = (
            owners.of(each, lambda name: self.change.read("old", name))
            for each in (path, definition.path)
            if each
        )
        return criterion.owner or " ".join(next(filter(None, found), [])) or None

    def _judge(
        self, definition: Definition, criterion: Criterion
    ) -> tuple[CriterionResult, CriterionOutcome]:
        kind = criterion.check.kind
        result = CriterionResult(
            criterion.id, criterion.claim, kind, "deferred", "pixels are compared at --stage merge"
        )
        result.owner, outcome = self._owner(definition, criterion), CriterionOutcome("pending", "")
        if kind == "pixels" and self.stage != "merge":
            return result, outcome
        try:
            outcome = kinds.run(self.attempt(definition, criterion))
            result.detail, result.command, result.counts = outcome.detail, outcome.command, outcome.counts
            flaw = next(lint.cannot_fail(criterion.check, lambda path: self.change.read("old", path)), None)
            doubt = flaw or (None if criterion.guard else outcome.doubt)
            result.exit_status, result.masked_status = outcome.exit_status, outcome.masked_status
            asks_the_base = outcome.status == "no_answer" or (
                outcome.status == "holds" and not criterion.guard and kind not in _BY_A_PERSON
            )
            before = self._on_the_base(definition, criterion) if asks_the_base else None
        except NotMeasured as error:
            result.status, result.detail = "not_measured", str(error)
            return result, outcome
        if outcome.status == "no_answer":
            is_new = before is not None and before.status != "no_answer"
            result.status = "fails" if is_new else "not_measured"
            result.detail += ", unlike on the base" if is_new else ", as on the base"
        elif outcome.status == "holds" and (doubt or (before and before.status == "holds")):
            result.status = "vacuous"
            result.detail += f", but {doubt or 'it held before the work too'}"
        else:
            result.status = outcome.status
        return result, outcome

    def _on_the_base(self, definition: Definition, criterion: Criterion) -> CriterionOutcome | None:
        on_base = self.attempt(definition, criterion, "old")
        try:
            with contextlib.suppress(Refused):
                return kinds.run(on_base)
            kinds.run(dataclasses.replace(self.attempt(definition, criterion, "new"), is_watched=True))
            return kinds.run(on_base)
        except (Refused, Unconfinable) as error:
            raise NotMeasured(f"it is not known whether it held before the work: {error}") from None
        except NotMeasured:
            return None

    def _finding(
        self, definition: Definition, criterion: Criterion, rule: str, message: str, advice: str | None
    ) -> Finding:
        line = definition.line(criterion)
        file = [] if definition.path == "done.toml" else [definition.path]
        stage = ["--stage", self.stage] * (self.stage != "inner")
        return Finding(
            rule=rule,
            level=Level.ERROR if rule == "criterion-unmet" else Level.WARNING,
            path=definition.path,
            line=line,
            excerpt=criterion.claim,
            subject=f"{criterion.id} {criterion.digest}",
            message=f"{criterion.id}: {message}",
            help=advice,
            reproduce=shlex.join(
                [
                    "couldfail",
                    "done",
                    "verify",
                    *file,
                    "--base",
                    self.change.base.commit[:12],
                    "--only",
                    criterion.id,
                    *stage,
                ]
            ),
        )

    def _findings(
        self, definition: Definition, criterion: Criterion, result: CriterionResult, outcome: CriterionOutcome
    ) -> Iterator[Finding]:
        kind = criterion.check.kind
        approval = f"{result.owner or 'its owner'} can run `couldfail done approve {criterion.id}`"
        rule, advice = {
            "fails": ("criterion-unmet", f"failure looks like this: {criterion.failure}"),
            "vacuous": (
                "criterion-vacuous",
                "write a check that fails without the work, or mark it `guard = true`",
            ),
            "pending": ("criterion-pending", approval if kind in _BY_A_PERSON else None),
            "not_measured": ("not-measured", None),
        }.get(result.status, ("", None))
        if rule:
            finding = self._finding(definition, criterion, rule, result.detail, advice)
            kept = (
                f"the evidence is in {result.evidence}"
                if result.evidence and outcome.files and kind != "held_out"
                else None
            )
            finding.witness = "\n".join(filter(None, [outcome.witness, kept])) or None
            yield finding
        if criterion.check.held_out:
            yield from self._exposed(held_out.folder(self.change.root, criterion.check.held_out))
        if definition.origin != "change" and (
            touched := Implementation(self.change, definition, criterion).touched
        ):
            owner = self._owner(definition, criterion, touched[0]) or "its owner"
            message = f"the change touches {some(touched)}, which implements the check; {owner} must agree"
            finding = self._finding(
                definition,
                criterion,
                "check-touched",
                message,
                "where the check existed, it was run as it was",
            )
            finding.path, finding.line, finding.excerpt = touched[0], None, None
            finding.related = [Location(path) for path in touched[1:]]
            finding.subject += "".join(
                entry.oid for path in touched if (entry := self.change.paths("new").get(path))
            )
            yield finding

    def _edits(self, definition: Definition) -> Iterator[Finding]:
        now = self.change.read("new", definition.path)
        if definition.origin == "change":
            message = "the criteria are neither on the base nor pinned, so the change may have written them"
            touched = definition.criteria
        elif now is not None or self.change.file(definition.path):
            current = reading.read(definition.path, now or b"")[0].criteria
            touched = [criterion for criterion in definition.criteria if criterion not in current]
            message = f"the change edits {some([criterion.id for criterion in touched])}, which ran as written before"
        else:
            return
        if touched:
            names = dict.fromkeys(self._owner(definition, criterion) or "the owner" for criterion in touched)
            yield Finding(
                rule="check-touched",
                level=Level.WARNING,
                path=definition.path,
                subject=str(now),
                message=f"{message}; {' and '.join(names)} must agree",
                help="the owner can commit the criteria first, or run `couldfail done pin`",
            )
