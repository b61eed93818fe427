"""`couldfail check`."""

import os
from typing import Any

import click

from couldfail.cli.options import Seconds, change_options, output_options, wants_colour
from couldfail.config import Acceptance
from couldfail.pipeline.check import examine, exit_code
from couldfail.pipeline.opening import Options, open_inquiry
from couldfail.reports import json, terminal
from couldfail.reports.progress import status_line


@click.command("check")
@change_options
@click.option("--static", is_flag=True, help="Only read the change; run nothing.")
@click.option(
    "--budget",
    type=Seconds(min=0),
    metavar="SECONDS",
    help="Time after the first run. Default: 120.",
)
@click.option(
    "--full/--no-full",
    default=None,
    help="Run the whole suite, even with a map of affected tests. Default: in CI.",
)
@click.option(
    "--jobs", type=click.IntRange(min=1), metavar="N", help="Workers for mutants. Default: all cores."
)
@click.option(
    "--fail-on",
    type=click.Choice(["refuted", "unproven", "never"]),
    help="The verdict from which the exit code is not 0. Default: unproven.",
)
@click.option(
    "--accept", multiple=True, metavar="ID", help="Accept a finding by its id, or all edited `expectations`."
)
@click.option("--reason", metavar="TEXT", help="Why, for --accept.")
@output_options
@click.option("--verbose", "-v", is_flag=True, help="Show every finding in full.")
def command(
    base: str | None,
    test_command: str | None,
    python: str | None,
    static: bool,
    accept: tuple[str, ...],
    reason: str | None,
    form: str,
    color: str,
    verbose: bool,
    **settings: Any,
) -> int:
    """Give a verdict on a change, by experiment.

    Exits 0 for proven or no code, 1 for refuted, 3 for unproven and 2 for a usage error.
    """
    if bool(accept) != bool(reason and reason.strip()):
        raise click.UsageError("--accept and --reason go together")
    accepted = [Acceptance(fingerprint, reason or "") for fingerprint in accept]
    if settings["full"] is None and os.environ.get("CI", "").lower() not in ("", "0", "false"):
        settings["full"] = True
    options = Options(base=base, python=python, test_command=test_command, static=static, settings=settings)
    with status_line() as progress, open_inquiry(options, progress) as inquiry:
        report = examine(inquiry, progress, accepted)
    text = json.render(report) if form == "json" else terminal.render(report, everything=verbose)
    click.echo(text, color=wants_colour(color))
    return exit_code(report, inquiry.config.fail_on)
