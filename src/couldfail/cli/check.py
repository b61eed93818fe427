"""`couldfail check`."""

import os
import re
from typing import Any

import click

from couldfail.cli.options import Number, change_options, engine_options
from couldfail.cli.output import Output
from couldfail.cli.verdicts import (
    acceptance_options,
    acceptances,
    done_options,
    take,
    verdict_options,
)
from couldfail.core.redaction import safe
from couldfail.engine.pipeline.checker import Options, open_checker
from couldfail.engine.pipeline.report_cache import check_cached
from couldfail.reports.progress import status_line


@click.command("check")
@change_options
@click.option("--static", is_flag=True, help="Only read the change; run nothing.")
@click.option(
    "--budget",
    type=Number(0),
    metavar="SECONDS",
    help="Time after the first run. Default: 120.",
)
@click.option(
    "--full/--no-full",
    default=None,
    help="Run the whole suite, even with a map of affected tests. Default: in CI.",
)
@engine_options
@done_options
@acceptance_options
@click.option("--approved-by", multiple=True, metavar="@NAME", help="A code owner who approved this commit.")
@verdict_options
def command(**flags: Any) -> int:
    """Give a verdict on a change, by experiment.

    Exits 0 for proven or no code, 1 for refuted, 3 for unproven and 2 for a usage error.
    """
    output, accepted, settings = (
        Output(flags),
        acceptances(flags),
        take(flags, "test_timeout", "budget", "full", "jobs", "cache"),
    )
    if settings["full"] is None and os.environ.get("CI", "").lower() not in ("", "0", "false"):
        settings["full"] = True
    if listed := [name for name in flags["approved_by"] if re.search(r"[,;]|\S\s+\S", name)]:
        click.echo(
            safe(f"couldfail: {listed[0]!r} matches no owner: give one --approved-by for each"), err=True
        )
    if flags["static"] and flags["held_out"]:
        raise click.UsageError("--static runs nothing, so it cannot run --held-out")
    with status_line() as progress, open_checker(Options(**flags, settings=settings), progress) as checker:
        report = check_cached(checker, accepted)
    return output.show(report, checker.config.fail_on, checker.change.files)
