"""The one comment on a pull request: the report, led by what each person can do next."""

from collections.abc import Iterator

from couldfail.ci.github import ACCEPT
from couldfail.core.model import Finding, Level, Report
from couldfail.core.words import count
from couldfail.engine.pipeline.acceptance import FOR_AN_OWNER, can_be_accepted
from couldfail.reports import markdown


def _waits_for_an_owner(finding: Finding) -> bool:
    return finding.level is Level.WARNING and finding.rule in FOR_AN_OWNER | {"criterion-pending"}


def _next_steps(report: Report, has_passed: bool) -> Iterator[str]:
    loud = [finding for finding in report.findings if finding.level is not Level.NOTE]
    if not loud:
        yield "Nothing to do." if has_passed else "The job failed for another reason: read its log."
        return
    if has_passed:
        yield "This is advice, and does not block the merge."
    if to_fix := [finding for finding in loud if not _waits_for_an_owner(finding)]:
        yield (
            f"**Author:** fix {count(len(to_fix), 'finding')} below, and push. "
            "Under each, `help` says how and `again` repeats the experiment."
        )
    if waiting := len(loud) - len(to_fix):
        yield f"**Code owner:** approving this commit clears {count(waiting, 'finding')}."
    if any(map(can_be_accepted, loud)):
        yield f"To accept one finding, a code owner other than the author comments `{ACCEPT} ID REASON`, with its id."


def render(report: Report | None, *, commit: str, has_passed: bool, log: str) -> str:
    """`log` is the address of the run. The report is trusted no more than the pull request is."""
    footer = f"For commit {commit[:12]}. [The run]({log}) has the log and the full report."
    if not report:
        return f"## couldfail: NOT CHECKED\n\nThe job left no report. Its log says why.\n\n{footer}"
    steps = "\n".join(f"- {step}" for step in _next_steps(report, has_passed))
    return f"{markdown.render(report, lead=steps)}\n\n{footer}"
