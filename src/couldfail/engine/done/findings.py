"""Words what verifying found: unmet criteria, and criteria or checks that their owner has yet to agree to."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from couldfail.change.files import Change
from couldfail.core.model import CriterionResult, Finding, Level, Location
from couldfail.core.options import CheckOptions
from couldfail.core.words import count, some
from couldfail.engine.done import held_out, owners, sources
from couldfail.engine.done.criteria import Criterion, Definition
from couldfail.engine.done.criterion_run import CriterionOutcome
from couldfail.engine.done.implements import Implementation
from couldfail.engine.done.task import Edit, Task, approvers

_HOW_TO_AGREE = "the owner can approve the pull request, or run `couldfail done pin`"


@dataclass
class Findings:
    change: Change
    options: CheckOptions

    def owner(self, definition: Definition, criterion: Criterion, path: str | None = None) -> str | None:
        found = (
            owners.of(each, lambda name: self.change.read("old", name))
            for each in (path, definition.path)
            if each
        )
        by_file = " ".join(next(filter(None, found), []))
        return (criterion.owner or by_file if definition.is_given else by_file or criterion.owner) or None

    def of_held_out(self, top: Path, score: held_out.Score) -> Iterator[Finding]:
        yield from self._exposed(top)
        if score.passed < score.total:
            why = (
                "the code fails tests that it never saw"
                if score.failing
                else "the others were skipped, or are flaky"
            )
            yield Finding(
                rule="held-out-failed",
                level=Level.ERROR if score.failing else Level.WARNING,
                message=f"{score}: {why}",
                witness=score.revealed if self.options.reveal else None,
                help="solve the general case; the owner can pass --reveal to see the tests",
                reproduce=shlex.join(
                    ["couldfail", "check", "--base", self.change.base.commit[:12], "--held-out", str(top)]
                ),
            )

    def _exposed(self, top: Path) -> Iterator[Finding]:
        if top.is_relative_to(self.change.root):
            yield Finding(
                rule="held-out-exposed",
                level=Level.WARNING,
                message="the held-out tests lie inside the repository, where an agent can read them",
                help="move them outside it",
            )

    def of_new_files(self, task: Task) -> Iterator[Finding]:
        for path, problem in task.problems:
            yield Finding(
                rule="criterion-flawed",
                level=Level.WARNING,
                path=path,
                line=problem.line,
                message=problem.message,
                subject=problem.message,
                reproduce=shlex.join(["couldfail", "done", "lint", path]),
            )
        for draft in task.drafts:
            flag = f"--ticket {draft.ticket}" if draft.ticket else ""
            yield Finding(
                rule="criterion-pending",
                level=Level.NOTE,
                path=draft.path,
                message=f"{count(len(draft.criteria), 'new criterion', 'new criteria')} for work that is yet to come, "
                "and so not run",
                help=f"if this change is that work, name the ticket in its branch or its title, or pass {flag}"
                if flag
                else None,
            )

    def of_edit(self, edit: Edit) -> Finding:
        definition = edit.definition
        ids = some([criterion.id for criterion in definition.criteria])
        what = f"takes away {ids}" if edit.is_removal else f"edits {ids}"
        stands = ", and the earlier form still applies" * definition.is_given
        return self._for_the_owner(definition, f"the change {what}{stands}", _HOW_TO_AGREE)

    def of_authorship(self, definition: Definition) -> Iterator[Finding]:
        if definition.origin == "change":
            ids = some([criterion.id for criterion in definition.criteria])
            why = "they came with the work, or have changed since it began"
            message = f"these criteria are the author's own, as {why}: {ids}"
            yield self._for_the_owner(
                definition, message, f"{_HOW_TO_AGREE}; next time, commit the criteria first"
            )

    def _for_the_owner(self, definition: Definition, message: str, advice: str) -> Finding:
        names = dict.fromkeys(
            self.owner(definition, criterion) or "the owner" for criterion in definition.criteria
        )
        return Finding(
            rule="check-touched",
            level=Level.WARNING,
            path=definition.path,
            subject=str(self.change.read("new", definition.path)),
            message=f"{message}; {' and '.join(names)} must agree",
            help=advice,
        )

    def _finding(
        self, definition: Definition, criterion: Criterion, rule: str, message: str, advice: str | None
    ) -> Finding:
        file = [] if definition.path == sources.DEFAULT else [definition.path]
        stage = ["--stage", self.options.stage] * (self.options.stage != "inner")
        base = self.change.base.commit[:12]
        return Finding(
            rule=rule,
            level=Level.ERROR if rule == "criterion-unmet" else Level.WARNING,
            path=definition.path,
            line=definition.line(criterion),
            excerpt=criterion.claim,
            subject=f"{criterion.id} {criterion.digest}",
            message=f"{criterion.id}: {message}",
            help=advice,
            reproduce=shlex.join(
                ["couldfail", "done", "verify", *file, "--base", base, "--only", criterion.id, *stage]
            ),
        )

    def of_result(
        self, definition: Definition, criterion: Criterion, result: CriterionResult, outcome: CriterionOutcome
    ) -> Iterator[Finding]:
        kind = criterion.check.kind
        command = f"couldfail done approve {criterion.id}" + f" --ticket {result.ticket}" * bool(
            result.ticket
        )
        approval = f"{result.owner or 'its owner'} can approve the pull request, or run `{command}`"
        rule, advice = {
            "fails": ("criterion-unmet", f"failure looks like this: {criterion.failure}"),
            "vacuous": (
                "criterion-vacuous",
                "write a check that fails without the work, or mark it `guard = true`",
            ),
            "pending": ("criterion-pending", approval if kind in ("pixels", "person") else None),
            "not_measured": ("not-measured", None),
        }.get(result.status, ("", None))
        if rule:
            finding = self._finding(definition, criterion, rule, result.detail, advice)
            is_kept = result.evidence and outcome.files and kind != "held_out"
            kept = f"the evidence is in {result.evidence}" if is_kept else None
            finding.witness = "\n".join(filter(None, [outcome.witness, kept])) or None
            yield finding
        if criterion.check.held_out and outcome.counts:
            yield from self._exposed(held_out.find(self.change.root, criterion.check.held_out, self.options))
        if definition.origin not in ("change", "approved"):
            yield from self._of_touched_files(definition, criterion)

    def _of_touched_files(self, definition: Definition, criterion: Criterion) -> Iterator[Finding]:
        if not (touched := Implementation(self.change, definition, criterion).touched):
            return
        owner = self.owner(definition, criterion, touched[0]) or "its owner"
        message = f"the change touches {some(touched)}, which implements the check; {owner} must agree"
        finding = self._finding(
            definition,
            criterion,
            "check-touched",
            message,
            f"{_HOW_TO_AGREE}; a check that was committed with its criterion runs as it was then, and needs neither",
        )
        finding.path, finding.line, finding.excerpt = touched[0], None, None
        finding.related = [Location(path) for path in touched[1:]]
        finding.subject += "".join(
            entry.oid for path in touched if (entry := self.change.paths("new").get(path))
        )
        if agreed := approvers(self.change, self.options.approved_by, definition, criterion):
            finding.level, finding.accepted = Level.NOTE, f"approved by {', '.join(agreed)}"
        yield finding
