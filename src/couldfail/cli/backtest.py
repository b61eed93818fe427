"""`couldfail backtest`."""

from pathlib import Path

import click

from couldfail.api.backtest import backtest
from couldfail.cli.options import Number, output_options, wants_colour
from couldfail.reports import json
from couldfail.reports.backtest import render
from couldfail.reports.progress import status_line


@click.command("backtest")
@click.option(
    "--last",
    type=Number(1, 1_000_000, whole=True),
    default=100,
    metavar="N",
    help="How many commits. Default: 100.",
)
@output_options
def command(last: int, form: str, color: str) -> int:
    """Show how often each rule would have fired on recent commits.

    Replays first-parent commits through the checks of `check --static`, with the configuration
    at HEAD. Runs nothing, and exits 0 whatever it finds.
    """
    with status_line() as progress:
        report = backtest(Path.cwd(), last, progress)
    click.echo(json.render(report) if form == "json" else render(report), color=wants_colour(color))
    return 0
