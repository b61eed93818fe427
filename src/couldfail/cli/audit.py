"""`couldfail audit`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import click

from couldfail.audit import summary, survey
from couldfail.claims.grades import Result
from couldfail.cli.history import transcript_options
from couldfail.cli.options import output_options, wants_colour
from couldfail.reports import audit, json
from couldfail.reports.terminal import safe


@click.command("audit")
@transcript_options
@click.option("--details", is_flag=True, help="List claims and commands, with their files.")
@click.option("--sum", "adds", is_flag=True, help="PATHs are JSON reports of audits: add them up.")
@partial(output_options, forms=("text", "json", "html"))
def command(details: bool, adds: bool, form: str, color: str, **selection: Any) -> int:
    """Show what stood behind each "done" in agents' transcripts.

    With no PATH, it reads Claude Code's and Codex's own folders. Without --details, it prints only counts.
    """

    def surveyed() -> Iterator[survey.Surveyed[Result]]:
        for found in survey.graded(survey.Selection(**selection)):
            if found.problem and (details or found.file in selection["paths"]):
                click.echo(safe(f"skipped {found.file}: {found.problem}"), err=True)
            yield found

    if adds and not selection["paths"]:
        raise click.UsageError("--sum needs the reports to add up")
    if form == "html":
        if adds:
            raise click.UsageError("--sum adds up counts, which have no dates or projects to show as HTML")
        from couldfail.reports.html.audit import Page

        page = Page(details=details)
        click.echo(page.render(summary.summarise(page.watch(surveyed()), details=False).counts))
        return 0
    report = summary.add_up(selection["paths"]) if adds else summary.summarise(surveyed(), details=details)
    click.echo(json.render(report) if form == "json" else audit.render(report), color=wants_colour(color))
    return 0
