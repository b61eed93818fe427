"""`couldfail check`."""

from collections.abc import Callable
from typing import Any

import click

from couldfail.api.check import acceptances, check_change
from couldfail.api.outcome import Outcome
from couldfail.cli.options import Number, change_options, engine_options, usage_errors
from couldfail.cli.output import Output
from couldfail.cli.verdicts import acceptance_options, approval_option, done_options, verdict_options
from couldfail.core.options import CheckOptions
from couldfail.reports.progress import status_line


@click.command("check")
@change_options
@click.option("--static", is_flag=True, help="Only read the change; run nothing.")
@click.option(
    "--refactor", is_flag=True, help="Refute the change if an input gives another result than before."
)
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
@click.option("--all-mutants", is_flag=True, help="Also try the mutants that cannot change the verdict.")
@engine_options
@done_options
@acceptance_options
@approval_option
@verdict_options
def command(**flags: Any) -> int:
    """Give a verdict on a change, by experiment.

    Exits 0 for proven or no code, 1 for refuted, 3 for unproven and 2 for a usage error.
    """
    output, _, outcome = run(flags)
    return output.show(outcome)


def run(
    flags: dict[str, Any], prepare: Callable[[CheckOptions], CheckOptions] | None = None
) -> tuple[Output, CheckOptions, Outcome]:
    """Check with the command's flags. `prepare` may adjust the options first."""
    output = Output(flags)
    with usage_errors():
        accepted = acceptances(flags.pop("accept"), flags.pop("reason"))
        options = CheckOptions(**flags)
        options = prepare(options) if prepare else options
        with status_line() as progress:
            return output, options, check_change(options, accepted, progress)
