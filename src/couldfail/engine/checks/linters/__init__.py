"""Runs the base's linters on the changed files and its type checkers whole, and reports only what is new."""

from collections.abc import Iterator
from dataclasses import replace

from couldfail.change.roles import Role
from couldfail.core.errors import NotMeasured, NotNeeded, OutOfBudget
from couldfail.core.model import Finding, Level, Location
from couldfail.core.words import count
from couldfail.engine.checks.base import CheckContext, CheckOutput
from couldfail.engine.checks.duplicates import Settlement
from couldfail.engine.checks.linters import hiding
from couldfail.engine.experiments.linting.jobs import Job, own_linters
from couldfail.engine.experiments.linting.running import complaints, unmatched
from couldfail.engine.runners.linter import Complaint

MOST_ON_A_GATE = 100  # with this many complaints on the base, nobody waits for the tool to pass


def check(context: CheckContext) -> CheckOutput:
    if not context.is_green and context.failing:  # with no tests at all, the linters are the only evidence
        raise NotNeeded("the suite is not green")
    found = own_linters(context.lab)
    findings: list[Finding] = []
    failures: list[NotMeasured] = []
    hidden: dict[str, list[Complaint]] = {}  # by the change's edits to each tool's configuration
    for job in found:
        try:
            own, unseen = _judge(context, job)
            findings += [finding for finding in own if finding not in findings]  # two folders may overlap
            hidden.setdefault(job.old.linter.name, []).extend(unseen)
        except NotMeasured as failure:
            failures.append(failure)
    uncovered = None
    try:
        uncovered = hiding.coverage_findings(context)
        findings += uncovered or []
    except NotMeasured as failure:
        failures.append(failure)
    loosened, settles = _loosened(
        context, {t: unseen for t, unseen in hidden.items() if unseen or not failures}
    )
    findings += loosened
    if failures and not findings:
        return CheckOutput(settles=settles, error=failures[0])
    if not found and uncovered is None:
        raise NotNeeded("the base configures no installed linter for these files")
    summary = "; ".join(filter(None, [f"ran {', '.join(hidden)}" if hidden else "", *map(str, failures)]))
    is_partial = any(isinstance(failure, OutOfBudget) for failure in failures)
    return CheckOutput(findings, summary, {"linters": len(hidden)}, is_partial, settles=settles)


def _judge(context: CheckContext, job: Job) -> tuple[list[Finding], list[Complaint]]:
    """The findings, and the complaints that only the base's configuration makes. A clean change costs one run."""
    lab, linter = context.lab, job.old.linter
    now = complaints(lab, job, "old", "new")
    added = hiding.added(job.files, linter.kind)
    suppressed = unmatched(complaints(lab, job, "old", "new", hiding.stripped(added)), now) if added else []
    if not now and not suppressed:
        return [], []
    before = complaints(lab, job, "old", "old")
    fresh, suppressed = unmatched(now, before), unmatched(suppressed, unmatched(before, now))
    is_reconfigured = any(not file.language for file in context.change.with_role(Role.CONFIG))
    is_reconfigured |= job.old.flags != job.new.flags or _is_reported_as_loosened(context, linter.name)
    unseen = unmatched(fresh, complaints(lab, job, "new", "new")) if fresh and is_reconfigured else []
    findings = [*_new(context, linter.name, unmatched(fresh, unseen), is_a_gate=len(before) < MOST_ON_A_GATE)]
    return [*findings, *hiding.lint_findings(context, linter.name, added, suppressed)], unseen


def _new(context: CheckContext, tool: str, fresh: list[Complaint], *, is_a_gate: bool) -> Iterator[Finding]:
    for path in dict.fromkeys(complaint.path for complaint in fresh):
        first, *others = own = [complaint for complaint in fresh if complaint.path == path]
        yield Finding(
            rule="lint-new",
            level=Level.WARNING if is_a_gate else Level.NOTE,
            path=path,
            line=first.line,
            related=[Location(path, other.line) for other in others[:10]],
            subject=" ".join([tool, *sorted({complaint.code for complaint in own})]),
            message=f"{tool} has {count(len(own), 'complaint')} here that it did not have on the base",
            witness="\n".join(map(str, own[:3])),
            help=f"fix what {tool} reports",
            reproduce=context.command("check"),
        )


def _is_reported_as_loosened(context: CheckContext, tool: str) -> bool:
    return any(subject.startswith(f"{tool} ") for subject in context.explained.disabled_rules)


def _loosened(
    context: CheckContext, hidden: dict[str, list[Complaint]]
) -> tuple[list[Finding], list[Settlement]]:
    """Raise or lower what the `gates` check could only read, by the complaints that each tool's new configuration
    hides. A loosening that it did not report gets a finding here."""
    findings, settles = [], []
    for tool, unseen in hidden.items():
        shown = Settlement(
            rule="rule-disabled",
            level=Level.WARNING if unseen else Level.NOTE,
            witness="\n".join(map(str, unseen[:3])) or f"{tool} has nothing new to say with the base's rules",
            related=[Location(complaint.path, complaint.line) for complaint in unseen[:10]],
            help="restore the rule and fix what it reports, or have its owner accept this"
            if unseen
            else None,
            reproduce=context.command("check"),
        )
        if _is_reported_as_loosened(context, tool):
            settles.append(replace(shown, subject_prefix=f"{tool} "))
        elif unseen:
            message = f"{tool} passes only with this change's configuration"
            finding = Finding(
                rule=shown.rule, level=shown.level, path=unseen[0].path, subject=tool, message=message
            )
            findings.append(shown.applied_to(finding))
    return findings, settles
