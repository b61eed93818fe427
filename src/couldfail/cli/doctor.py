"""`couldfail doctor`."""

import click

from couldfail.api.hooks import diagnose
from couldfail.cli.options import output_options, wants_colour
from couldfail.reports import json, live


@click.command("doctor")
@output_options
def command(form: str, color: str) -> int:
    """Find out whether the hooks fire and the freeze holds. Exits 1 on a problem."""
    report = diagnose()
    click.echo(json.render(report) if form == "json" else live.diagnosis(report), color=wants_colour(color))
    return int(any(item.status == "problem" for item in report.items))
