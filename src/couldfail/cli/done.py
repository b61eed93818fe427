"""`couldfail done`."""

import sys
from pathlib import Path
from typing import Any

import click

from couldfail.api import done
from couldfail.api.check import acceptances
from couldfail.cli.options import change_options, output_options, usage_errors, wants_colour
from couldfail.cli.output import Output
from couldfail.cli.verdicts import (
    acceptance_options,
    approval_option,
    done_options,
    ticket_option,
    verdict_options,
)
from couldfail.core import limits
from couldfail.core.model import Level, Report, verdict_of
from couldfail.core.options import CheckOptions
from couldfail.core.redaction import safe
from couldfail.core.words import count, some
from couldfail.reports import json, terminal
from couldfail.reports.progress import status_line

_FILE = click.Path(dir_okay=False, path_type=Path)
_file_argument = click.argument("file", type=_FILE, required=False)


@click.group("done")
def command() -> None:
    """Write down what done means, and verify it after the work.

    FILE is a TOML file, or a Markdown file with a fenced `done` block. By default it is done.toml, and the
    ticket's file in .couldfail/done/.
    """


@command.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path), required=False)
@click.option(
    "--ticket", metavar="ID", help="Write .couldfail/done/ID.toml, and only read FILE; - is the input."
)
def init(file: Path | None, ticket: str | None) -> int:
    """Write criteria to fill in.

    There is one for each item of the checklist in FILE, or else a first one.
    """
    if file == Path("-"):
        drafted = done.init(None, ticket, sys.stdin.buffer.read(limits.DEFINITION_BYTES + 1))
    else:
        drafted = done.init(file, ticket)
    drafts = f", with {count(drafted.items, 'draft')} from the checklist" if drafted.items else ""
    click.echo(
        safe(
            f"Wrote {drafted.file}{drafts}. Fill it in, run `couldfail done lint`, and commit it before the work."
        )
    )
    return 0


@command.command("lint")
@_file_argument
@ticket_option
@output_options
def lint_(file: Path | None, tickets: tuple[str, ...], form: str, color: str) -> int:
    """Find faults in the criteria, without running them.

    These are missing parts, checks that cannot fail, and evidence that does not fit. Exits 1 on an error.
    """
    definitions, findings = done.lint_files(file, tickets)
    number = count(sum(len(each.criteria) for each in definitions), "criterion", "criteria")
    fine = safe(f"{number} in {some([each.path for each in definitions])}, and no fault found.")
    report = Report(verdict=verdict_of(findings), static=True, findings=findings)
    click.echo(json.render(report) if form == "json" else done.list_faults(findings) or fine)
    return int(any(finding.level is Level.ERROR for finding in findings))


@command.command()
@_file_argument
@ticket_option
@click.option("--drop", is_flag=True, help="Take the pin away, when the work has landed.")
def pin(file: Path | None, tickets: tuple[str, ...], drop: bool) -> int:
    """Store the criteria outside the repository.

    The files that implement their checks are stored too, so the work cannot change what judges it.
    """
    if drop:
        click.echo("Dropped the pin." if done.unpin() else "Nothing was pinned here.")
        return 0
    pinned = done.pin(file, tickets)
    number = count(pinned.criteria, "criterion", "criteria")
    files = f", with {some(pinned.files, 8)}" if pinned.files else ""
    click.echo(safe(f"Pinned {number} at {pinned.commit[:12]}{files}."))
    return 0


@command.command()
@_file_argument
@change_options
@click.option("--only", multiple=True, metavar="ID", help="Verify this criterion alone.")
@done_options
@acceptance_options
@approval_option
@verdict_options
def verify(file: Path | None, only: tuple[str, ...], **flags: Any) -> int:
    """Run each criterion's check, and keep the evidence.

    Each runs on the work tree and on the base. Exits as `check` does.
    """
    output = Output(flags)
    with usage_errors():
        accepted = acceptances(flags.pop("accept"), flags.pop("reason"))
    with status_line() as progress:
        outcome = done.verify(file, only, CheckOptions(**flags), accepted, progress)
    return output.show(outcome)


@command.command()
@_file_argument
@click.option(
    "--evidence",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Where the evidence was kept.",
)
@ticket_option
@output_options
def status(file: Path | None, tickets: tuple[str, ...], folder: Path | None, form: str, color: str) -> int:
    """Show the kept evidence, and whether it is stale. It runs nothing, and exits as `verify` would."""
    snapshot, results = done.status(file, tickets, folder)
    text = (
        json.render({"schema": 1, "snapshot": snapshot, "criteria": results})
        if form == "json"
        else terminal.criteria(results)
    )
    click.echo(text, color=wants_colour(color))
    statuses = {result.status for result in results}
    return 1 if "fails" in statuses else 0 if statuses == {"holds"} else 3


@command.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--file", type=_FILE, help="The file of criteria. Default: done.toml, and the ticket's.")
@ticket_option
@click.option("--by", metavar="NAME", help="Who approves. Default: git's user.")
def approve(ids: tuple[str, ...], file: Path | None, tickets: tuple[str, ...], by: str | None) -> int:
    """Approve a criterion that waits for a person.

    The approval holds for the work tree as it is now. For pixels, its picture becomes the baseline.
    """
    for approved in done.approve(ids, file, tickets, by):
        click.echo(
            safe(f"{approved.by} approved {approved.criterion} for snapshot {approved.snapshot[:12]}.")
        )
        if approved.baseline:
            click.echo(safe(f"Its baseline is {approved.baseline}"))
    return 0
