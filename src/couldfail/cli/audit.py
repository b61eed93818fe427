"""`couldfail audit`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from couldfail.agents.audit import summary, survey
from couldfail.agents.claims.grades import Result
from couldfail.cli.history import transcript_options
from couldfail.cli.options import wants_colour
from couldfail.cli.targets import form_options, write
from couldfail.core.redaction import safe
from couldfail.reports import audit, json


@click.command("audit")
@transcript_options
@click.option("--details", is_flag=True, help="List claims and commands, with their files.")
@click.option("--sum", "adds", is_flag=True, help="PATHs are JSON reports of audits: add them up.")
@form_options(("text", "json", "html"))
def command(
    details: bool, adds: bool, form: str, color: str, targets: list[tuple[str, Path]], **selection: Any
) -> int:
    """Show what stood behind each "done" in agents' transcripts.

    With no PATH, it reads Claude Code's and Codex's own folders. Without --details, it prints only counts.
    """

    def surveyed() -> Iterator[survey.Surveyed[Result]]:
        for found in survey.graded(survey.SessionFilter(**selection)):
            if found.problem and (details or found.file in selection["paths"]):
                click.echo(safe(f"skipped {found.file}: {found.problem}"), err=True)
            yield found

    if adds and not selection["paths"]:
        raise click.UsageError("--sum needs the reports to add up")
    page, sessions = None, surveyed()
    if "html" in (form, *(name for name, _ in targets)):
        if adds:
            raise click.UsageError("--sum adds up counts, which have no dates or projects to show as HTML")
        from couldfail.reports.html.audit import Page

        page = Page(details=details)
        sessions = page.watch(sessions)
    report = summary.add_up(selection["paths"]) if adds else summary.summarise(sessions, details=details)

    def render(name: str) -> str:
        if page and name == "html":
            return page.render(report.counts)
        return json.render(report) if name == "json" else audit.render(report)

    click.echo(render(form), color=wants_colour(color))
    for name, file in targets:
        write(file, render(name))
    return 0
