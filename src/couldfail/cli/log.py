"""`couldfail log`."""

import click

from couldfail.api import log
from couldfail.cli.options import Number, output_options, wants_colour
from couldfail.core.words import count
from couldfail.reports import json, live

_EXIT_CODES = {"proven": 0, "no_code": 0, "refuted": 1}


@click.command("log")
@click.option(
    "--last",
    type=Number(1, whole=True),
    metavar="N",
    help="How many sessions. Default: 10, or all for --summary.",
)
@click.option("--session", "wanted", metavar="ID", help="One session, by the start of its id.")
@click.option(
    "--exit-code", is_flag=True, help="Exit by how this worktree's last session ended: 1 refuted, 3 unproven."
)
@click.option(
    "--summary",
    is_flag=True,
    help="Count the claims, those that the gate would stop, and those that a run confirmed.",
)
@click.option("--prune", type=Number(0), metavar="DAYS", help="Drop the sessions that are older than this.")
@output_options
def command(
    last: int | None,
    wanted: str | None,
    exit_code: bool,
    summary: bool,
    prune: float | None,
    form: str,
    color: str,
) -> int:
    """Show this repository's recorded edits, runs and claims."""
    if summary and (exit_code or prune is not None):
        raise click.UsageError("--summary does not go with --exit-code or --prune")
    if summary:
        tally = log.summary(last, wanted)
        click.echo(json.render(tally) if form == "json" else live.summary(tally))
        return 0
    if prune is not None:
        dropped = log.prune(prune)
        as_json = {"schema": 1, "pruned": dropped}
        click.echo(json.render(as_json) if form == "json" else f"Dropped {count(dropped, 'event')}.")
        return 0
    report = log.last_session_here(wanted) if exit_code else log.recent_sessions(last or 10, wanted)
    click.echo(json.render(report) if form == "json" else live.timeline(report), color=wants_colour(color))
    verdict = report.sessions[-1].verdict if report.sessions else None
    return _EXIT_CODES.get(verdict or "", 3) if exit_code else 0
