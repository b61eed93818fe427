"""What the tools return. The SDK makes their schemas from these classes."""

from dataclasses import dataclass, field
from typing import Literal

from couldfail.agents.hooks.settler import is_for_the_agent
from couldfail.core import model
from couldfail.core.model import Level, Report, Verdict
from couldfail.reports import terminal

_NEXT_STEPS = {
    Verdict.REFUTED: "Fix the code for each error, and call this again. Do not skip, remove or weaken a test.",
    Verdict.UNPROVEN: "Do what each warning's `help` says, and call this again. Tell the user of those `for_the_user`.",
    Verdict.PROVEN: "Report the result.",
    Verdict.NO_CODE: "No code changed, so there is nothing to prove.",
}
_FILL_IN = "Apply each diff, and replace its `...` with the value that the task asks for. Do not copy the code's own answer."


@dataclass
class Finding:
    rule: str
    level: Level
    path: str | None
    line: int | None
    message: str
    witness: str | None
    help: str | None
    reproduce: str | None
    for_the_user: bool  # the agent cannot settle it


@dataclass
class Criterion:
    id: str
    status: str
    detail: str


@dataclass
class Suggestion:
    mutant: str
    call: str
    diff: str


@dataclass
class Answer:
    status: Literal["done", "running"]
    summary: str
    next_step: str
    verdict: Verdict | None = None
    base: str | None = None
    findings: list[Finding] = field(default_factory=list)
    criteria: list[Criterion] = field(default_factory=list)
    suggestions: list[Suggestion] = field(default_factory=list)


def running(activity: str) -> Answer:
    next_step = "There is no verdict yet. Edit nothing, and call this again with the same arguments: the check goes on."
    return Answer("running", activity, next_step)


def from_report(report: Report) -> Answer:
    return Answer(
        "done",
        terminal.summary(report),
        _FILL_IN if report.suggestions else _NEXT_STEPS[report.verdict],
        report.verdict,
        report.change.base if report.change else None,
        [_finding(finding) for finding in report.findings],
        [Criterion(each.id, each.status, each.detail) for each in report.criteria],
        [Suggestion(each.mutant, each.call, each.diff) for each in report.suggestions],
    )


def _finding(found: model.Finding) -> Finding:
    """Leave out the id by which an owner accepts it, and a command that says where held-out tests lie."""
    reproduce = None if "--held-out" in (found.reproduce or "") else found.reproduce
    for_the_user = found.level is Level.WARNING and not is_for_the_agent(found)
    return Finding(
        found.rule,
        found.level,
        found.path,
        found.line,
        found.message,
        found.witness,
        found.help,
        reproduce,
        for_the_user,
    )
