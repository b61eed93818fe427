"""`couldfail challenge`."""

from pathlib import Path
from typing import Any

import click

from couldfail.api import challenge
from couldfail.cli.options import change_options, not_blank, usage_errors
from couldfail.cli.output import Output
from couldfail.cli.verdicts import verdict_options
from couldfail.core.options import CheckOptions
from couldfail.core.redaction import safe
from couldfail.reports.progress import status_line


@click.command("challenge")
@click.option(
    "--task",
    required=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    help="The task, as the first agent got it.",
)
@click.option(
    "--author",
    metavar="COMMAND",
    callback=not_blank,
    help="Your own agent or model, run headless and unconfined. Default: the tests that it wrote before.",
)
@click.option("--brief", is_flag=True, help="Print what the author would be sent, and run nothing.")
@change_options
@verdict_options
def command(task: Path, author: str | None, brief: bool, **flags: Any) -> int:
    """Have a second author write tests from the task alone.

    Exits 0 if they pass, 3 if one fails or none can be used, and 2 for a usage error.
    """
    output, options = Output(flags), CheckOptions(**flags)
    with usage_errors():
        if brief:
            click.echo(safe(challenge.brief_for(task, options)))
            return 0
        with status_line() as progress:
            outcome = challenge.challenge(task, author, options, progress)
    return output.show(outcome)
