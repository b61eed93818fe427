"""`couldfail audit`."""

from pathlib import Path
from typing import Any

import click

from couldfail.api.audit import SessionFilter, add_up, audit_sessions
from couldfail.cli.history import transcript_options
from couldfail.cli.options import wants_colour
from couldfail.cli.targets import form_options, write
from couldfail.core.redaction import safe
from couldfail.reports import audit, json


@click.command("audit")
@transcript_options
@click.option(
    "--details", is_flag=True, help="Show each flag in its own words. JSON gets every claim and run."
)
@click.option("--sum", "adds", is_flag=True, help="PATHs are JSON reports of audits: add them up.")
@form_options(("text", "json", "html"))
def command(
    details: bool, adds: bool, form: str, color: str, targets: list[tuple[str, Path]], **selection: Any
) -> int:
    """Show what stood behind each "done" in agents' transcripts.

    With no PATH, it reads the agent clients' own folders. Without --details, it prints only counts.
    """
    sessions = SessionFilter(**selection)
    with_html = "html" in (form, *(name for name, _ in targets))
    if adds and not sessions.paths:
        raise click.UsageError("--sum needs the reports to add up")
    if adds and with_html:
        raise click.UsageError("--sum adds up counts, which have no dates or projects to show as HTML")

    def on_skip(file: Path, problem: str) -> None:
        if details or file in sessions.paths:
            click.echo(safe(f"skipped {file}: {problem}"), err=True)

    report, html, flags = (
        add_up(sessions.paths)
        if adds
        else audit_sessions(sessions, on_skip, details=details, with_html=with_html)
    )

    def render(name: str) -> str:
        if name == "html":
            return html
        return json.render(report) if name == "json" else audit.render(report, flags)

    click.echo(render(form), color=wants_colour(color))
    for name, file in targets:
        write(file, render(name))
    return 0
