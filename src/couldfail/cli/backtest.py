"""`couldfail backtest`."""

from pathlib import Path
from typing import Any

import click

from couldfail.api.backtest import backtest
from couldfail.cli.options import Number, output_options, suite_options, wants_colour
from couldfail.core.options import CheckOptions
from couldfail.reports import json
from couldfail.reports.backtest import render
from couldfail.reports.progress import status_line


@click.command("backtest")
@click.option(
    "--last",
    type=Number(1, 1_000_000, whole=True),
    metavar="N",
    help="How many commits. Default: 100, or 10 with --run.",
)
@click.option("--run", is_flag=True, help="Run the whole check on each commit, confined.")
@suite_options
@click.option(
    "--budget", type=Number(0), metavar="SECONDS", help="Time after each commit's first run. Default: 120."
)
@output_options
def command(last: int | None, run: bool, form: str, color: str, **flags: Any) -> int:
    """Show how often each rule would have fired on recent commits.

    Replays first-parent commits through the checks of `check --static`, with the configuration
    at HEAD. Runs nothing without --run, and exits 0 whatever it finds.
    """
    if not run and (given := [name for name, value in flags.items() if value is not None]):
        raise click.UsageError(f"--{given[0].replace('_', '-')} needs --run")
    options = CheckOptions(**flags) if run else None
    with status_line() as progress:
        report = backtest(Path.cwd(), last or (10 if run else 100), options, progress)
    click.echo(json.render(report) if form == "json" else render(report), color=wants_colour(color))
    return 0
