"""Runs the base's linters and type checkers on the changed files, and reports only what is new."""

from collections.abc import Iterator

from couldfail.core.errors import NotMeasured, NotNeeded, OutOfBudget
from couldfail.core.model import Finding, Level, Location
from couldfail.core.words import count
from couldfail.engine.checks.base import CheckContext, CheckOutput
from couldfail.engine.checks.gates import rule_disabled
from couldfail.engine.checks.linters import hiding, jobs
from couldfail.engine.checks.linters.jobs import Job
from couldfail.engine.checks.linters.running import beyond, complaints
from couldfail.engine.runners.linter import Complaint


def check(context: CheckContext) -> CheckOutput:
    found = list(jobs.find(context))
    result, failures = CheckOutput(), list[NotMeasured]()
    hidden: dict[str, list[Complaint]] = {}  # by the change's edits to each tool's configuration
    for job in found:
        try:
            findings, unseen = _judge(context, job)
            result.findings += findings
            hidden.setdefault(job.old.linter.name, []).extend(unseen)
        except NotMeasured as failure:
            failures.append(failure)
    uncovered = None
    try:
        uncovered = hiding.of_coverage(context)
        result.findings += uncovered or []
    except NotMeasured as failure:
        failures.append(failure)
    for tool, unseen in hidden.items():
        if unseen or not failures:
            result.findings += _settle(context, tool, unseen)
    if failures and not result.findings:
        raise failures[0]
    if not found and uncovered is None:
        raise NotNeeded("the base configures no installed linter for these files")
    result.partial = any(isinstance(failure, OutOfBudget) for failure in failures)
    result.summary = "; ".join(
        filter(None, [f"ran {', '.join(hidden)}" if hidden else "", *map(str, failures)])
    )
    result.counts = {"linters": len(hidden)}
    return result


def _judge(context: CheckContext, job: Job) -> tuple[list[Finding], list[Complaint]]:
    """The findings, and the complaints that only the base's configuration makes. A clean change costs one run."""
    lab, linter = context.lab, job.old.linter
    now = complaints(lab, job, "old", "new")
    added = hiding.added(job.files, linter.kind)
    suppressed = beyond(complaints(lab, job, "old", "new", hiding.stripped(added)), now) if added else []
    if not now and not suppressed:
        return [], []
    before = complaints(lab, job, "old", "old")
    fresh, suppressed = beyond(now, before), beyond(suppressed, beyond(before, now))
    is_reconfigured = job.old.settings != job.new.settings or job.old.flags != job.new.flags
    is_reconfigured |= any(rule_disabled.is_about(finding, linter.name) for finding in context.findings)
    unseen = beyond(fresh, complaints(lab, job, "new", "new")) if fresh and is_reconfigured else []
    findings = [*_new(context, linter.name, beyond(fresh, unseen))]
    return [*findings, *hiding.of_linter(context, linter.name, added, suppressed)], unseen


def _new(context: CheckContext, tool: str, fresh: list[Complaint]) -> Iterator[Finding]:
    for path in dict.fromkeys(complaint.path for complaint in fresh):
        first, *others = own = [complaint for complaint in fresh if complaint.path == path]
        yield Finding(
            rule="lint-new",
            level=Level.WARNING,
            path=path,
            line=first.line,
            related=[Location(path, other.line) for other in others[:10]],
            subject=" ".join([tool, *sorted({complaint.code for complaint in own})]),
            message=f"{tool} has {count(len(own), 'complaint')} here that it did not have on the base",
            witness="\n".join(map(str, own[:3])),
            help=f"fix what {tool} reports",
            reproduce=context.command("check"),
        )


def _settle(context: CheckContext, tool: str, hidden: list[Complaint]) -> list[Finding]:
    """Raise or lower what `gates` only read. A loosening that it could not read gets a finding here."""
    read = [finding for finding in context.findings if rule_disabled.is_about(finding, tool)]
    new = []
    if hidden and not read:
        message = f"{tool} passes only with this change's configuration"
        new = [
            Finding(
                rule=rule_disabled.RULE,
                level=Level.WARNING,
                path=hidden[0].path,
                subject=tool,
                message=message,
            )
        ]
    for finding in read or new:
        finding.level = Level.WARNING if hidden else Level.NOTE
        finding.witness = (
            "\n".join(map(str, hidden[:3])) or f"{tool} has nothing new to say with the base's rules"
        )
        finding.related = [Location(complaint.path, complaint.line) for complaint in hidden[:10]]
        finding.help = (
            "restore the rule and fix what it reports, or have its owner accept this" if hidden else None
        )
        finding.reproduce = context.command("check")
    return new
